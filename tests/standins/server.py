"""A small keep-alive HTTP server on loopback that can also misbehave.

It parses requests itself because benchmarks share two cores with it, and `http.server` spends
most of its time on headers that nothing here reads.
"""

import json
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    target: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]


class Response(NamedTuple):
    """`delivery` says how the body travels. Unframed is cut too, but states no length."""

    status: int
    body: bytes = b""
    kind: str = "text/plain"
    headers: Mapping[str, str] = {}
    delivery: Literal["whole", "cut", "unframed", "trickle", "dropped"] = "whole"


def json_response(value: object, status: int = 200) -> Response:
    return Response(status, json.dumps(value, separators=(",", ":")).encode(), "application/json")


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, answer: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections: list[socket.socket] = []
        self.closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(socketserver.StreamRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        with suppress(ConnectionError):
            while (request := self._receive()) and self._send(self.server.answer(request)):
                pass

    def _receive(self) -> Request | None:
        words = self.rfile.readline().decode().split()
        if len(words) != 3:
            return None
        headers = {}
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        parts = urlsplit(words[1])
        return Request(words[1], parts.path, dict(parse_qsl(parts.query)), headers)

    def _send(self, response: Response) -> bool:
        """Send a response, and say whether the connection stays open."""
        status, body, kind, extra, delivery = response
        headers = {"Content-Type": kind, **extra}
        if delivery != "unframed":
            headers["Content-Length"] = str(len(body))
        lines = [f"HTTP/1.1 {status} -", *(f"{name}: {value}" for name, value in headers.items())]
        head = "\r\n".join([*lines, "", ""]).encode()
        if delivery == "whole":
            self.wfile.write(head + body)
        elif delivery == "trickle":
            self.wfile.write(head)
            for byte in body:
                if self.server.closing.wait(0.02):
                    break
                self.wfile.write(bytes([byte]))
        elif delivery != "dropped":
            self.wfile.write(head + body[: len(body) // 2])
        return delivery == "whole"
