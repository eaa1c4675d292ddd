"""What the user can set. docs/settings.md describes each key."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from ctx_sidecar.protocol.base import Positive

Percent = Annotated[float, Meta(gt=0, le=100)]
Dollars = Annotated[float, Meta(ge=0)]

_Value = TypeVar("_Value")


class Price(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None  # by default the input price
    cache_write: Dollars | None = None
    cache_write_hour: Dollars | None = None  # by default twice the input price, as Anthropic has it


class Settings(Struct, frozen=True, rename="camel"):
    warning_percent: Percent = 75
    critical_percent: Percent = 90
    progress: bool = False
    locale: Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}([-_.@][A-Za-z0-9]+)*$")] | None = None
    catalogues: Annotated[str, Meta(pattern=r"^[^\x00]+$")] | None = None
    command_line_advice: bool = True
    windows: dict[str, Positive] = {}
    prices: dict[str, Price] = {}
    tokenizers: dict[str, str] = {}
    claude_config_folders: tuple[Annotated[str, Meta(pattern=r"^[^\x00]+$")], ...] = ()
    retention_days: Positive = 30
    retention_megabytes: Positive = 1024


def for_model(table: Mapping[str, _Value], model: str) -> _Value | None:
    """The entry under the model's own name, else under the longest pattern that matches it."""
    if model in table:
        return table[model]
    patterns = [pattern for pattern in table if fnmatchcase(model, pattern)]
    return table[max(patterns, key=len)] if patterns else None
