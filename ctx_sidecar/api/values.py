"""Python objects as the JSON that an SDK would send for them. No SDK is imported, and nothing is consumed."""

import base64
import inspect
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, get_origin, get_type_hints

import msgspec

from ctx_sidecar.core.json_values import Json, without_surrogates
from ctx_sidecar.journal.allow_list import UNREADABLE

_DEEPEST = 150  # within the journal's limit on nesting
_LARGEST_INTEGER = 2**63


def plain(value: object, holders: tuple[int, ...] = ()) -> Any:
    """The value as JSON. Each part that has no such form becomes UNREADABLE.

    `holders` are the ids of the objects that it lies within.
    """
    if len(holders) >= _DEEPEST or id(value) in holders:
        return UNREADABLE
    try:
        return _plain(value, (*holders, id(value)))
    except Exception:  # other people's objects may raise anything
        return UNREADABLE


def is_unset(value: object) -> bool:
    """Whether this is an SDK's stand-in for an argument that was not given."""
    return type(value).__name__ in ("NotGiven", "Omit")


def is_type(value: object) -> bool:
    """A class, or a form such as `list[Recipe]`."""
    return isinstance(value, type) or get_origin(value) is not None


def attribute(holder: object, *names: str) -> Any:
    """The first of these keys or attributes that has a value, or None."""
    for name in names:
        try:
            value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
        except Exception:  # a property may raise while its object is not ready
            continue
        if value is not None:
            return value
    return None


def _plain(value: Any, holders: tuple[int, ...]) -> Any:
    if isinstance(value, Enum):
        return plain(value.value, holders)
    if isinstance(value, str):
        return str.__str__(value) if value.isascii() else without_surrogates(str.__str__(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) and abs(value) < _LARGEST_INTEGER else float(value)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(inner, holders) for key, inner in value.items() if not is_unset(inner)}
    if isinstance(value, list | tuple):
        return [plain(inner, holders) for inner in value]
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if is_type(value):
        return plain(_schema(value), holders)
    if hasattr(value, "model_dump"):
        # Not as JSON, for which the functions and classes in Gemini's config would be lost.
        return plain(value.model_dump(by_alias=True, exclude_none=True), holders)
    if inspect.isroutine(value):
        return plain(_declaration(value), holders)
    # Only what becomes one value, such as a date: an unknown object's fields may hold a credential.
    single = msgspec.to_builtins(value)
    return single if isinstance(single, str) else UNREADABLE


def _schema(annotation: Any) -> Json:
    if hasattr(annotation, "model_json_schema"):
        return dict(annotation.model_json_schema())
    if pydantic := sys.modules.get("pydantic"):  # then the SDK uses it too
        return dict(pydantic.TypeAdapter(annotation).json_schema())
    return msgspec.json.schema(annotation)


def _declaration(function: Callable[..., object]) -> Json:
    """A function that is given as a tool."""
    hints = get_type_hints(function)
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return {
        "name": function.__name__,
        "description": inspect.getdoc(function) or "",
        "parameters": {
            "type": "object",
            "properties": {each.name: _schema(hints.get(each.name, str)) for each in parameters},
            "required": [each.name for each in parameters if each.default is each.empty],
        },
    }
