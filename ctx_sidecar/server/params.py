"""Checking a request's params against its struct."""

from typing import TypeVar

import msgspec

from ctx_sidecar.core.errors import SidecarError

_Params = TypeVar("_Params")
_OBJECT_FIELDS = ("session", "expect")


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
