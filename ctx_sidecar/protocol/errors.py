"""The `data` of a failure. The server fills it from a `SidecarError`'s kind and details."""

from msgspec import UNSET, UnsetType

from ctx_sidecar.protocol.base import ErrorKind, Expect, SessionRef, Wire


class ErrorData(Wire, frozen=True):
    kind: ErrorKind  # never "invalidParams", which has a code of its own and no data
    expected: Expect | UnsetType = UNSET  # with "identityMismatch"
    actual: dict[str, str | None] | UnsetType | None = UNSET  # with it too: fields of the `Identity` found
    sessions: list[SessionRef] | UnsetType = UNSET  # with "ambiguousSession": the candidates
