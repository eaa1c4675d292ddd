"""Watching httpx and httpx2, on which the model SDKs are built.

`send` is wrapped, and not a transport: litellm and the SDKs' aiohttp option bring transports of their own.
The wrappers stay once they are in place, because another library may have wrapped them in turn.
"""

import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

from ctx_sidecar.api import wire
from ctx_sidecar.api.recorder import OpenRequest
from ctx_sidecar.api.responses import answers_in
from ctx_sidecar.api.warning import warn_without_raising
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.protocol.base import Api

_LIBRARIES = ("httpx", "httpx2")

OnRequest = Callable[[Api, Json], OpenRequest]


class _Scope:
    """Tasks inherit it, and may outlive it."""

    def __init__(self, on_request: OnRequest | None) -> None:
        self.on_request = on_request


_scope: ContextVar[_Scope] = ContextVar("ctx_sidecar.capture", default=_Scope(None))  # noqa: B039
_installing = threading.Lock()


@contextmanager
def watching(on_request: OnRequest | None) -> Iterator[None]:
    """Model calls in this block go to `on_request`, in place of where they went before."""
    if on_request:
        with _installing:
            is_hooked = [_hook(name) for name in _LIBRARIES]
        if not any(is_hooked):
            warn_without_raising("Nothing will be captured: neither httpx nor httpx2 is installed")
    outer, scope = _scope.get(), _Scope(on_request)
    _scope.set(scope)
    try:
        yield
    finally:
        scope.on_request = None
        if _scope.get() is scope:  # a generator may be closed from another task
            _scope.set(outer)


@cache
def _hook(name: str) -> bool:
    try:
        library = import_module(name)
    except ImportError:
        return False
    send, send_async = library.Client.send, library.AsyncClient.send
    tee = type("Tee", (_Tee, library.SyncByteStream, library.AsyncByteStream), {})

    @wraps(send)
    def watched(client: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        if (call := _begun(library, request)) is None:
            return send(client, request, *arguments, **options)
        with call.sending():
            return call.watch(send(client, request, *arguments, **options), tee)

    @wraps(send_async)
    async def watched_async(client: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        if (call := _begun(library, request)) is None:
            return await send_async(client, request, *arguments, **options)
        with call.sending():
            return call.watch(await send_async(client, request, *arguments, **options), tee)

    library.Client.send, library.AsyncClient.send = watched, watched_async
    return True


def _begun(library: ModuleType, request: Any) -> "_WatchedCall | None":
    if on_request := _scope.get().on_request:
        with _harmless():
            if request.method == "POST" and wire.is_model_path(path := request.url.path):
                # `content` raises for a body that is an iterator, which must not be consumed.
                call = wire.model_call(path, _decoded(library, request.headers, request.content))
                return call and _WatchedCall(library, on_request(*call))
    return None


class _WatchedCall:
    def __init__(self, library: ModuleType, request: OpenRequest) -> None:
        self._library, self._open = library, [request]  # taken by whatever ends it first
        self._headers: Any = {}
        self.chunks: list[bytes] = []

    @contextmanager
    def sending(self) -> Iterator[None]:
        # A transport may hand the request on to another client.
        try:
            with watching(None):
                yield
        except BaseException as error:
            self.finish(error)
            raise

    def watch(self, response: Any, tee: "type[_Tee]") -> Any:
        with _harmless():
            if not response.is_success:
                self.finish(ConnectionError())
            elif response.is_closed:
                self.chunks.append(response.content)
                self.finish(is_whole=True)
            else:
                self._headers, response.stream = response.headers, tee(response.stream, self)
        return response

    def finish(self, error: BaseException | None = None, *, is_whole: bool = False) -> None:
        with _harmless():
            for request in self._taken():
                content = _decoded(self._library, self._headers, b"".join(self.chunks))
                self.chunks.clear()
                _conclude(request, content, error, is_whole)

    def _taken(self) -> list[OpenRequest]:
        taken, self._open = self._open, []
        return taken


class _Tee:
    """A response's stream, passed on chunk for chunk."""

    def __init__(self, stream: Any, call: _WatchedCall) -> None:
        self._stream, self._call = stream, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_stream"), name)

    def __iter__(self) -> Iterator[bytes]:
        with self._reading():
            for chunk in self._stream:
                self._call.chunks.append(chunk)
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._reading():
            async for chunk in self._stream:
                self._call.chunks.append(chunk)
                yield chunk

    def close(self) -> None:
        self._call.finish()
        self._stream.close()

    async def aclose(self) -> None:
        self._call.finish()
        await self._stream.aclose()

    def __del__(self) -> None:
        self._call.finish()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._call.finish(error)
            raise
        self._call.finish(is_whole=True)


def _conclude(request: OpenRequest, content: bytes, error: BaseException | None, is_whole: bool) -> None:
    events = wire.events_in(content)
    replies = answers_in(events)
    if not replies and wire.tells_of_failure(events):
        request.end(ConnectionError())
    elif not (replies or is_whole or wire.has_ended(content)):
        request.end(error)
    elif not request.answer(replies):
        warn_without_raising(
            'A reply gave no usage. For an OpenAI chat stream, pass stream_options={"include_usage": True}'
        )


def _decoded(library: ModuleType, headers: Any, content: bytes) -> bytes:
    """As far as it goes: an SDK closes a stream at its last event, before the end of the compressed data."""
    if not (encoding := headers.get("content-encoding")):
        return content
    replay = library.Response(200, headers={"content-encoding": encoding}, content=iter([content]))
    pieces: list[bytes] = []
    with suppress(library.DecodingError):
        pieces.extend(replay.iter_bytes())
    return b"".join(pieces)


@contextmanager
def _harmless() -> Iterator[None]:
    """Nothing of ours reaches the agent as an exception."""
    try:
        yield
    except Exception as error:
        warn_without_raising(f"A model call was not recorded whole: {type(error).__name__}")
