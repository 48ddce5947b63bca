"""The ways in which a site lists its articles: Zendesk's API, a sitemap, or llms.txt."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin

import httpx2
from defusedxml import ElementTree
from markdown_it import MarkdownIt

from bot.core.errors import InputError
from bot.files.encoding import Decoder
from bot.knowledge.article_lists import read_list
from bot.knowledge.articles import Article, ArticleOrSkipped
from bot.knowledge.fetching import MAX_BYTES, FetchedPage, Fetcher, ForbiddenAddressError, RefusedError, parse_url

MAX_SITEMAPS = 200
_MOST_API_PAGES = 400
_ZENDESK_PATH = re.compile(
    r"(?:/hc|/api/v2/help_center|(?=/?$))(?:/(?P<locale>[a-z]{2,3}(?:-\w+)*))?"
    r"(?:/(?P<part>(?:categories|sections|articles)/\d+)[^/]*)?(?:/articles(?:\.json)?|/search|/requests/new)?/?",
    re.IGNORECASE,
)


class NoListingError(InputError):
    """The site does not list its articles in this way."""


def _fetch(fetcher: Fetcher, url: str) -> FetchedPage:
    try:
        return fetcher.get(url)
    except (RefusedError, ForbiddenAddressError) as error:
        raise NoListingError(str(error)) from None


def _json(page: FetchedPage) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(page.data), dict):
            return answer
    return {}


def zendesk_articles(fetcher: Fetcher, decoder: Decoder) -> Iterator[ArticleOrSkipped]:
    if not (path := _ZENDESK_PATH.fullmatch(fetcher.start.path)):
        raise NoListingError
    locale, part = path["locale"], path["part"] or ""
    with suppress(NoListingError):
        locale = locale or _json(_fetch(fetcher, "/api/v2/help_center/locales")).get("default_locale")
    listing = part if part.startswith("articles") else f"{part}/articles".lstrip("/")
    url = fetcher.start.join(f"/api/v2/help_center/{locale or 'en-us'}/{listing}")
    # Each language that is added is an article source of its own, whichever is the original.
    prefix = f"{url.host}/{locale or 'en-us'}/"
    page = _fetch(fetcher, str(url.copy_with(params={"page[size]": 100})))
    queries: set[bytes] = set()
    while True:
        answer = _json(page)
        if not isinstance(answer.get("articles", answer.get("article")), list | dict):
            # After a good first page, a bad one is a failure and not a sign that the site has no such API.
            raise (InputError if queries else NoListingError)("the answer is no list of articles")
        if answer.get("articles") != []:
            for item in read_list(page.data, str(url), decoder, lambda own_id: prefix + own_id.partition("/")[0]):
                yield replace(item, shares_id=False) if isinstance(item, Article) else item
        # Only the next page's query is used, since its link may name another host.
        if (query := _next_query(answer)) is None:
            return
        if query in queries or len(queries) >= _MOST_API_PAGES:
            raise InputError(f"Its list of articles does not end within {len(queries) + 1} pages.")
        queries.add(query)
        page = fetcher.get(str(url.copy_with(query=query)))


def _next_query(answer: dict[str, object]) -> bytes | None:
    """Return the query for Zendesk's next page, if there is one. It pages by cursor, or in older accounts by number."""
    meta = answer.get("meta")
    if isinstance(meta, dict) and "has_more" in meta:
        after = {"page[size]": "100", "page[after]": str(meta.get("after_cursor"))}
        return str(httpx2.QueryParams(after)).encode() if meta["has_more"] else None
    return parse_url(str(answer["next_page"])).query if answer.get("next_page") else None


def in_sitemaps(fetcher: Fetcher, roots: list[str]) -> Iterator[str]:
    """Yield the addresses in these sitemaps and in the further sitemaps that they list."""
    queue = list(dict.fromkeys(roots))
    for url in queue:
        if len(queue) > MAX_SITEMAPS:
            raise InputError(f"It has more than {MAX_SITEMAPS} sitemaps, which is the limit; name one of them.")
        try:
            is_index, locations = _parse_sitemap(_fetch(fetcher, url).data)
        except InputError as error:
            if isinstance(error, NoListingError) and len(queue) == 1:
                raise
            raise InputError(f"The sitemap {url} could not be read: {error}.") from None
        if is_index:
            queue += [child for child in dict.fromkeys(locations) if fetcher.is_on_host(child) and child not in queue]
        else:
            yield from locations


def _parse_sitemap(data: bytes) -> tuple[bool, list[str]]:
    """Return whether a sitemap is an index of further sitemaps, and the addresses that it lists."""
    try:
        data = gzip.open(io.BytesIO(data)).read(MAX_BYTES) if data[:2] == b"\x1f\x8b" else data  # noqa: SIM115
        if not re.search(rb"<(?:\w+:)?(?:urlset|sitemapindex)", data):
            raise NoListingError("it is no sitemap")
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError, EOFError, zlib.error):
        raise InputError("it is cut short, too large or not plain XML") from None
    return root.tag.endswith("sitemapindex"), [location.text or "" for location in root.iterfind("*/{*}loc")]


def in_llms_txt(fetcher: Fetcher, urls: list[str]) -> Iterator[str]:
    page = _fetch(fetcher, urls[0])
    text = Decoder().decode(page.data, page.url)
    for token in [] if text.lstrip().startswith("<") else MarkdownIt().parse(text):
        links = (str(child.attrs["href"]) for child in token.children or [] if child.type == "link_open")
        yield from (urljoin(page.url, link) for link in links if fetcher.is_on_host(link))
