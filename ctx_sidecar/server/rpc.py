"""From JSON-RPC's params to our structs, and between its errors and our refusals."""

from typing import TypeVar

import msgspec

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.log import as_refusal

_INVALID_PARAMS, _REQUEST_FAILED = -32602, -32803
CANCELLED = {"code": -32800, "message": "The request was cancelled"}
_Params = TypeVar("_Params")
_OBJECT_FIELDS = ("session", "expect")


def as_rpc_error(fault: Exception) -> Json:
    error = as_refusal(fault)
    if error.kind == "invalidParams":
        return {"code": _INVALID_PARAMS, "message": str(error)}
    return {"code": _REQUEST_FAILED, "message": str(error), "data": {"kind": error.kind, **error.details}}


def from_rpc_error(error: Json) -> SidecarError:
    details = dict(error.get("data", {}))
    return SidecarError(details.pop("kind", "invalidParams"), error["message"], **details)


def parse(given: object, shape: type[_Params]) -> _Params:
    """Null stands for a value that was left out, and so does `[]`, which is how Lua sends `{}`."""
    if given is None or given == []:
        given = {}
    if isinstance(given, dict):
        given = {
            key: value
            for key, value in given.items()
            if value is not None and not (value == [] and key in _OBJECT_FIELDS)
        }
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise SidecarError("invalidParams", str(error)) from None
