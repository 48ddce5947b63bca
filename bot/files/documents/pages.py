"""Finding the article on a web page, by the marks that pages put on their own parts.

Extractors that weigh the text instead were tried: they drop warning boxes and the ticks in tables.
"""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.core.errors import InputError
from bot.files.documents.html import line_of, sections_of
from bot.files.documents.markup import attribute, parse
from bot.files.documents.outline import Document
from bot.files.documents.visibility import drop_unseen

# Zendesk, Freshdesk, Intercom, Help Scout, Docusaurus, and schema.org for the rest.
_BODY = ".article-body, #article-body, .article_body, #fullArticle, .theme-doc-markdown, [itemprop=articleBody]"
_MAIN = "main, [role=main]"
_CALLOUT = "aside, [role=note], .callout, .admonition, .warning, .notice, .alert"
_FURNITURE_NAMES = (
    *("comments", "comment-list", "comment-body", "comments-area", "comments-section", "commentlist", "comment-form"),
    *("article-comments", "user-comments", "disqus_thread", "replies", "respond"),
    *("nav", "navbar", "navigation", "menu", "sidebar", "breadcrumb", "breadcrumbs", "toc", "table-of-contents"),
    *("site-header", "site-footer", "footer", "pagination", "skip-link", "cookie-banner", "cookie-consent"),
    *("related-articles", "recent-articles", "article-relatives", "article-votes", "article-share", "feedback"),
    *("intercom-reaction-picker", "onetrust-consent-sdk", "CybotCookiebotDialog"),
)
_FURNITURE = ", ".join(
    [
        "noscript, dialog, div.comment, li.comment, article.comment, section.comment",
        "[itemprop=comment], [itemtype$='/Comment'], [aria-label='comments' i]",
        *(f"[role={role}]" for role in ("navigation", "banner", "contentinfo", "search", "dialog", "menu")),
        *(f".{name}, #{name}" for name in _FURNITURE_NAMES),
    ]
)
_INLINE = ("span", "a", "b", "strong", "em", "code", "kbd", "h1", "h2", "h3", "h4", "h5", "h6")


def _ancestors(node: LexborNode) -> set[int]:
    found = set()
    while parent := node.parent:
        found.add((node := parent).mem_id)
    return found


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    unique = {node.mem_id: node for node in nodes}
    return [node for node in unique.values() if not _ancestors(node) & unique.keys()]


def _letters(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _prose(node: LexborNode) -> int:
    return _letters(node) - sum(map(_letters, node.css("a[href]")))


def _share_of_links(node: LexborNode) -> float:
    return 1 - _prose(node) / _letters(node) if _letters(node) else 0


def _is_furniture(node: LexborNode) -> bool:
    """A wrapper may be named after the sidebar that it also holds, and a section after the feature that it explains."""
    first = next(node.iter(), None)
    if node.id and first and any(attribute(link, "href") == f"#{node.id}" for link in node.css("a.headerlink")):
        return False
    if (
        node.tag == "aside"
        and _share_of_links(node) < 0.3
        and node.parent
        and node.parent.tag in ("section", "article")
    ):
        return False
    if node.id and not attribute(node, "class", "role") and first and first.tag in _INLINE:
        return "comments" in node.id or _share_of_links(node) > 0.5
    return node.tag not in (*_INLINE, "body", "html") and not node.css_first(f"{_MAIN}, {_BODY}, h1")


def _drop_furniture(page: LexborHTMLParser) -> None:
    content = {node.mem_id for node in page.css(f"{_MAIN}, {_BODY}, article, section, aside, blockquote, figure")}
    frame = [node for node in page.css("header, footer") if not _ancestors(node) & content]
    has_other_title = len(page.css("h1")) > sum(len(node.css("h1")) for node in frame)
    for node in [
        *filter(_is_furniture, page.css(_FURNITURE)),
        *(node for node in frame if has_other_title or not node.css_first("h1")),
        *(node for node in page.css("footer") if node.css_first("button, form") or _share_of_links(node) > 0.5),
        *(node for node in page.css("aside") if _share_of_links(node) > 0.6),
    ]:
        if node.parent:
            node.decompose(recursive=False)


def read_page(html: str) -> Document:
    page = parse(html)
    is_app = page.css_first("script[src]") and not page.css_first("h1, p")
    menu_titles = {attribute(menu, "aria-labelledby") for menu in page.css("nav[aria-labelledby]")}
    for heading in page.css("h2[id], h3[id], h4[id]"):
        if heading.id in menu_titles:
            heading.decompose(recursive=False)
    drop_unseen(page)
    _drop_furniture(page)
    if page.css_first(_BODY):
        parts = _outermost(page.css(f"{_BODY}, article :is({_CALLOUT})"))
    elif page.css_first("form input[type=password]") and len(page.css("p, li")) < 10:
        raise InputError("a sign-in page")
    else:
        parts = _outermost(page.css(_MAIN) or (page.css("article") if page.css_first("article h1") else []))
        # Some themes put the mark on the page's banner alone.
        if 3 * sum(map(_prose, parts)) < sum(map(_prose, page.css("body"))):
            parts = []
    whole = parts or page.css("body")
    if is_app and sum(map(_letters, whole)) < 40:
        raise InputError("a page that shows its text only with JavaScript")
    if all(_share_of_links(part) > 0.8 for part in whole):
        raise InputError("a page of links")
    named = page.css_first(f"article h1, :is({_MAIN}) h1") or page.css_first("h1") or page.css_first("head title")
    canonical = page.css_first("link[rel=canonical][href^=http]")
    return Document(
        sections_of(whole, links_navigate=not parts),
        title=line_of(named) if named else "",
        url=attribute(canonical, "href") if canonical else None,
    )
