"""A refusal as a JSON-RPC error, and back."""

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json

_INVALID_PARAMS, _REQUEST_FAILED = -32602, -32803
CANCELLED = {"code": -32800, "message": "The request was cancelled"}


def as_rpc_error(error: SidecarError) -> Json:
    if error.kind == "invalidParams":
        return {"code": _INVALID_PARAMS, "message": str(error)}
    return {"code": _REQUEST_FAILED, "message": str(error), "data": {"kind": error.kind, **error.details}}


def from_rpc_error(error: Json) -> SidecarError:
    details = dict(error.get("data", {}))
    return SidecarError(details.pop("kind", "invalidParams"), error["message"], **details)
