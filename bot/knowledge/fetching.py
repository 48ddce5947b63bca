"""Requests to one public site, within its robots.txt and our limits."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import httpx2
from protego import Protego

from bot.core.errors import InputError, SettingsError
from bot.settings import is_loopback

USER_AGENT = "reply-grader"
MAX_BYTES = 50_000_000
REQUEST_SECONDS = 30
MOST_HOURS = 4
_MOST_REDIRECTS = 5
_TRIES = 3
_LONGEST_WAIT_SECONDS = 60


class NotOursError(InputError):
    """An address that may not be fetched."""


class RefusedError(InputError):
    """The site gave an answer that asking again will not change."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the site answered {status}")
        self.is_gone = status in (404, 410)


@dataclass(frozen=True)
class FetchedPage:
    """`url` is where the redirects ended. With `is_detour`, one of them was only for the time being."""

    url: str
    data: bytes
    media_type: str
    charset: str | None
    is_detour: bool


def address(text: str, base: str = "") -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(base).join(text.strip()).copy_with(fragment=None)
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    raise NotOursError("not the address of a public web page")


class Fetcher:
    """One request at a time."""

    def __init__(self, start: str) -> None:
        self.start = address(start)
        self._deadline, self._pause, self._last_at = time.monotonic() + MOST_HOURS * 3600, 0.0, 0.0
        try:
            self._client = httpx2.Client(
                headers={"User-Agent": USER_AGENT}, timeout=REQUEST_SECONDS, trust_env=not is_loopback(self.start.host)
            )
        except (ValueError, httpx2.InvalidURL):
            raise SettingsError("A proxy variable such as ALL_PROXY is no http, https or socks5 address.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def is_on_host(self, url: httpx2.URL) -> bool:
        return (url.host, url.port) == (self.start.host, self.start.port)

    @cached_property
    def robots(self) -> Protego:
        """As RFC 9309 has it, a missing file allows everything, and one that cannot be fetched allows nothing."""
        try:
            text = self._follow(self.start.join("/robots.txt"), None).data.decode("utf-8-sig", "replace")
        except RefusedError:
            text = ""
        except InputError as error:
            raise InputError(f"Its robots.txt could not be read: {error}.") from None
        rules = Protego.parse(text)
        self._pause = rules.crawl_delay(USER_AGENT) or 0
        return rules

    def get(self, url: str) -> FetchedPage:
        return self._follow(address(url, str(self.start)), self.robots)

    def _follow(self, url: httpx2.URL, rules: Protego | None) -> FetchedPage:
        is_detour = False
        for hop in range(_MOST_REDIRECTS + 1):
            if not self.is_on_host(url):
                raise NotOursError(f"{'it leads to' if hop else 'on'} another host, {url.netloc.decode()}")
            if rules and not rules.can_fetch(str(url), USER_AGENT):
                raise NotOursError("forbidden by robots.txt")
            response, data = self._patiently(url)
            if not response.has_redirect_location:
                media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                return FetchedPage(str(url), data, media_type, response.charset_encoding, is_detour)
            is_detour |= response.status_code not in (301, 308)
            url = address(response.headers["Location"], str(url))
        raise InputError(f"more than {_MOST_REDIRECTS} redirects")

    def _patiently(self, url: httpx2.URL) -> tuple[httpx2.Response, bytes]:
        for tries_left in reversed(range(_TRIES)):
            response, data = self._request(url)
            wait = response.headers.get("Retry-After", "1" if response.status_code == 429 else "")
            if response.status_code not in (429, 503) or not (tries_left and wait.isdecimal()):
                break
            time.sleep(min(float(wait), _LONGEST_WAIT_SECONDS))
        if response.is_client_error and response.status_code not in (408, 429):
            raise RefusedError(response.status_code)
        if response.status_code != 200 and not response.has_redirect_location:
            raise InputError(f"the site answered {response.status_code}")
        return response, data

    def _request(self, url: httpx2.URL) -> tuple[httpx2.Response, bytes]:
        starts_at = max(time.monotonic(), self._last_at + self._pause)
        if starts_at > self._deadline:
            raise InputError(f"the limit of {MOST_HOURS} hours for one site was reached")
        time.sleep(max(0, starts_at - time.monotonic()))
        self._last_at, data = starts_at, bytearray()
        try:
            with self._client.stream("GET", url) as response:
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > MAX_BYTES:
                        raise InputError(f"over the limit of {MAX_BYTES:,} bytes")
                    if time.monotonic() > starts_at + REQUEST_SECONDS:
                        raise httpx2.ReadTimeout("")
        except httpx2.TimeoutException:
            raise InputError(f"no whole answer within {REQUEST_SECONDS} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise InputError(f"the connection failed ({error})") from None
        return response, bytes(data)
