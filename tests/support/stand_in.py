"""What the stand-ins for outside services share: a server on loopback that can misbehave."""

import json
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]


@dataclass
class Reply:
    body: Json | bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stall: float = 0
    """Seconds before the first byte."""


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """A path, or from a client that takes us for its proxy a whole address."""
    parameters: dict[str, str]
    """Of the address and of a form in the body."""
    headers: dict[str, str]
    time: float
    body: str

    @property
    def path(self) -> str:
        return urlsplit(self.target).path


class StandIn:
    """Use it as a context manager. Its attributes may be changed while it runs."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.script: deque[Reply | None] = deque()
        """Replies to give before the true ones. None lets one request through."""
        self.tls: ssl.SSLContext | None = None
        self.most_at_once = 0
        self._waiting: set[int] = set()

    def reply(self, request: Request) -> Reply:
        raise NotImplementedError

    def _serve(self, request: Request) -> Reply:
        self.requests.append(request)
        self._waiting.add(id(request))
        self.most_at_once = max(self.most_at_once, len(self._waiting))
        reply = (self.script.popleft() if self.script else None) or self.reply(request)
        time.sleep(reply.stall)
        self._waiting.remove(id(request))
        return reply

    def __enter__(self) -> Self:
        serve = self._serve

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                fields = parse_qsl(f"{urlsplit(self.path).query}&{form}", keep_blank_values=True)
                asked = (self.command, self.path, dict(fields), dict(self.headers))
                reply = serve(Request(*asked, time.time(), form))
                body = reply.body
                with suppress(OSError):  # The client has given up.
                    self.send_response(reply.status)
                    for name, value in reply.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            do_POST = do_GET

            def log_message(self, *arguments: Any) -> None:
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        self.address = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.shutdown()
        self._http.server_close()
