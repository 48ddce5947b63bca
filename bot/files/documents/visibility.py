"""Removing what a page's reader cannot see, while keeping what is only folded away until a click."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.files.documents.markup import attribute, remove, share_of_links, unlinked_length

# The second line has the comments in what Google Docs and Word save as a web page.
_UNSEEN = """:is(script, style, template, iframe, video, audio, select, textarea, del, s, strike,
    a[href^='#cmnt'], div:has(> p > a[href^='#cmnt_ref']), [style*='mso-element:comment'], .MsoCommentReference,
    .msoDel, nav:not(.w-dropdown-list:has(p)), [style*=line-through])"""
_HIDDEN = """:is([hidden], .hidden:not([class*=':']), .d-none:not([class*=-block], [class*=-flex], [class*=-inline]),
    [style*='display:none'], [style*='display: none'], [style*='visibility:hidden'], [style*='visibility: hidden'])"""
_FOLDING = re.compile(r"accordion|answer|collaps|expand|faq|panel|toggle|until-found|more|(?<![a-z])tab(?!le)", re.I)
_OPENER = "a[href='#'], a[href^='javascript:'], [onclick], button, [role=button], [aria-expanded], [data-toggle], dt"
_LONGEST_QUESTION = 300
_RELATED = re.compile(
    r"(?i)related|see also|you m\w+ also|verwandte|articles (?:assoc|connex)|artículos rel|похожие|相关|関連|관련"
)
_STRUCK_CLASS = re.compile(r"(?<![^}])\s*\.([A-Za-z][\w-]*)\s*\{[^{}]*line-through")
# With ARIA's roles, and as Bootstrap, MkDocs and Sphinx make them.
_TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], :is(.tabbed-labels, .tabbed-set, .sd-tab-set) > label"
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block, label + .tabbed-content, .sd-tab-content"


def is_foldable(node: LexborNode) -> bool:
    """Tell whether an element is part of something that a click opens, by its own marks or its parent's."""
    nodes = [node] if node.parent is None or node.parent.tag in ("body", "main") else [node, node.parent]
    marks = " ".join(attribute(element, name) for element in nodes for name in ("class", "id", "role", "hidden"))
    return bool(_FOLDING.search(marks) or attribute(node, "aria-labelledby", "aria-expanded", "aria-controls"))


def _sibling(node: LexborNode, side: str) -> LexborNode | None:
    while (node := getattr(node, side)) and not (node.is_element_node and node.tag != "br"):
        pass
    return node


def _unfolds(node: LexborNode) -> bool:
    """Tell whether a hidden block is an answer that a click opens, and if so, mark its question as no mere link."""
    before, after = _sibling(node, "prev"), _sibling(node, "next")
    if node.tag not in ("div", "dd", "p", "section", "ul", "ol") or not before:
        return False
    openers = before.css(_OPENER) if len(before.text()) < _LONGEST_QUESTION else []
    # A hidden block between a question and a visible answer is more likely an old answer.
    is_only_answer = before.text().rstrip().endswith(("?", "？")) and not (after and after.tag in ("p", "ul", "ol"))
    for opener in openers:
        opener.attrs["aria-expanded"] = "false"
    return bool(openers or is_only_answer or re.search(r"height: ?0", attribute(node, "style")))


def _related_lists(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """Yield each list of links to other articles, and its label. Other lists of links may state facts, and stay."""
    marked = page.css(":is([class*=related i], [id*=related i]):has(a[href]):not(:has(h1))")
    yield from (node for node in marked if share_of_links(node) > 0.6 or unlinked_length(node) < 25)
    for links in page.css(":is(ul, ol):has(a[href])"):
        label = _sibling(links, "prev")
        if label and _RELATED.match(label.text().strip()) and len(label.text()) < 60 and share_of_links(links) > 0.8:
            yield from (label, links)


def _name_panels(page: LexborHTMLParser) -> None:
    """Label each tab's panel with the name of its tab, which stands elsewhere on the page."""
    tabs, panels = page.css(f":is({_TABS})"), page.css(f":is({_PANELS})")
    by_id = {tab.id: tab for tab in tabs}
    by_target = {attribute(tab, "data-bs-target", "data-target", "href").lstrip("#") or None: tab for tab in tabs}
    for index, panel in enumerate(panels):
        named = by_id.get(attribute(panel, "aria-labelledby")) or by_target.get(panel.id or "")
        if tab := named or (tabs[index] if len(tabs) == len(panels) else None):
            panel.attrs["data-box"], tab.attrs["role"] = tab.text(), "tab"


def drop_unseen(page: LexborHTMLParser, *, is_article: bool = True) -> None:
    """Remove whatever is hidden, struck out or not content, after labelling each tab's panel with its name."""
    _name_panels(page)
    struck = {name for style in page.css("style") for name in _STRUCK_CLASS.findall(style.text())}
    controls = page.css("[aria-controls], [data-target], [data-bs-target], a[href^='#']")
    targets = {attribute(one, "aria-controls", "data-target", "data-bs-target", "href").lstrip("#") for one in controls}
    hidden = (node for node in page.css(_HIDDEN) if not (_unfolds(node) or node.id in targets or is_foldable(node)))
    unseen = [*(node for node in hidden if not node.css_first("main, article, h1")), *page.css(_UNSEEN)]
    unseen += (node for node in page.css("[class]") if struck.intersection(attribute(node, "class").split()))
    remove([*unseen, *(_related_lists(page) if is_article else ())])
