"""Takes out of a report what its owner may not want to pass on.

Labels are cleaned before anything is worded, so no sentence that names a part can quote it.
"""

import re
from typing import TypeVar

from msgspec import convert, to_builtins
from msgspec.structs import replace

from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.labels import relative, short_path

T = TypeVar("T")

_OUTSIDE = re.compile(r"[\\/~…]|\.\.[\\/]|[A-Za-z]:[\\/]|\w+://")
_PROGRAM = re.compile(r"[A-Za-z][\w.+-]{0,30}(?=\s|$)")
# One name after a slash is left alone: it is more often a kernel's command than a file in the root.
_FOLDERS = re.compile(r"(?<![\w.~…/\\-])(?:[A-Za-z]:[\\/]+(?:[^\s\\/]+[\\/]+)*|[\\/]+(?:[^\s\\/]+[\\/]+)+)")


def withheld(request: CountedRequest) -> CountedRequest:
    """The same parts, named by their tool and at most a file or a program."""
    parts = [
        replace(part, label=_label(block, request.workspace), group=_name(part.group, request.workspace))
        for part, block in request.pieces
    ]
    return replace(request, parts=parts)


def without_folders(value: T) -> T:
    """For what does not come from a label, such as a model that is named by its file."""
    return convert(_cleaned(to_builtins(value)), type(value))


def _label(block: Block, workspace: str | None) -> str:
    subject = block.subject
    if subject is None:
        return _name(block.label, workspace)
    if block.kind == "file":
        return _name(subject.text, workspace)
    about = ""
    if subject.kind == "file":
        about = _name(subject.text, workspace)
    elif subject.kind == "command" and (program := _PROGRAM.match(subject.text)):
        about = program[0]
    return f"{block.tool or _name(block.group, workspace)} {about}".strip()


def _name(name: str, workspace: str | None) -> str:
    """Of a path outside the project only the file's name stays: even one under `~` can spell out another."""
    if _OUTSIDE.match(relative(name, workspace)):
        return "…/" + re.split(r"[\\/]", name.rstrip("\\/"))[-1]
    return short_path(name, workspace)


def _cleaned(value: object) -> object:
    if isinstance(value, dict):
        return {key: None if key == "path" else _cleaned(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_cleaned, value))
    return _FOLDERS.sub("…/", value) if isinstance(value, str) else value
