"""Removing what a page's reader cannot see, while keeping what is only folded away until a click."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.files.documents.markup import attribute, matches

_UNSEEN = "script, style, template, nav, iframe, video, audio, select, textarea, del, s, strike, [style*=line-through]"
# The comments in what Google Docs and Word save as a web page.
_EDITING_MARKS = "a[href^='#cmnt'], [style*='mso-element:comment'], .MsoCommentReference, .msoDel"
_HIDDEN = ", ".join(
    [
        "[hidden], .hidden:not([class*=':']), .d-none:not([class*='-block'], [class*='-flex'], [class*='-inline'])",
        *(
            f"[style*='{rule}:{space}{value}']"
            for rule, value in [("display", "none"), ("visibility", "hidden")]
            for space in ("", " ")
        ),
    ]
)
_FOLDING_NAME = re.compile(
    r"accordion|answer|collaps|expand|faq|panel|toggle|until-found|more|(?<![a-z])tab(?!le)", re.I
)
_STRUCK_CLASS = re.compile(r"(?<![^}])\s*\.([A-Za-z][\w-]*)\s*\{[^{}]*line-through")
# With ARIA's roles, and as Bootstrap, MkDocs and Sphinx make them.
_TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], :is(.tabbed-labels, .tabbed-set, .sd-tab-set) > label"
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block, label + .tabbed-content, .sd-tab-content"


def is_foldable(node: LexborNode) -> bool:
    """Tell whether an element is part of something that a click opens, by its own marks or its parent's."""
    nodes = [node] if node.parent is None or node.parent.tag in ("body", "main") else [node, node.parent]
    marks = " ".join(attribute(element, name) for element in nodes for name in ("class", "id", "role", "hidden"))
    return bool(_FOLDING_NAME.search(marks) or attribute(node, "aria-labelledby", "aria-expanded", "aria-controls"))


def _name_panels(page: LexborHTMLParser) -> None:
    """Label each tab's panel with the name of its tab, which stands elsewhere on the page."""
    tabs = matches(page, _TABS)
    panels = matches(page, _PANELS)
    by_id = {tab.id: tab for tab in tabs}
    by_target = {attribute(tab, "data-bs-target", "data-target", "href").lstrip("#"): tab for tab in tabs}
    for index, panel in enumerate(panels):
        tab = by_id.get(attribute(panel, "aria-labelledby"))
        if not tab and panel.id:
            tab = by_target.get(panel.id)
        if not tab and len(tabs) == len(panels):
            tab = tabs[index]
        if tab:
            panel.attrs["data-box"] = tab.text()
            tab.attrs["role"] = "tab"


def drop_unseen(page: LexborHTMLParser) -> None:
    """Remove whatever is hidden, struck out or not content, after labelling each tab's panel with its name."""
    _name_panels(page)
    struck = {name for style in page.css("style") for name in _STRUCK_CLASS.findall(style.text())}
    hidden = (node for node in matches(page, _HIDDEN) if not (is_foldable(node) or node.css_first("main, article, h1")))
    for node in [
        *hidden,
        *matches(page, f"{_UNSEEN}, {_EDITING_MARKS}, div:has(> p > a[href^='#cmnt_ref'])"),
        *(node for node in page.css("[class]") if struck.intersection(attribute(node, "class").split())),
    ]:
        if node.tag not in ("body", "html") and node.parent:
            node.decompose(recursive=False)
