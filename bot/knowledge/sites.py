"""Reading a public help site's articles, as Zendesk's API, a sitemap or llms.txt lists them, or else a single page.

The links in an article are never followed.
"""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

import httpx2
from defusedxml import ElementTree
from markdown_it import MarkdownIt

from bot.core.errors import InputError
from bot.core.text import counted
from bot.files.encoding import Decoder
from bot.knowledge.article_lists import read_list
from bot.knowledge.articles import (
    ArticleOrSkipped,
    Skipped,
    from_listed,
    read_document,
    size_limit,
    skipped_for_error,
    to_article,
)
from bot.knowledge.fetching import MAX_BYTES, FetchedPage, Fetcher, ForbiddenAddressError, RefusedError, parse_url

MAX_PAGES = 10_000
MAX_SITEMAPS = 200
_FAILURES_IN_A_ROW = 10
_ZENDESK_PATH = re.compile(
    r"(?:/hc|/api/v2/help_center|(?=/?$))(?:/(?P<locale>[a-z]{2,3}(?:-\w+)*))?"
    r"(?:/(?P<part>(?:categories|sections|articles)/\d+)[^/]*)?(?:/articles(?:\.json)?)?/?",
    re.IGNORECASE,
)
_LISTING_ENDS = {".xml": "sitemap", ".xml.gz": "sitemap", "/llms.txt": "llms.txt"}
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "application/pdf": ".pdf",
}


class _NoListingError(InputError):
    """The site does not list its articles in this way."""


class Site:
    """A public help site that articles are read from.

    `method` says how the articles were found. Once known it is kept, since each method lists different articles.
    """

    def __init__(self, fetcher: Fetcher, method: str | None, decoder: Decoder) -> None:
        self._fetcher = fetcher
        self.method = method
        self._decoder = decoder
        path = fetcher.start.path
        # The method that the address calls for, if it is that of a listing.
        self._named_method = next((method for end, method in _LISTING_ENDS.items() if path.endswith(end)), None)
        self._folder = "" if self._named_method else path.removesuffix("/index.html").rstrip("/")
        self._seen: set[str] = set()

    def articles(self) -> Iterator[ArticleOrSkipped]:
        """Yield all the articles that can be read, and then raise InputError if anything could not be fetched."""
        readers: dict[str, Callable[[], Iterator[ArticleOrSkipped]]] = {
            "Zendesk's API": self._zendesk_articles,
            "sitemap": lambda: self._read_pages(self._urls_from_sitemaps()),
            "llms.txt": lambda: self._read_pages(self._urls_from_llms_txt()),
            "one page": self._single_page,
        }
        causes = []
        only_method = self.method or self._named_method
        for method in [only_method] if only_method else readers:
            try:
                items = readers[method]()
                first = next(items, None)
            except _NoListingError as error:
                if str(error):
                    causes.append(f"{method}: {error}")
                continue
            self.method = method
            yield from chain([first] if first else [], items)
            return
        raise InputError(f"No list of its articles was found ({'; '.join(causes)}).")

    def _fetch_listing(self, url: str) -> FetchedPage:
        try:
            return self._fetcher.get(url)
        except (RefusedError, ForbiddenAddressError) as error:
            raise _NoListingError(str(error)) from None

    def _json(self, page: FetchedPage) -> dict[str, object]:
        with suppress(ValueError, RecursionError):
            if isinstance(answer := json.loads(page.data), dict):
                return answer
        return {}

    def _zendesk_articles(self) -> Iterator[ArticleOrSkipped]:
        path = _ZENDESK_PATH.fullmatch(self._fetcher.start.path)
        if not path:
            raise _NoListingError
        locale = path["locale"]
        part = path["part"] or ""
        if locale is None:
            with suppress(_NoListingError):
                locale = self._json(self._fetch_listing("/api/v2/help_center/locales")).get("default_locale")
        listing = part if part.startswith("articles") else f"{part}/articles".lstrip("/")
        url = self._fetcher.start.join(f"/api/v2/help_center/{locale or 'en-us'}/{listing}")
        page = self._fetch_listing(str(url.copy_with(params={"page[size]": 100})))
        queries: set[bytes] = set()
        while True:
            answer = self._json(page)
            if not isinstance(answer.get("articles", answer.get("article")), list | dict):
                # After a good first page, a bad one is a failure and not a sign that the site has no such API.
                error_type = InputError if queries else _NoListingError
                raise error_type("the answer is no list of articles")
            if answer.get("articles") != []:
                for listed in read_list(page.data, page.url, self._decoder):
                    # Each language that is added is an article source of its own, whichever is the original.
                    named = replace(listed, id=listed.id.partition("/")[0])
                    yield from_listed(named, str(url), f"{url.host}/{locale or 'en-us'}/")
            # Only the next page's query is used, since its link may name another host.
            query = _next_query(answer)
            if query is None:
                return
            if query in queries or len(queries) >= MAX_PAGES / 25:
                raise InputError(f"Its list of articles does not end within {len(queries) + 1} pages.")
            queries.add(query)
            page = self._fetcher.get(str(url.copy_with(query=query)))

    def _likely_paths(self, name: str) -> list[str]:
        if self._named_method:
            return [str(self._fetcher.start)]
        return list(dict.fromkeys([f"{self._folder}/{name}", f"/{name}"]))

    def _urls_from_sitemaps(self) -> Collection[str]:
        in_robots_txt = [url for url in self._fetcher.robots.sitemaps if self._fetcher.is_on_host(url)]
        likely = [[url] for url in self._likely_paths("sitemap.xml")]
        choices = likely if self._named_method else [in_robots_txt, *likely]
        cause = _NoListingError(f"it lists no page under {self._folder or '/'} on this host")
        for roots in filter(None, choices):
            try:
                must_exist = bool(self.method) and roots is in_robots_txt
                if urls := self._urls_in_scope(self._walk_sitemaps(roots, must_exist=must_exist)):
                    return urls
            except _NoListingError as error:
                cause = error
        raise cause

    def _walk_sitemaps(self, roots: list[str], *, must_exist: bool) -> Iterator[str]:
        """Yield the addresses in these sitemaps and in the further sitemaps that they list."""
        queue = list(dict.fromkeys(roots))
        may_be_absent = not must_exist
        for url in queue:
            if len(queue) > MAX_SITEMAPS:
                raise InputError(f"It has more than {MAX_SITEMAPS} sitemaps, which is the limit; name one of them.")
            try:
                is_index, locations = _parse_sitemap(self._fetch_listing(url))
            except InputError as error:
                if isinstance(error, _NoListingError) and may_be_absent and url == queue[-1]:
                    raise
                raise InputError(f"The sitemap {url} could not be read: {error}.") from None
            may_be_absent = False
            if is_index:
                on_host = filter(self._fetcher.is_on_host, dict.fromkeys(locations))
                queue += [child for child in on_host if child not in queue]
            else:
                yield from locations

    def _urls_from_llms_txt(self) -> Collection[str]:
        for url in self._likely_paths("llms.txt"):
            try:
                page = self._fetch_listing(url)
            except _NoListingError as error:
                cause = error
                continue
            text = self._decoder.decode(page.data, page.url)
            inline = (child for token in MarkdownIt().parse(text) for child in token.children or [])
            links = (str(child.attrs["href"]) for child in inline if child.type == "link_open")
            if not text.lstrip().startswith("<") and (urls := self._urls_in_scope(links, page.url)):
                return urls
            cause = _NoListingError(f"it lists no page under {self._folder or '/'} on this host")
        raise cause

    def _single_page(self) -> Iterator[ArticleOrSkipped]:
        if not self._folder:
            raise _NoListingError
        url = str(self._fetcher.start)
        # An article source is remembered without a closing slash, which some servers insist on.
        with suppress(InputError):
            try:
                self._fetcher.get(url)
            except RefusedError:
                url = self._fetcher.get(f"{url}/").url
        return self._read_pages([url])

    def _urls_in_scope(self, links: Iterator[str], base: str = "") -> Collection[str]:
        """Return the distinct addresses that are on this host and under the path that was asked for."""
        urls: dict[str, None] = {}
        elsewhere = 0
        for link in links:
            if not self._fetcher.is_on_host(link):
                elsewhere += 1
                continue
            url = parse_url(link, base or str(self._fetcher.start))
            if f"{url.path.removesuffix('.md')}/".startswith(f"{self._folder}/"):
                urls[str(url)] = None
            if len(urls) > MAX_PAGES:
                raise InputError(f"It lists more than {MAX_PAGES:,} pages, which is the limit; name a part of it.")
        if elsewhere and urls:
            pages = counted(elsewhere, "page")
            self._decoder.warn(f"{self._fetcher.start} lists {pages} on other hosts, which are not fetched.")
        return urls.keys()

    def _read_pages(self, urls: Collection[str]) -> Iterator[ArticleOrSkipped]:
        failed = in_a_row = 0
        for url in urls:
            try:
                page = self._fetcher.get(url)
            except ForbiddenAddressError as error:
                yield Skipped(url, str(error), url)
            except InputError as error:
                is_gone = isinstance(error, RefusedError) and error.is_gone
                if is_gone:
                    in_a_row = 0
                else:
                    failed += 1
                    in_a_row += 1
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
        default_suffix = ".txt" if page.media_type == "text/plain" else ""
        suffix = _SUFFIXES.get(page.media_type, path.suffix.lower() or default_suffix)
        try:
            if suffix not in (".html", ".md", ".mdx", ".txt", ".pdf", ".docx"):
                raise InputError("not HTML, Markdown, text, PDF or Word")
            limit = size_limit(f"page{suffix}")
            if len(page.data) > limit:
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


def _next_query(answer: dict[str, object]) -> bytes | None:
    """Return the query for Zendesk's next page, if there is one. It pages by cursor, or in older accounts by number."""
    meta = answer.get("meta")
    if isinstance(meta, dict) and "has_more" in meta:
        after = {"page[size]": "100", "page[after]": str(meta.get("after_cursor"))}
        return str(httpx2.QueryParams(after)).encode() if meta["has_more"] else None
    return parse_url(str(answer["next_page"])).query if answer.get("next_page") else None


def _parse_sitemap(page: FetchedPage) -> tuple[bool, list[str]]:
    """Return whether a sitemap is an index of further sitemaps, and the addresses that it lists."""
    is_gzip = page.data[:2] == b"\x1f\x8b"
    try:
        data = gzip.open(io.BytesIO(page.data)).read(MAX_BYTES) if is_gzip else page.data  # noqa: SIM115
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError, EOFError, zlib.error):
        root = None
    kind = None if root is None else root.tag.rpartition("}")[2]
    if root is None or kind not in ("urlset", "sitemapindex"):
        if is_gzip or re.search(rb"<(?:urlset|sitemapindex)", page.data):
            raise InputError("it is cut short, too large or not plain XML")
        raise _NoListingError("it is no sitemap")
    return kind == "sitemapindex", [location.text or "" for location in root.iterfind("*/{*}loc")]
