"""Telling whether two names mean one model."""

import re

_WINDOW_SUFFIX = re.compile(r"\[\w+\]$")
_RELEASE_DATE = re.compile(r"[-@](\d{8}|\d{4}-\d{2}-\d{2})")


def same_model(one: str | None, other: str | None) -> bool:
    """A kernel may ask for `vendor/model[1m]` and be answered by `model-20250101`."""
    if one is None or other is None or one == other:
        return one == other
    shorter, longer = sorted((_bare(one), _bare(other)), key=len)
    return longer == shorter or (
        longer.startswith(shorter) and _RELEASE_DATE.fullmatch(longer, len(shorter)) is not None
    )


def other_provider(one: str | None, other: str | None) -> bool:
    """False unless both are known."""
    return bool(one and other and one.casefold() != other.casefold())


def _bare(model: str) -> str:
    return _WINDOW_SUFFIX.sub("", model).rpartition("/")[2].casefold()
