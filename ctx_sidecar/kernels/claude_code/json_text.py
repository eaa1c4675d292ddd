"""Changing one value in a JSON document, while every other character stays as its author wrote it.

The text must be valid JSON. A path is a sequence of keys and list indexes.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

JsonPath = Sequence[str | int]

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int  # of its key, where it has one
    value_start: int
    end: int


def with_value(text: str, path: JsonPath, value: object) -> str:
    """Replace the value at `path`, or add it at the end of its container."""
    opening, members, closing = _container(text, path[:-1])
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = _indent_unit(text)
    outer = _indent_at(text, opening)
    inner = _indent_at(text, members[-1].start) if members else outer + (unit or "")
    is_inline = unit is None or (bool(members) and "\n" not in text[opening : members[0].start])
    written = json.dumps(value, ensure_ascii=False, indent=None if is_inline else unit)
    written = written.replace("\n", newline + inner)
    if existing := _named(members, path[-1]):
        return text[: existing.value_start] + written + text[existing.end :]
    if isinstance(path[-1], str):
        written = f"{json.dumps(path[-1], ensure_ascii=False)}: {written}"
    if members:
        separator = ", " if is_inline else f",{newline}{inner}"
        return text[: members[-1].end] + separator + written + text[members[-1].end :]
    inside = written if is_inline else f"{newline}{inner}{written}{newline}{outer}"
    return text[: opening + 1] + inside + text[closing:]


def without(text: str, path: JsonPath) -> str:
    """Remove the value at `path`, with the separator that `with_value` would have put before it."""
    opening, members, closing = _container(text, path[:-1])
    member = _named(members, path[-1])
    if member is None:
        return text
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    place = members.index(member)
    if place:
        start, end = members[place - 1].end, member.end
    else:
        start, end = member.start, members[1].start
    return text[:start] + text[end:]


def _container(text: str, path: JsonPath) -> tuple[int, list[_Member], int]:
    """Where the object or list at `path` opens, what it holds, and where it closes."""
    opening = _skip_space(text, 0)
    if path:
        member = _named(_container(text, path[:-1])[1], path[-1])
        if member is None:
            raise KeyError(path[-1])
        opening = member.value_start
    members: list[_Member] = []
    position = _skip_space(text, opening + 1)
    while text[position] not in "}]":
        start = position
        key: str | int = len(members)
        if text[opening] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip_space(text, _skip_space(text, position) + 1)
        end = _DECODER.raw_decode(text, position)[1]
        members.append(_Member(key, start, position, end))
        position = _skip_space(text, end)
        if text[position] == ",":
            position = _skip_space(text, position + 1)
    return opening, members, position


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of two equal keys the last counts, as it does for the kernel."""
    return next((member for member in reversed(members) if member.key == key), None)


def _indent_unit(text: str) -> str | None:
    """None for a document that is written on one line."""
    if indented := re.search(r"\n([ \t]+)\S", text):
        return indented[1]
    return None if '"' in text else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _skip_space(text: str, position: int) -> int:
    found = _SPACE.match(text, position)
    return found.end() if found else position
