"""Finding the article on a web page, by the marks that pages put on their own parts.

Extractors that weigh the text instead are not used, since they drop warning boxes and the ticks in tables.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.core.errors import InputError
from bot.files.documents.html import line_of, sections_of
from bot.files.documents.markup import attribute, parse, remove, share_of_links, text_length, unlinked_length
from bot.files.documents.outline import Document, Section
from bot.files.documents.visibility import drop_unseen

# Zendesk, Freshdesk, Intercom, Help Scout, Docusaurus, and schema.org for the rest.
_BODY = """.article-body, #article-body, .fw-content--single-article, .article_body, #fullArticle, .theme-doc-markdown,
    [itemprop=articleBody]"""
_MAIN = "main, [role=main]"
_CALLOUT = "aside, [role=note], .callout, .admonition, .warning, .notice, .alert"
# Furniture is whatever a site puts around its articles, such as menus, comments and cookie notices.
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
# The two parts of a line that is only the page's date. It changes by itself, and would make every sync an edit.
_UPDATED = re.compile(
    r"(?:^written by .{1,50}?|this (?:page|article) was )?(?:last )?(?:updated?|modified|edited|reviewed)|aktualisiert"
    r"|mise? à jour|a[ck]?tualizado|aggiornato|bijgewerkt|обновлено|업데이트됨|(?:最[后近])?更新(?:于|时间)?"
)
_WHEN = re.compile(
    r"(?:[\d\W年月日天周週間前に以上超过일주전에]|小时|个月|(?<=\d)(?:st|nd|rd|th)|\b(?:on|at|an?|over|about|almost"
    r"|just|now|this|last|ago|today|yesterday|[ap]m|utc|min read|(?:minute|hour|day|week|month|year)s?|by \D{1,30}$"
    r"|(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}|zuletzt|heute|gestern"
    r"|diese woche|dernière|(?:vor|il y a|hace|há)(?: [\w'’]+){2,4}|(?:\w+ ){1,5}(?:fa|geleden|назад))\b){2,}+"
)
_INLINE = ("span", "a", "b", "strong", "em", "code", "kbd", "h1", "h2", "h3", "h4", "h5", "h6")


def _outermost(page: LexborHTMLParser, selectors: str) -> list[LexborNode]:
    # The parser finds nothing inside a bare `:is()`, so here and below it is written `*:is()`.
    return page.css(f":is({selectors}):not(*:is({selectors}) *)")


def _is_furniture(node: LexborNode) -> bool:
    """Tell whether an element that is marked like furniture really is furniture.

    A wrapper may be named after the sidebar that it also holds, and a section after the feature that it explains.
    """
    first = next(node.iter(), None)
    if node.id and first and any(attribute(link, "href") == f"#{node.id}" for link in node.css("a.headerlink")):
        return False
    is_in_text = node.parent is not None and node.parent.tag in ("section", "article")
    is_subsection = node.tag == (node.parent or node).tag == "section" and not attribute(node, "class", "role")
    if (node.tag == "aside" or is_subsection) and is_in_text and share_of_links(node) < 0.3:
        return False
    opens_with_text = first is not None and first.tag in _INLINE
    if node.id and opens_with_text and not attribute(node, "class", "role"):
        return "comments" in node.id or share_of_links(node) > 0.5
    return node.tag not in (*_INLINE, "body", "html") and not node.css_first(f"{_MAIN}, {_BODY}, h1")


def _drop_furniture(page: LexborHTMLParser) -> None:
    frame = page.css(f":is(header, footer):not(*:is({_MAIN}, {_BODY}, article, section, aside, blockquote, figure) *)")
    has_other_title = len(page.css("h1")) > sum(len(node.css("h1")) for node in frame)
    furniture = [
        *filter(_is_furniture, page.css(_FURNITURE)),
        *(node for node in frame if has_other_title or not node.css_first("h1")),
        *(node for node in page.css("footer") if node.css_first("button, form") or share_of_links(node) > 0.5),
    ]
    remove([*furniture, *(node for node in page.css("aside") if share_of_links(node) > 0.6)])


def _article_parts(page: LexborHTMLParser) -> list[LexborNode]:
    """Return the elements that the page marks as its article, if any. Raises InputError for a sign-in page."""
    if page.css_first(_BODY):
        return _outermost(page, f"{_BODY}, article :is({_CALLOUT}), .article :is(header, h1) + .text-md")
    if page.css_first("form input[type=password]") and len(page.css("p, li")) < 10:
        raise InputError("a sign-in page")
    parts = _outermost(page, _MAIN) or (_outermost(page, "article") if page.css_first("article h1") else [])
    # Some themes put the mark on the page's banner alone.
    return parts if 3 * sum(map(unlinked_length, parts)) >= sum(map(unlinked_length, page.css("body"))) else []


def _title(page: LexborHTMLParser) -> str:
    """Return the article's own title. A logo and the article's sections may be `h1` too."""
    head = page.css_first("head title")
    named = line_of(head) if head else ""
    own, *site = re.split(r" [|:·–—-] (?!.* [|:·–—-] )", named)
    headings = page.css("h1:not(:has(a[href='/']), a *)")
    first = page.css(f"*:is({_MAIN}) h1") or page.css("article h1") or page.css("h1:not(header *)") or headings
    likeliest = line_of(first[0]) if first else own
    if likeliest not in site and own in map(line_of, headings):
        return own
    # Inside a marked body, a heading that the page's name lacks is a section's.
    is_section = own and first and first[0] in page.css(f"*:is({_BODY}) h1") and likeliest not in named
    is_logo = likeliest in site and page.css_first(_BODY) and not page.css_first("main h1")
    return own if is_section or is_logo else likeliest


def _without_date_stamps(section: Section) -> Section:
    """What follows a colon is a list, whose items may be conditions such as "Last updated over 30 days ago"."""
    kept: list[str] = []
    for line in section.paragraphs:
        when, is_updated = _UPDATED.subn("", line.lower() if len(line) < 100 else "")
        if not (is_updated and _WHEN.fullmatch(when)) or any(above.endswith((":", "：")) for above in kept[-3:]):
            kept.append(line)
    return Section(section.headings, kept)


def read_page(html: str) -> Document:
    """Read the article on a whole web page. Raises InputError if the page is not an article."""
    page = parse(html)
    is_app = page.css_first("script[src]") and not page.css_first("h1, p")
    menu_titles = {attribute(menu, "aria-labelledby") for menu in page.css("nav[aria-labelledby]")}
    remove([heading for heading in page.css("h2[id], h3[id], h4[id]") if heading.id in menu_titles])
    drop_unseen(page)
    title = _title(page)
    _drop_furniture(page)
    parts = _article_parts(page)
    content = parts or page.css("body")
    if is_app and sum(map(text_length, content)) < 40:
        raise InputError("a page that shows its text only with JavaScript")
    if all(share_of_links(part) > 0.8 for part in content):
        raise InputError("a page of links")
    url = next((attribute(link, "href") for link in page.css("link[rel=canonical][href^=http]")), None)
    sections = map(_without_date_stamps, sections_of(content, links_navigate=not parts))
    return Document([section for section in sections if section.paragraphs], title, url)
