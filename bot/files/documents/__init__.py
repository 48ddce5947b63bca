"""Reading HTML into an outline of headings and paragraphs, for cases, tickets and articles alike."""

import re

# A reply may also be about HTML, so a tag in the middle of a sentence is not enough.
_HTML_BODY = re.compile(
    r"\A\s*<(?:p|div|html|body|span|table|ul|ol|h[1-6])[\s>].*>\s*\Z|\A(?!.*\w <br ?/?> \w).*[^\s`]<br ?/?>",
    re.I | re.S,
)


def looks_like_html(text: str) -> bool:
    """Tell whether a message is written in HTML. This is kept apart from the readers so that it loads no parser."""
    return bool(_HTML_BODY.search(text))
