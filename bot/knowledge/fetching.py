"""Fetching pages from one public site, within its robots.txt and the limits on size and time."""

import ipaddress
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.request import getproxies, proxy_bypass

import httpx2
from protego import Protego

from bot.core import Json
from bot.core.errors import InputError, SettingsError
from bot.files.opening import read_download
from bot.settings import is_loopback

USER_AGENT = "reply-grader"
MAX_BYTES = 50_000_000
REQUEST_SECONDS = 30
MOST_HOURS = 4
_MOST_REDIRECTS = 5
_TRIES = 3
_LONGEST_WAIT_SECONDS = 60


class ForbiddenAddressError(InputError):
    """An address may not be fetched: it is malformed, on another host, or forbidden by robots.txt."""


class RefusedError(InputError):
    """The site gave an answer that asking again will not change."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the site answered {status}")
        self.is_gone = status in (404, 410)


@dataclass(frozen=True)
class FetchedPage:
    """A page as the site sent it. `url` is where the redirects ended; `is_detour` means that one was temporary."""

    url: str
    data: bytes
    media_type: str
    charset: str | None
    is_detour: bool


@lru_cache(10_000)  # Each listed address is checked several times.
def parse_url(text: str, base: str = "") -> httpx2.URL:
    """Resolve a link against `base`, without its fragment. Raises ForbiddenAddressError if it is no web address."""
    with suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(base).join(text.strip()).copy_with(fragment=None)
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    raise ForbiddenAddressError("not the address of a public web page")


def is_public_address(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    # What is reserved includes the ways of writing an IPv4 address inside an IPv6 one.
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "sixtofour", None))


def _public_address_of(url: httpx2.URL) -> str:
    """Look a host up. Raises InputError if any of its addresses is private, or this machine's."""
    try:
        found = sorted(socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError):
        raise InputError(f"There is no site at {url.host}.") from None
    if not all(is_public_address(str(address[0])) for *_, address in found):
        raise InputError("That address is private or local, so only whoever runs the bot can add it.")
    return str(found[0][-1][0])


class Fetcher:
    """Fetches pages from the host of `start`, one request at a time."""

    def __init__(self, start: str, *, public_only: bool = False) -> None:
        self.start = parse_url(start)
        # Every request goes to the address that was checked, since a second look-up could give another.
        self._address = _public_address_of(self.start) if public_only else None
        proxies = getproxies().keys() & {"http", "https", "all"}
        self._is_proxied = bool(proxies) and not (is_loopback(self.start.host) or proxy_bypass(self.start.host))
        self._deadline = time.monotonic() + MOST_HOURS * 3600
        self._pause = 0.0
        self._last_request_at = 0.0
        try:
            # A transport of its own keeps the client from choosing a proxy, and still trusts SSL_CERT_FILE.
            direct = None if self._is_proxied else httpx2.HTTPTransport()
            self._client = httpx2.Client(headers={"User-Agent": USER_AGENT}, timeout=REQUEST_SECONDS, transport=direct)
        except (ValueError, httpx2.InvalidURL):
            raise SettingsError("A proxy variable such as ALL_PROXY is no http, https or socks5 address.") from None

    def close(self) -> None:
        self._client.close()

    def is_on_host(self, link: str | httpx2.URL) -> bool:
        with suppress(ForbiddenAddressError):
            url = link if isinstance(link, httpx2.URL) else parse_url(link, str(self.start))
            return (url.host, url.port) == (self.start.host, self.start.port)
        return False

    @cached_property
    def robots(self) -> Protego:
        """Fetch the site's rules. As in RFC 9309, a missing file allows everything, and an unreachable one nothing."""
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
        return self._follow(parse_url(url, str(self.start)), self.robots)

    def _follow(self, url: httpx2.URL, rules: Protego | None) -> FetchedPage:
        """Fetch an address through its redirects, checking each against the host and the rules."""
        is_detour = False
        for hop in range(_MOST_REDIRECTS + 1):
            if not self.is_on_host(url):
                raise ForbiddenAddressError(f"{'it leads to' if hop else 'on'} another host, {url.netloc.decode()}")
            if rules and not rules.can_fetch(str(url), USER_AGENT):
                raise ForbiddenAddressError("forbidden by robots.txt")
            response, data = self._request_with_retries(url)
            if not response.has_redirect_location:
                media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                return FetchedPage(str(url), data, media_type, response.charset_encoding, is_detour)
            if response.status_code not in (301, 308):
                is_detour = True
            url = parse_url(response.headers["Location"], str(url))
        raise InputError(f"more than {_MOST_REDIRECTS} redirects")

    def _request_with_retries(self, url: httpx2.URL) -> tuple[httpx2.Response, bytes]:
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
        starts_at = max(time.monotonic(), self._last_request_at + self._pause)
        if starts_at > self._deadline:
            raise InputError(f"the limit of {MOST_HOURS} hours for one site was reached")
        time.sleep(max(0, starts_at - time.monotonic()))
        self._last_request_at = starts_at
        try:
            target = url.copy_with(host=self._address) if self._address and not self._is_proxied else url
            named: Json = {
                "headers": {"Host": url.netloc.decode()},
                "extensions": {"sni_hostname": url.raw_host.decode()},
            }
            with self._client.stream("GET", target, **named) as response:
                return response, read_download(response.iter_bytes(), MAX_BYTES, starts_at + REQUEST_SECONDS)
        except (httpx2.TimeoutException, TimeoutError):
            raise InputError(f"no whole answer within {REQUEST_SECONDS} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise InputError(f"the connection failed ({error})") from None
