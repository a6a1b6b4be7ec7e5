"""An HTTP proxy that delays, stalls and drops what passes between a browser and a test's server."""

import http.client
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

FAULTS = ("delay", "stall", "stall reply", "drop", "drop reply", "cut reply", "bad gateway")


@dataclass
class Exchange:
    method: str
    path: str
    body: str
    by_script: bool
    status: int | None = None
    """The server's, once it has had the request."""


class BadNetwork(ThreadingHTTPServer):
    """`fault` is given each Exchange, and returns one of FAULTS or None.

    A stalled request or reply waits for `release`, even if the browser has given up on it.
    """

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream).netloc
        self.url = f"http://localhost:{self.server_port}"
        self.fault = lambda exchange: None
        self.exchanges = []
        self.stalled = []
        self.under_way = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.fault = lambda exchange: "drop"
        self.settle(deliver=False)
        self.shutdown()
        self.server_close()

    def once(self, fault, method="POST", path="/review/"):
        """Spoil the next such request."""
        waiting = [fault]

        def choose(exchange):
            wanted = waiting and exchange.method == method and path in exchange.path
            return waiting.pop() if wanted else None

        self.fault = choose

    def release(self, deliver=True):
        while self.stalled:
            gate = self.stalled.pop(0)
            gate.deliver = deliver
            gate.set()

    def settle(self, deliver=True):
        """Release what is stalled, and wait until the server has nothing in hand."""
        while self.under_way:
            self.release(deliver)
            time.sleep(0.01)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        network = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        exchange = Exchange(self.command, self.path, body.decode(), "HX-Request" in self.headers)
        network.under_way.add(self)
        try:
            network.exchanges.append(exchange)
            with suppress(ConnectionError):
                self._pass_on(exchange, body, network.fault(exchange))
        finally:
            network.under_way.remove(self)

    do_POST = do_GET

    def _pass_on(self, exchange, body, fault):
        if fault == "bad gateway":
            self.send_error(502)
            return
        if fault == "drop" or (fault == "stall" and not self._stall()):
            return
        if fault == "delay":
            time.sleep(0.3)
        server = http.client.HTTPConnection(self.server.upstream)
        server.request(self.command, self.path, body, dict(self.headers) | {"Connection": "close"})
        with server.getresponse() as reply:
            content, exchange.status = reply.read(), reply.status
        server.close()
        if fault == "drop reply" or (fault == "stall reply" and not self._stall()):
            return
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut reply" else content)

    def _stall(self):
        gate = threading.Event()
        self.server.stalled.append(gate)
        gate.wait()
        return gate.deliver

    def log_message(self, *_):
        pass
