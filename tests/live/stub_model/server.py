"""The HTTP side: routing, the queue of scripted replies and the log."""

import json
import re
import sys
import threading
import zlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.live.stub_model import anthropic_messages, gemini, openai_chat, openai_responses
from tests.live.stub_model.script import MIDWAY, Reply, Request, Usage

ROUTES = [
    (r"/chat/completions$", "openai-chat", openai_chat),
    (r"/responses$", "openai-responses", openai_responses),
    (r"/messages$", "anthropic-messages", anthropic_messages),
    (r"/models/(?P<model>[^/:]+):(?:(?P<stream>streamG)|g)enerateContent$", "gemini", gemini),
]
_THINKING_TOKENS = 300


class StubModel:
    """`is_side` picks out titles, summaries and the like, so that they take no scripted reply.

    A request for which nothing is scripted gets `fallback(request)`.
    """

    def __init__(self, is_side=lambda request: False, fallback=lambda request: Reply("Noted.")):
        self.is_side, self.fallback = is_side, fallback
        self.renames = True
        self.compresses, self.compressed = False, 0  # whether it gzips replies, and how many it has
        self.requests: list[Request] = []
        self.other_paths: list[str] = []  # whatever else was asked for, such as token counts
        self._waiting: list[Reply] = []
        self._given: list[Reply] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        for reply in self._given:
            reply.release()

    @property
    def turns(self) -> list[Request]:
        """The requests that were not side calls."""
        return [request for request in self.requests if not request.side]

    def script(self, *replies: Reply) -> Reply:
        """Queue replies, and return the last."""
        with self._lock:
            self._waiting += replies
        return replies[-1]

    def take(self, **heard) -> tuple[Request, Reply]:
        with self._lock:
            number = len(self.requests) + 1
            usage = Usage(10_000 + 137 * number, cached=4_000 + 11 * number, cache_written=500 + number)
            name = _gateway_name(heard["model"]) if self.renames else heard["model"]
            request = Request(number=number, answering_model=name, usage=usage, side=False, **heard)
            request = replace(request, side=bool(self.is_side(request)))
            reply = next((reply for reply in self._waiting if reply.is_for(request)), None)
            if reply:
                self._waiting.remove(reply)
            else:
                reply = self.fallback(request)
            if reply.thinking:
                usage = replace(usage, output=usage.output + _THINKING_TOKENS, thinking=_THINKING_TOKENS)
            request = replace(request, usage=reply.usage or usage)
            self.requests.append(request)
            self._given.append(reply)
        reply.give_to(request)
        return request, reply


def _gateway_name(model: str) -> str:
    """A name of its own for each model, from which no rule about prefixes or dates leads back."""
    return f"house-model-{zlib.crc32(model.encode()):08x}"


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a kernel that aborts just hangs up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    _gzip = None

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._send_head(200, {"Content-Length": "0"})

    def do_GET(self):
        self.server.stub.other_paths.append(self.path)
        if self.headers.get("Upgrade", "").lower() == "websocket":
            self._send_error(426, "The stub speaks only HTTP.")
        else:
            self._send_error(404, "The stub has no such page.")

    def do_POST(self):
        data = self._read_body()
        path = urlsplit(self.path).path
        for pattern, api, dialect in ROUTES:
            if match := re.search(pattern, path):
                self._answer(api, dialect, json.loads(data), match.groupdict())
                return
        self.server.stub.other_paths.append(self.path)
        if path.endswith("/count_tokens"):
            self._send_json(200, {"input_tokens": len(data) // 4})
        elif path.endswith(":countTokens"):
            self._send_json(200, {"totalTokens": len(data) // 4})
        else:
            self._send_error(404, "The stub has no such page.")

    def _answer(self, api, dialect, body, from_path):
        headers = {name.lower(): value for name, value in self.headers.items()}
        model = from_path.get("model") or body["model"]
        request, reply = self.server.stub.take(
            api=api, path=self.path, headers=headers, body=body, model=model
        )
        reply.pause_if_held("before")
        if reply.error:
            self._send_error(reply.error, reply.error_message)
        elif from_path.get("stream") or body.get("stream"):
            self._stream(dialect.events(request, reply), request, reply)
        else:
            reply.pause_if_held("midway")
            self._send_json(200, dialect.whole(request, reply), self._start_compressing())

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return data

    def _stream(self, events, request, reply):
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self._send_head(
            200, headers | self._start_compressing() | {"Request-Id": f"req_stub{request.number:04}"}
        )
        for event in events:
            if event is MIDWAY:
                reply.pause_if_held("midway")
            elif isinstance(event, str):
                self._send_chunk(f"data: {event}\n\n")
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self._send_chunk(f"{name}data: {json.dumps(event)}\n\n")
        self._send_chunk("", zlib.Z_FINISH)
        self.wfile.write(b"0\r\n\r\n")

    def _send_chunk(self, text, flush=zlib.Z_SYNC_FLUSH):
        if data := self._encoded(text, flush):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _start_compressing(self):
        """Returns the header that says so."""
        if not (self.server.stub.compresses and "gzip" in self.headers.get("Accept-Encoding", "")):
            return {}
        self._gzip = zlib.compressobj(wbits=31)
        self.server.stub.compressed += 1
        return {"Content-Encoding": "gzip"}

    def _encoded(self, text, flush):
        return self._gzip.compress(text.encode()) + self._gzip.flush(flush) if self._gzip else text.encode()

    def _send_error(self, status, message):
        error = {"type": "invalid_request_error" if status < 500 else "api_error", "message": message}
        self._send_json(status, {"type": "error", "error": error})

    def _send_json(self, status, value, headers=()):
        data = self._encoded(json.dumps(value), zlib.Z_FINISH)
        self._send_head(
            status, {"Content-Type": "application/json", "Content-Length": str(len(data)), **dict(headers)}
        )
        self.wfile.write(data)

    def _send_head(self, status, headers):
        self.send_response(status)
        # A kept connection could be closed just as the kernel reuses it, and that would fail a turn.
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
