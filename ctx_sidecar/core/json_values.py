"""Reading JSON that nobody promised us: a value of the wrong type reads as absent."""

import math
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

Json = dict[str, Any]

_NUMBERS = (int, float)  # `int | float` would be made anew at each call
_LAST_INSTANT = 253_402_300_799  # the end of the year 9999, past which datetime fails


def decode_json(data: bytes) -> Any:
    """Parse JSON as JavaScript writes it. Lone surrogates become U+FFFD, and NaN becomes null.

    Raises ValueError, whose message never quotes the input.
    """
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            import json

            value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
            return json.loads(without_surrogates(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def encode_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        import json

        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def without_surrogates(text: str) -> str:
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def compact_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dicts(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str | None:
    """A string that is not empty, or None."""
    return value if isinstance(value, str) and value else None


def as_count(value: object) -> int:
    """A whole number of tokens, or 0."""
    if isinstance(value, bool) or not isinstance(value, _NUMBERS) or not 0 <= value < 2**53:
        return 0
    return int(value)


def as_amount(value: object) -> float | None:
    """A positive finite number, or None. Kernels write a cost of 0 when they know no price."""
    if isinstance(value, bool) or not isinstance(value, _NUMBERS) or not 0 < value < math.inf:
        return None
    return float(min(value, 2**53))


def as_time(value: object) -> float:
    """Epoch seconds from an ISO 8601 string or from epoch milliseconds, or 0. No zone means UTC."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return 0.0
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    else:
        seconds = as_count(value) / 1000
    return seconds if 0 < seconds < _LAST_INSTANT else 0.0


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
