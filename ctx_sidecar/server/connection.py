"""The connection to the editor. We answer our own methods, and leave LSP's to pygls.

Left alone, pygls turns the params of custom methods into named tuples, renaming keys such as `class`; takes
any nested object with a `jsonrpc` key for a message; and never answers a request that it cannot decode.
"""

import asyncio
import re
from collections.abc import Callable, Generator
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.protocol import LanguageServerProtocol, lsp_method

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_text, decode_json
from ctx_sidecar.server.framing import Oversized, framed
from ctx_sidecar.server.rpc import CANCELLED, as_rpc_error

_OPENING_ID = re.compile(
    rb'\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d{1,15}|"[\w.-]*")'
)
_ENVELOPE = ("jsonrpc", "id", "method", "params", "result", "error")
_INITIALIZE_FIELDS = ("processId", "rootUri", "rootPath", "workspaceFolders", "initializationOptions")

RequestKey = int | str | None  # a request's id; None for a notification, or where it cannot be read


class SidecarProtocol(LanguageServerProtocol):
    experimental: Json | None = None
    is_shut_down = False
    _is_initialized = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Each takes the params as they were sent, and returns the result or a coroutine for it.
        self.own_methods: dict[str, Callable[[object], object]] = {}
        self._running: dict[asyncio.Task[object], RequestKey] = {}

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        self._is_initialized = True
        result.capabilities.experimental = self.experimental
        # pygls would ask for whole buffers as they are opened, even with no sync.
        result.capabilities.text_document_sync = types.TextDocumentSyncOptions(
            False, types.TextDocumentSyncKind.None_
        )
        return result

    def receive(self, body: bytes | Oversized) -> None:
        if isinstance(body, Oversized):
            message = f"A message of {body.length:,} bytes is over the limit of {limits.FRAME_BYTES:,}"
            self.send(id=_id_in(body.opening), error=as_rpc_error(SidecarError("limitExceeded", message)))
            return
        try:
            data = decode_json(body)
        except ValueError as error:
            self._refuse(
                _id_in(body), JsonRpcException(f"Not valid JSON: {error}", types.ErrorCodes.ParseError)
            )
            return
        if isinstance(data, dict) and isinstance(data.get("id", 0), int | str):
            self._dispatch({key: data[key] for key in _ENVELOPE if key in data} | {"jsonrpc": self.VERSION})
        elif not (isinstance(data, dict) and "error" in data):
            self._refuse(None, JsonRpcException("Not a JSON-RPC message", types.ErrorCodes.InvalidRequest))

    def send(self, **message: object) -> None:
        assert self.writer
        self.writer.write(framed(**message))

    def _dispatch(self, data: Json) -> None:
        method, is_request = data.get("method"), "id" in data and not data.keys() & {"result", "error"}
        try:
            if isinstance(method, str):
                self._check_order(method)
            elif is_request:
                raise JsonRpcException("A request needs a method", types.ErrorCodes.InvalidRequest)
            if isinstance(method, str) and method in self.own_methods:
                self._answer(data.get("id"), self.own_methods[method], data.get("params"))
            else:
                self.handle_message(self._structured(data))
                self._end_running(method, as_dict(data.get("params")))
        except JsonRpcException as error:
            if is_request:
                self._refuse(data["id"], error)

    def _check_order(self, method: str) -> None:
        if self.is_shut_down and method != types.EXIT:
            raise JsonRpcException("The server is shutting down", types.ErrorCodes.InvalidRequest)
        if self._is_initialized and method == types.INITIALIZE:
            raise JsonRpcException("The server is initialized already", types.ErrorCodes.InvalidRequest)
        if not self._is_initialized and method not in (types.INITIALIZE, types.EXIT):
            raise JsonRpcException("Send `initialize` first", types.ErrorCodes.ServerNotInitialized)

    def _answer(self, request_id: RequestKey, handler: Callable[[object], object], params: object) -> None:
        try:
            result = handler(params)
        except Exception as fault:
            self._reply(request_id, error=as_rpc_error(fault))
            return
        if asyncio.iscoroutine(result):
            task = asyncio.ensure_future(result)
            self._running[task] = request_id
            task.add_done_callback(self._answer_when_done)
        else:
            self._reply(request_id, result=result)

    def _answer_when_done(self, task: asyncio.Task[object]) -> None:
        request_id = self._running.pop(task)
        if task.cancelled():
            self._reply(request_id, error=CANCELLED)
        else:
            self._answer(request_id, lambda _: task.result(), None)

    def _end_running(self, method: object, params: Json) -> None:
        """Cancels what `$/cancelRequest` names, or at `shutdown` all."""
        self.is_shut_down |= method == types.SHUTDOWN
        for task, request_id in self._running.items():
            if self.is_shut_down or (method == types.CANCEL_REQUEST and params.get("id") == request_id):
                task.cancel()

    def _structured(self, data: Json) -> Any:
        method = data.get("method")
        if method == types.INITIALIZE:
            data["params"] = _used_in_initialize(as_dict(data.get("params")))
        if isinstance(method, str) and method not in types.METHOD_TO_TYPES:
            raise JsonRpcMethodNotFound.of(method)
        if data.get("params") in (None, {}, []) and method in (types.SHUTDOWN, types.EXIT):
            data.pop("params", None)
        return self.structure_message(data)

    def _reply(self, request_id: RequestKey, **outcome: object) -> None:
        if request_id is not None:
            self.send(id=request_id, **outcome)

    def _refuse(self, request_id: RequestKey, error: JsonRpcException) -> None:
        self.send(id=request_id, error={"code": int(error.code), "message": error.message})


def _used_in_initialize(params: Json) -> Json:
    """pygls refuses an enum value that it does not know, wherever it stands. LSP says to tolerate them."""
    window = as_dict(as_dict(params.get("capabilities")).get("window"))
    # Helix opens a document when asked to, but does not declare that it can.
    is_helix = as_dict(params.get("clientInfo")).get("name") == "helix"
    capabilities = {
        "workDoneProgress": window.get("workDoneProgress") is True,
        "showDocument": {"support": is_helix or as_dict(window.get("showDocument")).get("support") is True},
    }
    return {name: params[name] for name in _INITIALIZE_FIELDS if name in params} | {
        "capabilities": {"window": capabilities},
        "locale": as_text(params.get("locale")),
    }


def _id_in(opening: bytes) -> RequestKey:
    """The id of a request that cannot be decoded, so that its sender need not wait for ever."""
    found = _OPENING_ID.match(opening)
    if found is None:
        return None
    spelling = found[1].decode()
    return int(spelling) if spelling.isdigit() else spelling.strip('"')
