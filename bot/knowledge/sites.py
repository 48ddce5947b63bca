"""Reading a public help site's articles, from the address that a person copied out of their browser."""

import codecs
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

import httpx2

from bot.core.errors import InputError
from bot.core.identifiers import fingerprint
from bot.core.text import counted
from bot.files.documents.markup import attribute, parse
from bot.files.encoding import Decoder
from bot.knowledge.article_files import read_document, size_limit
from bot.knowledge.articles import Article, ArticleOrSkipped, Skipped, skipped_for_error, to_article
from bot.knowledge.changes import UnreadPagesError, wording_of
from bot.knowledge.fetching import FetchedPage, Fetcher, ForbiddenAddressError, RefusedError, parse_url
from bot.knowledge.search_terms import terms
from bot.knowledge.site_listings import NoListingError, in_llms_txt, in_sitemaps, zendesk_articles

MAX_PAGES = 10_000
_FAILURES_IN_A_ROW = 25
_LISTING_ENDS = {".xml": "sitemap", ".xml.gz": "sitemap", "/llms.txt": "llms.txt"}
_SUFFIXES = {"text/html": ".html", "application/xhtml+xml": ".html", "application/pdf": ".pdf"}
_SUFFIXES |= dict.fromkeys(["text/markdown", "text/x-markdown"], ".md")
# The ends of paths that only lead to articles: Freshdesk's, Intercom's, and any site's front page.
_FRONT_DOOR = re.compile(r"(?:(?<=/support)/solutions(?:/folders)?(?:/\d+.*)?|/collections/\d+[^/]*|/home)/?$")
_INDEX = re.compile(r"/index(?:\.[\w-]+){1,2}$")
_LANDING_NAME = re.compile(r"(?:^|/(?:help|support|docs?|hc|kb|help-?cent(?:er|re)|[a-z]{2}(?:-\w\w)?))$", re.I)
_LONGEST_LANDING_TEXT = 400
_LINKED_PAGE = re.compile(r"(?:/[^./]*|\.(?:html?|xhtml|php|aspx|pdf))$")


class Site:
    """A public help site. `held` has the titles of the pages that its last sync gave, by their addresses.

    `method` says how the articles were found. Once known it is kept, since each method lists different articles.
    """

    def __init__(self, fetcher: Fetcher, method: str | None, decoder: Decoder, held: Mapping[str, str]) -> None:
        self._fetcher = fetcher
        self.method = method
        self._decoder = decoder
        self._held = held
        path = fetcher.start.path
        # The method that the address calls for, if it is that of a listing.
        self._named_method = next((method for end, method in _LISTING_ENDS.items() if path.endswith(end)), None)
        self._folder = "" if self._named_method else _FRONT_DOOR.sub("", _INDEX.sub("", path)).rstrip("/")
        self._seen: set[str] = set()

    def articles(self) -> Iterator[ArticleOrSkipped]:
        """Yield all the articles that can be read, and then raise InputError if anything could not be fetched."""
        readers: dict[str, Callable[[], Iterator[ArticleOrSkipped]]] = {
            "Zendesk's API": lambda: zendesk_articles(self._fetcher, self._decoder),
            "sitemap": lambda: self._read_pages(self._listed(in_sitemaps, "sitemap.xml")),
            "llms.txt": lambda: self._read_pages(self._listed(in_llms_txt, "llms.txt")),
            "links": lambda: self._read_pages([self._start_page()], follows_links=True),
            # Never chosen, but sources that were stored with it keep it.
            "one page": lambda: self._read_pages([self._start_page()]),
        }
        causes = []
        only_method = self.method or self._named_method
        for method in [only_method] if only_method else list(readers)[:-1]:
            try:
                items = readers[method]()
                first = next(items, None)
            except NoListingError as error:
                causes += [f"{method}: {error}"] if str(error) else []
                continue
            self.method = method
            yield from chain([first] if first else [], items)
            return
        raise InputError(f"No list of its articles was found ({'; '.join(causes)}).")

    def _listed(self, read: Callable[[Fetcher, list[str]], Iterator[str]], name: str) -> list[str]:
        """Return the pages in the first listing that has any: robots.txt's, or one in this folder or one above it."""
        folder = PurePosixPath(self._folder or "/")
        choices = [[str(parent / name)] for parent in (folder, *folder.parents)]
        if self._named_method:
            choices = [[str(self._fetcher.start)]]
        elif read is in_sitemaps:
            choices.insert(0, list(filter(self._fetcher.is_on_host, self._fetcher.robots.sitemaps)))
        cause, lists_others = None, False
        for roots in filter(None, choices):
            try:
                links = list(read(self._fetcher, roots))
            except NoListingError as error:
                cause = cause or error
                continue
            if urls := [url for url in self._in_scope(links) if not _FRONT_DOOR.search(url)]:
                if elsewhere := sum(not self._fetcher.is_on_host(link) for link in links):
                    pages = counted(elsewhere, "page")
                    self._decoder.warn(f"{self._fetcher.start} lists {pages} on other hosts, which are not fetched.")
                if len(urls) == 1 < len(links) - elsewhere and not self.method:
                    self._decoder.warn(f"That is one page of {len(links):,}; a shorter address takes in more of them.")
                return urls
            cause = NoListingError(f"it lists no page under {folder} on this host")
            lists_others |= any(map(self._fetcher.is_on_host, links))
        if lists_others and self._held:
            return []
        raise cause or NoListingError()

    def _in_scope(self, links: Iterable[str], base: str = "") -> list[str]:
        """Return the distinct addresses that are on this host and under the path that was asked for."""
        urls = (parse_url(link, base or str(self._fetcher.start)) for link in links if self._fetcher.is_on_host(link))
        inside = (url for url in urls if f"{url.path.removesuffix('.md')}/".startswith(f"{self._folder}/"))
        return list(dict.fromkeys(map(str, inside)))

    def _start_page(self) -> str:
        # An article source is remembered without a closing slash, which some servers insist on.
        for url in (str(self._fetcher.start), f"{self._fetcher.start}/"):
            try:
                page = self._fetcher.get(url)
                return page.url if page.url.startswith(f"{url}/") or _LANDING_NAME.search(self._folder) else url
            except (RefusedError, ForbiddenAddressError) as error:
                cause = error
        if self._held and isinstance(cause, RefusedError):
            return str(self._fetcher.start)
        raise NoListingError(str(cause))

    def _links_in(self, page: FetchedPage) -> list[str]:
        with suppress(InputError):
            anchors = parse(page.data.decode(errors="replace")).css("a[href]") if "html" in page.media_type else []
            urls = map(httpx2.URL, self._in_scope((attribute(anchor, "href") for anchor in anchors), page.url))
            return [str(url) for url in urls if not url.query and _LINKED_PAGE.search(url.path)]
        return []

    def _read_pages(self, urls: list[str], *, follows_links: bool = False) -> Iterator[ArticleOrSkipped]:
        """Read these pages, and then ask for each that was there at the last sync and is no longer listed."""
        listed = set(urls)

        def unlisted() -> Iterator[str]:
            yield from [url for url in self._held if url not in listed]

        failed = in_a_row = found = 0
        for url in chain(urls, unlisted()):
            if len(urls) > MAX_PAGES:
                raise InputError(f"It lists more than {MAX_PAGES:,} pages, which is the limit; name a part of it.")
            try:
                page = self._fetcher.get(url)
            except (RefusedError, ForbiddenAddressError) as error:
                in_a_row = 0
                is_gone = isinstance(error, RefusedError) and error.is_gone
                if url in listed or not is_gone:
                    yield Skipped(url, str(error), None if is_gone else url, is_doubted=True)
            except InputError as error:
                failed, in_a_row = failed + 1, in_a_row + 1
                yield Skipped(url, str(error), url, is_doubted=url not in listed)
                if in_a_row >= _FAILURES_IN_A_ROW:
                    raise InputError(f"{in_a_row} pages in a row could not be fetched: {error}.") from None
            else:
                in_a_row = 0
                if follows_links and url in listed:
                    unseen = [link for link in self._links_in(page) if link not in listed]
                    urls += unseen
                    listed.update(unseen)
                item = self._checked(url, page, listed)
                found += isinstance(item, Article)
                yield item
        if failed:
            raise UnreadPagesError(
                f"{failed:,} of its {len(urls):,} pages could not be fetched, and stay as they were."
            )
        if not (found or self._held) and _LANDING_NAME.search(self._folder) and len(urls) == 1:
            raise InputError("Only a landing page was found there; give the address of its sitemap, or of an article.")

    def _checked(self, url: str, page: FetchedPage, listed: set[str]) -> ArticleOrSkipped:
        """Read a page, unless it stands in for the one that was asked for, or repeats another."""
        if _is_stand_in(url, page):
            return Skipped(url, f"it leads to another page, {page.url}", url, is_doubted=True)
        if (page.url != url and page.url in listed) or _INDEX.sub("/", page.url) in self._seen:
            return Skipped(url, "the same page as another")
        self._seen.add(_INDEX.sub("/", page.url))
        item = self._read(url, page)
        if isinstance(item, Skipped):
            return replace(item, is_doubted=url not in listed or item.why == "a sign-in page")
        address = httpx2.URL(url)
        if (content := fingerprint(address.path, item.text)) in self._seen:
            return Skipped(url, "the same page as another")
        self._seen.add(content)
        path = _FRONT_DOOR.sub("", _INDEX.sub("", address.path)).rstrip("/")
        is_short, is_first = len(item.text) < _LONGEST_LANDING_TEXT, path in ("", self._folder)
        # A query, as in index.php?article=3, names an article, unless it only came with the address that was typed.
        is_named = address.query and url != str(self._fetcher.start)
        if is_short and is_first and not is_named and _LANDING_NAME.search(path):
            return Skipped(url, "a landing page")
        if (title_before := self._held.get(url)) == item.title:
            return item
        is_unrelated = title_before and set(terms(title_before)).isdisjoint(terms(f"{item.title} {item.text}"))
        # Many sites answer 200 for a page that they do not have.
        may_be_missing = (is_short or title_before) and not is_first
        if (is_unrelated and url not in listed) or (may_be_missing and self._is_like_no_page(item)):
            return Skipped(url, "another page has taken its place", url, is_doubted=True)
        return item

    @cached_property
    def _no_page(self) -> ArticleOrSkipped | None:
        with suppress(InputError):
            page = self._fetcher.get(path := f"{self._folder}/0{secrets.token_hex(8)}")
            # One that is redirected may end at a real article.
            return self._read(page.url, page) if path in page.url else None
        return None

    def _is_like_no_page(self, item: Article) -> bool:
        if not (isinstance(missing := self._no_page, Article) and missing.title == item.title):
            return False
        return wording_of(missing.text, item) == wording_of(item.text, item)

    def _read(self, url: str, page: FetchedPage) -> ArticleOrSkipped:
        path = PurePosixPath(httpx2.URL(page.url).path)
        # Markdown is often served as plain text.
        suffix = _SUFFIXES.get(page.media_type, path.suffix.lower() or ".txt" * (page.media_type == "text/plain"))
        try:
            if suffix not in (".html", ".md", ".mdx", ".txt", ".pdf", ".docx"):
                raise InputError("not HTML, Markdown, text, PDF or Word")
            if len(page.data) > (limit := size_limit(f"page{suffix}")):
                raise InputError(f"over the limit of {limit:,} bytes")
            decoder = replace(self._decoder, encoding=self._decoder.encoding or _declared_encoding(page))
            document = read_document(page.data, url, suffix, decoder)
        except InputError as error:
            return skipped_for_error(url, error)
        return to_article(url, replace(document, title=document.title or path.stem, url=url), url)


def _is_stand_in(url: str, page: FetchedPage) -> bool:
    """Tell whether the site redirected to another page, such as its home, sign-in or maintenance page."""
    asked = PurePosixPath(httpx2.URL(url).path)
    given = PurePosixPath(httpx2.URL(page.url).path)
    leads_upwards = given in asked.parents and asked.stem != "index"
    return leads_upwards or (page.is_detour and asked.stem not in given.as_posix())


def _declared_encoding(page: FetchedPage) -> str | None:
    """Return the encoding that the server declared, unless it is Latin-1, which servers declare by default."""
    with suppress(LookupError):
        name = codecs.lookup(page.charset or "latin-1").name
        "".encode(name)  # This raises LookupError for a codec that is not a text encoding.
        return None if name == "iso8859-1" else name
    return None
