"""The articles of a public help site, found by Zendesk's API, a sitemap or llms.txt. No link is followed."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

import httpx2
from defusedxml import ElementTree
from markdown_it import MarkdownIt

from bot.core.errors import InputError
from bot.files.article_lists import read_list
from bot.files.articles import ArticleOrSkipped, Skipped, checked, from_listed, most_bytes, read_document, unreadable
from bot.files.encoding import Decoder
from bot.knowledge.fetching import MAX_BYTES, FetchedPage, Fetcher, NotOursError, RefusedError, address

MAX_PAGES = 10_000
MAX_SITEMAPS = 200
_FAILURES_IN_A_ROW = 10
_ZENDESK_PATH = re.compile(
    r"(?:/hc|/api/v2/help_center|(?=/?$))(?:/(?P<locale>[a-z]{2,3}(?:-\w+)*))?"
    r"(?:/(?P<part>(?:categories|sections|articles)/\d+)[^/]*)?(?:/articles(?:\.json)?)?/?",
    re.IGNORECASE,
)
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "application/pdf": ".pdf",
}


class _AbsentError(InputError):
    """The site does not list its articles in this way."""


class Site:
    """`method` says how the articles were found. Once known it is kept, since each way lists other articles."""

    def __init__(self, fetcher: Fetcher, method: str | None, decoder: Decoder) -> None:
        self._fetcher, self.method, self._decoder = fetcher, method, decoder
        path = fetcher.start.path
        self._is_index = path.endswith((".xml", ".xml.gz", "/llms.txt"))
        self._folder = "" if self._is_index else path.removesuffix("/index.html").rstrip("/")
        self._seen: set[str] = set()

    def articles(self) -> Iterator[ArticleOrSkipped]:
        """Raises InputError, after all that could be read, if anything could not be fetched."""
        ways: dict[str, Callable[[], Iterator[ArticleOrSkipped]]] = {
            "Zendesk's API": self._by_zendesk,
            "sitemap": lambda: self._pages(self._by_sitemap()),
            "llms.txt": lambda: self._pages(self._by_llms_txt()),
            "one page": self._alone,
        }
        causes = []
        for method in [self.method] if self.method else ways:
            try:
                found = ways[method]()
                first = next(found, None)
            except _AbsentError as error:
                causes += [f"{method}: {error}"] if str(error) else []
                continue
            self.method = method
            yield from chain([first] if first else [], found)
            return
        raise InputError(f"No list of its articles was found ({'; '.join(causes)}).")

    def _index(self, url: str) -> FetchedPage:
        try:
            return self._fetcher.get(url)
        except (RefusedError, NotOursError) as error:
            raise _AbsentError(str(error)) from None

    def _json(self, page: FetchedPage) -> dict[str, object]:
        with suppress(ValueError, RecursionError):
            if isinstance(answer := json.loads(page.data), dict):
                return answer
        return {}

    def _by_zendesk(self) -> Iterator[ArticleOrSkipped]:
        if not (wanted := _ZENDESK_PATH.fullmatch(self._fetcher.start.path)):
            raise _AbsentError
        locale, part = wanted["locale"], wanted["part"] or ""
        if locale is None:
            with suppress(_AbsentError):
                locale = self._json(self._index("/api/v2/help_center/locales")).get("default_locale")
        listing = part if part.startswith("articles") else f"{part}/articles".lstrip("/")
        url = self._fetcher.start.join(f"/api/v2/help_center/{locale or 'en-us'}/{listing}")
        page = self._index(str(url.copy_with(params={"page[size]": 100})))
        queries: set[bytes] = set()
        while True:
            answer = self._json(page)
            if not isinstance(answer.get("articles", answer.get("article")), list | dict):
                raise (InputError if queries else _AbsentError)("the answer is no list of articles")
            if answer.get("articles") != []:
                for listed in read_list(io.BytesIO(page.data), page.url, self._decoder):
                    # Each language that is added is a source of its own, whichever the original.
                    named = replace(listed, id=listed.id.partition("/")[0])
                    yield from_listed(named, str(url), f"{url.host}/{locale or 'en-us'}/")
            # Only the query, since the link may name another host.
            if (query := _next_query(answer)) is None:
                return
            if query in queries or len(queries) >= MAX_PAGES / 25:
                raise InputError(f"Its list of articles does not end within {len(queries) + 1} pages.")
            queries.add(query)
            page = self._fetcher.get(str(url.copy_with(query=query)))

    def _candidates(self, name: str) -> list[str]:
        return list(dict.fromkeys([f"{self._folder}/{name}", f"/{name}"]))

    def _by_sitemap(self) -> Iterator[str]:
        start = self._fetcher.start
        if start.path.endswith("/llms.txt"):
            raise _AbsentError
        named = [url for url in self._fetcher.robots.sitemaps if self._is_on_host(url)]
        choices = [[str(start)]] if self._is_index else [named, *([url] for url in self._candidates("sitemap.xml"))]
        cause = _AbsentError(f"it lists no page under {self._folder or '/'} on this host")
        for roots in filter(None, choices):
            try:
                urls = self._in_scope(self._sitemap_urls(roots, is_sure=bool(self.method) and roots is named))
            except _AbsentError as error:
                cause = error
                continue
            if urls:
                return iter(urls)
        raise cause

    def _sitemap_urls(self, roots: list[str], *, is_sure: bool) -> Iterator[str]:
        queue, has_read = list(dict.fromkeys(roots)), is_sure
        for url in queue:
            if len(queue) > MAX_SITEMAPS:
                raise InputError(f"It has more than {MAX_SITEMAPS} sitemaps, which is the limit; name one of them.")
            try:
                is_index, locations = _sitemap(self._index(url))
            except InputError as error:
                if isinstance(error, _AbsentError) and not has_read and url == queue[-1]:
                    raise
                raise InputError(f"The sitemap {url} could not be read: {error}.") from None
            has_read = True
            if is_index:
                queue += [child for child in dict.fromkeys(locations) if child not in queue and self._is_on_host(child)]
            else:
                yield from locations

    def _by_llms_txt(self) -> Iterator[str]:
        start, cause = self._fetcher.start, _AbsentError()
        named = [str(start)] if start.path.endswith("/llms.txt") else []
        for url in named if self._is_index else self._candidates("llms.txt"):
            try:
                page = self._index(url)
            except _AbsentError as error:
                cause = error
                continue
            text = self._decoder.decode(page.data, page.url)
            inline = (child for token in MarkdownIt().parse(text) for child in token.children or [])
            links = (str(child.attrs["href"]) for child in inline if child.type == "link_open")
            if not text.lstrip().startswith("<") and (urls := self._in_scope(links, page.url)):
                return iter(urls)
            cause = _AbsentError(f"it lists no page under {self._folder or '/'} on this host")
        raise cause

    def _alone(self) -> Iterator[ArticleOrSkipped]:
        if not self._folder:
            raise _AbsentError
        url = str(self._fetcher.start)
        # A source is remembered without a closing slash, which some servers insist on.
        with suppress(InputError):
            try:
                self._fetcher.get(url)
            except RefusedError:
                url = self._fetcher.get(f"{url}/").url
        return self._pages(iter([url]))

    def _is_on_host(self, url: str) -> bool:
        with suppress(NotOursError):
            return self._fetcher.is_on_host(address(url, str(self._fetcher.start)))
        return False

    def _in_scope(self, links: Iterator[str], base: str = "") -> list[str]:
        urls: dict[str, None] = {}
        elsewhere = 0
        for link in links:
            if not self._is_on_host(link):
                elsewhere += 1
                continue
            url = address(link, base or str(self._fetcher.start))
            if f"{url.path.removesuffix('.md')}/".startswith(f"{self._folder}/"):
                urls[str(url)] = None
            if len(urls) > MAX_PAGES:
                raise InputError(f"It lists more than {MAX_PAGES:,} pages, which is the limit; name a part of it.")
        if elsewhere and urls:
            self._decoder.warn(f"{self._fetcher.start} lists {elsewhere:,} on other hosts, which are not fetched.")
        return list(urls)

    def _pages(self, listed: Iterator[str]) -> Iterator[ArticleOrSkipped]:
        urls = dict.fromkeys(listed)
        failed = in_a_row = 0
        for url in urls:
            try:
                page = self._fetcher.get(url)
            except NotOursError as error:
                yield Skipped(url, str(error), url)
            except InputError as error:
                is_gone = isinstance(error, RefusedError) and error.is_gone
                failed, in_a_row = (failed, 0) if is_gone else (failed + 1, in_a_row + 1)
                yield Skipped(url, str(error), None if is_gone else url)
                if in_a_row >= _FAILURES_IN_A_ROW:
                    raise InputError(f"{in_a_row} pages in a row could not be fetched: {error}.") from None
            else:
                in_a_row = 0
                yield self._article(url, page, has_moved=page.url != url and page.url in urls)
        if failed:
            raise InputError(f"{failed:,} of its {len(urls):,} pages could not be fetched.")

    def _article(self, url: str, page: FetchedPage, *, has_moved: bool) -> ArticleOrSkipped:
        if _is_stand_in(url, page):
            return Skipped(url, f"it leads to another page, {page.url}", url)
        if has_moved or page.url in self._seen:
            return Skipped(url, "the same page as another", None if has_moved else url)
        self._seen.add(page.url)
        path = PurePosixPath(httpx2.URL(page.url).path)
        # Markdown is often served as plain text.
        suffix = _SUFFIXES.get(page.media_type, path.suffix.lower() or ".txt" * (page.media_type == "text/plain"))
        try:
            if suffix not in (".html", ".md", ".mdx", ".txt", ".pdf", ".docx"):
                raise InputError("not HTML, Markdown, text, PDF or Word")
            if len(page.data) > (limit := most_bytes(f"page{suffix}")):
                raise InputError(f"over the limit of {limit:,} bytes")
            decoder = replace(self._decoder, encoding=self._decoder.encoding or _declared(page))
            document = read_document(page.data, url, suffix, decoder)
        except InputError as error:
            return unreadable(url, error)
        return checked(url, replace(document, title=document.title or path.stem, url=url), url)


def _is_stand_in(url: str, page: FetchedPage) -> bool:
    """Sites send a reader to their home, sign-in or maintenance page when they cannot show the one asked for."""
    asked, given = (PurePosixPath(httpx2.URL(one).path) for one in (url, page.url))
    return (given in asked.parents and asked.stem != "index") or (page.is_detour and asked.stem not in given.as_posix())


def _declared(page: FetchedPage) -> str | None:
    """Servers say Latin-1 when nobody told them anything."""
    with suppress(LookupError):
        "".encode(name := codecs.lookup(page.charset or "latin-1").name)
        return None if name == "iso8859-1" else name
    return None


def _next_query(answer: dict[str, object]) -> bytes | None:
    """Zendesk pages by cursor, and older accounts by number."""
    meta = answer.get("meta")
    if isinstance(meta, dict) and "has_more" in meta:
        after = {"page[size]": "100", "page[after]": str(meta.get("after_cursor"))}
        return str(httpx2.QueryParams(after)).encode() if meta["has_more"] else None
    return address(str(answer["next_page"])).query if answer.get("next_page") else None


def _sitemap(page: FetchedPage) -> tuple[bool, list[str]]:
    """Whether it lists further sitemaps, and its addresses."""
    try:
        data = gzip.open(io.BytesIO(page.data)).read(MAX_BYTES) if page.data[:2] == b"\x1f\x8b" else page.data  # noqa: SIM115
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError, EOFError, zlib.error):
        root = None
    kind = None if root is None else root.tag.rpartition("}")[2]
    if root is None or kind not in ("urlset", "sitemapindex"):
        is_meant = page.data[:2] == b"\x1f\x8b" or re.search(rb"<(?:urlset|sitemapindex)", page.data)
        raise (
            InputError("it is cut short, too large or not plain XML") if is_meant else _AbsentError("it is no sitemap")
        )
    return kind == "sitemapindex", [location.text or "" for location in root.iterfind("*/{*}loc")]
