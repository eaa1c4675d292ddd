"""pygls's protocol, made to answer every request and to leave our params as they were sent.

Left alone, pygls turns the params of custom methods into named tuples, renaming keys such as `class`; takes
any nested object with a `jsonrpc` key for a message; and never answers a request that it cannot decode.
"""

import re
from collections.abc import Generator
from typing import Any

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol, lsp_method

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, decode_json, encode_json
from ctx_sidecar.server.framing import Oversized, frame

_OPENING_ID = re.compile(
    rb'\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d{1,15}|"[\w.-]*")'
)
_ENVELOPE = ("jsonrpc", "id", "method", "params", "result", "error")
_INITIALIZE_FIELDS = ("processId", "rootUri", "rootPath", "workspaceFolders", "initializationOptions")


class SidecarProtocol(LanguageServerProtocol):
    experimental: Json | None = None
    _is_initialized = False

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
            self._refuse(_id_in(body.opening), as_rpc_error(SidecarError("limitExceeded", message)))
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

    def push(self, method: str, params: object) -> None:
        self._write({"jsonrpc": self.VERSION, "method": method, "params": params})

    def _dispatch(self, data: Json) -> None:
        method, is_request = data.get("method"), "id" in data and not data.keys() & {"result", "error"}
        try:
            if is_request and (self._shutdown or not isinstance(method, str)):
                cause = "The server is shutting down" if self._shutdown else "A request needs a method"
                raise JsonRpcException(cause, types.ErrorCodes.InvalidRequest)
            if isinstance(method, str):
                self._check_order(method)
            self.handle_message(self._structured(data))
        except JsonRpcException as error:
            if is_request:
                self._refuse(data["id"], error)

    def _check_order(self, method: str) -> None:
        if self._is_initialized and method == types.INITIALIZE:
            raise JsonRpcException("The server is initialized already", types.ErrorCodes.InvalidRequest)
        if not self._is_initialized and method not in (types.INITIALIZE, types.EXIT):
            raise JsonRpcException("Send `initialize` first", types.ErrorCodes.ServerNotInitialized)

    def _structured(self, data: Json) -> Any:
        method = data.get("method")
        if method == types.INITIALIZE:
            data["params"] = _used_in_initialize(as_dict(data.get("params")))
        if not isinstance(method, str) or method in types.METHOD_TO_TYPES:
            if data.get("params") in (None, {}, []) and method in (types.SHUTDOWN, types.EXIT):
                data.pop("params", None)
            return self.structure_message(data)
        if "id" in data:
            return JsonRPCRequestMessage(data["id"], method, self.VERSION, data.get("params"))
        return JsonRPCNotification(method, self.VERSION, data.get("params"))

    def _send_response(
        self, msg_id: int | str, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if isinstance(result, msgspec.Raw | msgspec.Struct):
            self._write({"jsonrpc": self.VERSION, "id": msg_id, "result": result})
        else:
            super()._send_response(msg_id, result, error)

    def _refuse(self, request_id: int | str | None, error: JsonRpcException) -> None:
        details = {"code": int(error.code), "message": error.message} | (
            {"data": error.data} if error.data else {}
        )
        self._write({"jsonrpc": self.VERSION, "id": request_id, "error": details})

    def _write(self, message: Json) -> None:
        assert self.writer
        self.writer.write(frame(encode_json(message)))


def as_rpc_error(error: SidecarError) -> JsonRpcException:
    if error.kind == "invalidParams":
        return JsonRpcException(str(error), int(types.ErrorCodes.InvalidParams))
    return JsonRpcException(
        str(error), int(types.LSPErrorCodes.RequestFailed), {"kind": error.kind, **error.details}
    )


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
        "capabilities": {"window": capabilities}
    }


def _id_in(opening: bytes) -> int | str | None:
    """The id of a request that cannot be decoded, so that its sender need not wait for ever."""
    found = _OPENING_ID.match(opening)
    if found is None:
        return None
    return int(found[1]) if found[1].isdigit() else found[1].decode().strip('"')
