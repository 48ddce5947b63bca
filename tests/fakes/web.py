"""A loopback HTTP server, and waiting for something to happen."""

import itertools
import json
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An HTTP answer. A status of None drops the connection; `trickle` is the pause between bytes."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)
    trickle: float = 0


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class Loopback:
    """Subclasses define answer(path, headers, body) -> Raw."""

    def __init__(self):
        owner = self
        self.bugs = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                length = int(self.headers.get("Content-Length") or 0)
                body = self.rfile.read(length)
                try:
                    raw = owner.answer(self.path, self.headers, body) if len(body) == length else Raw(None)
                except Exception as error:
                    owner.bugs.append(error)
                    raw = Raw(500)
                if raw.status is None:
                    self.close_connection = True
                    return
                is_text = isinstance(raw.body, str)
                data = raw.body
                if not isinstance(data, bytes):
                    data = (data if is_text else json.dumps(data)).encode()
                self.send_response(raw.status)
                kind = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(data)}
                for name, value in (kind | raw.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                for piece in [data[at : at + 1] for at in range(len(data))] if raw.trickle else [data]:
                    self.wfile.write(piece)
                    time.sleep(raw.trickle)

            do_GET = do_POST

            def log_message(self, *args):
                pass

        self._http = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
        assert not self.bugs, self.bugs


# Below the range from which the system hands out ports, and apart for each test process, so that nothing else takes
# one between its being chosen and used.
_FIRST_PORT = 10_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw19")[2:]) % 20)
_ports = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 1000))


def free_port():
    for port in itertools.islice(_ports, 1000):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
