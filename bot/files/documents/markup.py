"""Parsing HTML within our limits, and telling its tags from text that only looks like one."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.core.errors import InputError

MAX_ELEMENTS = 60_000

_NEVER_CLOSED = {"br", "hr", "img", "input", "wbr", "col", "source", "p", "li", "td", "th", "tr", "dt", "dd"}
_OFTEN_LEFT_OPEN = {"a", "div", "span", "font", "meta", "link"}


def parse(html: str) -> LexborHTMLParser:
    if len(re.findall("<[a-zA-Z]", html)) > MAX_ELEMENTS:
        raise InputError(f"over the limit of {MAX_ELEMENTS:,} elements")
    return LexborHTMLParser(html)


def attribute(node: LexborNode, *names: str) -> str:
    """The first of these that has a value."""
    values = node.attributes
    return next((value for name in names if (value := (values.get(name) or "").strip())), "")


def matches(page: LexborHTMLParser, selectors: str) -> list[LexborNode]:
    """Each once, however many of the selectors it fits."""
    return list({node.mem_id: node for node in page.css(selectors)}.values())


def closed_in(text: str) -> set[str]:
    return set(re.findall(r"</([A-Za-z][\w.-]*)", text))


def is_tag(name: str, attributes: str, closed: set[str]) -> bool:
    """In text that people type, <your-id> and <help@example.com> are none."""
    return name in closed or name.lower() in _NEVER_CLOSED or (name in _OFTEN_LEFT_OPEN and "=" in attributes)


def from_typed(text: str) -> str:
    """Text with some tags in it as HTML, in which its placeholders, addresses and line breaks still show."""
    closed = closed_in(text)
    text = re.sub(r"&(?!#?\w+;)", "&amp;", text)
    if not text.lstrip().startswith("<"):
        text = re.sub(r"(?<!>)\n", "<br>", text)
    return re.sub(
        r"<([A-Za-z][^\s<>/]*)([^<>]*)",
        lambda tag: tag[0] if is_tag(tag[1], tag[2], closed) or tag[2].endswith(" /") else f"&lt;{tag[0][1:]}",
        text,
    )
