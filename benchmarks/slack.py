"""`grader serve`, as its own process, against the loopback Slack and model: a burst, the overhead, and a storm."""

import argparse
import selectors
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.fakes.model import FakeModel
from tests.fakes.office import Office, link_to
from tests.fakes.people import People
from tests.fakes.slack import LEAD, READS, FakeSlack
from tests.fakes.storm import storm
from tests.fakes.web import wait_for

BURST = 200


@contextmanager
def fresh_office(socket_mode: bool = False) -> Iterator[Office]:
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeSlack() as slack,
        FakeModel() as model,
        Office(slack, model, Path(folder), socket_mode) as office,
    ):
        yield office


def over_socket(office: Office, replies: list[str]) -> list[float]:
    released = []
    together = threading.Barrier(len(replies), action=lambda: released.append(time.perf_counter()))

    def click(reply: str) -> float:
        together.wait()
        office.shortcut(LEAD, reply)
        return time.perf_counter() - released[0]

    with ThreadPoolExecutor(len(replies)) as pool:
        return list(pool.map(click, replies))


def over_http(office: Office, replies: list[str]) -> list[float]:
    """Signed beforehand and sent from one thread: 200 client threads would take one of the two cores."""
    requests = []

    def hold(kind: str, payload: dict) -> None:
        body, headers = office.transport.signed(kind, payload)
        lines = [f"{name}: {value}" for name, value in (headers | {"Content-Length": len(body), "Host": "bot"}).items()]
        requests.append("\r\n".join(["POST /slack/events HTTP/1.1", *lines, "", body]).encode())

    for reply in replies:
        People(office.slack, SimpleNamespace(send=hold)).shortcut(LEAD, reply, trigger=reply)
    waits = []
    with selectors.DefaultSelector() as selector, ExitStack() as sockets:
        started = time.perf_counter()
        for request in requests:
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", office.transport.port)))
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select(20):
                assert key.fileobj.recv(4096).startswith(b"HTTP/1.1 200")
                waits.append(time.perf_counter() - started)
                selector.unregister(key.fileobj)
    return waits


def burst(socket_mode: bool) -> None:
    with fresh_office(socket_mode) as office:
        office.spawn().model.latency = 3
        replies = [office.thread(answer=f"Refund {number} takes five days.")[1] for number in range(BURST)]
        waits = (over_socket if socket_mode else over_http)(office, replies)
        office.settle(300)
        print(
            f"{BURST} at once over {'Socket Mode' if socket_mode else 'HTTP'}: acknowledged in a median of "
            f"{statistics.median(waits) * 1000:.0f} ms, at worst {max(waits) * 1000:.0f} ms; "
            f"{len(office.slack.posts())} cards"
        )


def overhead() -> None:
    """The stand-ins answer at once and their time is not taken off, so this is an upper bound."""
    with fresh_office() as office:
        office.spawn()
        for way in ("shortcut", "link"):
            times, reads = [], []
            for number in range(50):
                reply = office.thread(answer=f"Refund {number} by {way} takes five days.")[1]
                office.slack.calls.clear()
                started = time.time()
                office.type(LEAD, link_to(reply)) if way == "link" else office.shortcut(LEAD, reply)
                card = wait_for(lambda reply=reply: [p for p in office.slack.posts() if p["ts"] > reply])[0]
                times.append(float(card["ts"]) - started)
                office.settle()
                reads.append(sum(method.startswith(READS) for method, _ in office.slack.calls))
            print(f"{way} to card: a median of {statistics.median(times) * 1000:.0f} ms; at most {max(reads)} reads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["burst", "overhead", "storm"])
    parts = parser.parse_args().parts
    if "burst" in parts:
        burst(socket_mode=True)
        burst(socket_mode=False)
    if "overhead" in parts:
        overhead()
    if "storm" in parts:
        with fresh_office() as office:
            print(f"1,000 requests, 25 kills: {storm(office, requests=1000, kills=25, seed=7)}")


main()
