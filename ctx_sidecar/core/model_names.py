"""Telling whether two names mean one model."""

import re

_WINDOW_SUFFIX = re.compile(r"\[\w+\]$")
_RELEASE_DATE = re.compile(r"[-@](\d{8}|\d{4}-\d{2}-\d{2})")
# Clouds add a region, the maker and a revision: `eu.anthropic.claude-x-v1:0`, `claude-x-v2@20250101`.
_HOSTED_CLAUDE = re.compile(r"(?:[a-z-]+\.){0,2}(claude-.+)")
_CLOUD_REVISION = re.compile(r"-v\d+(?::\w+)*(?=@|$)|@(?:latest|default)$")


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


def is_claude(model: str | None) -> bool:
    """Whether the name itself says so, which a gateway's alias or an opaque ARN does not."""
    return _bare(model or "").startswith("claude-")


def _bare(model: str) -> str:
    name = _WINDOW_SUFFIX.sub("", model).rpartition("/")[2].casefold()
    if claude := _HOSTED_CLAUDE.fullmatch(name):
        return _CLOUD_REVISION.sub("", claude[1]).replace("@", "-").replace(".", "-")
    return name


UNKNOWN_MODEL = "unknown"
