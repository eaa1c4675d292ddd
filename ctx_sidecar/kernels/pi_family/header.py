"""The first lines of a session file: which session it holds, and which kernel wrote it."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import Ancestor, SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile

_ROWS_TO_HEADER = 4
_OPENING_ROWS = 6
_MOST_ANCESTORS = 16  # each is opened for every query
# pi writes a rename as an entry. One that lies further from both ends than this is not worth the search.
_TITLE_BYTES = 32 << 10


class FileHeader(NamedTuple):
    info: SessionInfo
    format_version: int
    end: int  # where the entries begin
    stores_prompt: bool  # pi has done so since 1.0; oh-my-pi does for subagents only
    copied_from: str | None  # the path or id of the session whose entries it starts with


def read_header(file: JsonlFile, kernel: str) -> FileHeader | None:
    rows = file.opening()
    slot = None  # oh-my-pi's row for the title, which stands before the header
    for row in islice(rows, _ROWS_TO_HEADER):
        header = row.data
        if header.get("type") == "session":
            break
        slot = header if header.get("type") == "title" else slot
    else:
        return None
    if not (session_id := as_name(header.get("id"))):
        return None
    opening = [later.data for later in islice(rows, _OPENING_ROWS)]
    if (_dialect(file.path, slot, opening) or kernel) != kernel:
        return None
    is_subagent = any(data.get("type") == "session_init" for data in opening)
    info = SessionInfo(
        kernel,
        session_id,
        str(file.path),
        cwd=as_name(header.get("cwd")),
        parent_id=_parent_id(file.path, header, is_subagent),
        title=as_name((slot or header).get("title")) or (_pi_title(file) if kernel == "pi" else None),
        started_at=as_time(header.get("timestamp")),
    )
    has_system = any(as_dict(data.get("message")).get("role") == "system" for data in opening)
    # A copy keeps its time. A session that merely follows on from another names it too.
    has_copies = any(0 < as_time(data.get("timestamp")) < info.started_at for data in opening)
    copied_from = as_name(header.get("parentSession")) or as_name(header.get("branchedFrom"))
    version = as_count(header.get("version")) or 1
    return FileHeader(info, version, row.end, is_subagent or has_system, copied_from if has_copies else None)


def ancestors_of(header: FileHeader) -> list[Ancestor]:
    """Nearest first. A file that is gone still gives its id, but ends the line."""
    found: list[Ancestor] = []
    heir: FileHeader | None = header
    while heir and heir.copied_from and len(found) < _MOST_ANCESTORS:
        name = _stem(heir.copied_from)
        parent = _header_in(Path(heir.copied_from), heir.info.kernel) if name != heir.copied_from else None
        parent_id = parent.info.id if parent else name.partition("Z_")[2] or name
        if parent_id in (header.info.id, *(each.id for each in found)):
            break
        found.append(Ancestor(parent_id, heir.info.started_at))
        heir = parent
    return found


def _header_in(path: Path, kernel: str) -> FileHeader | None:
    with suppress(SidecarError, OSError, ValueError), JsonlFile(path, Problems()) as file:
        return read_header(file, kernel)
    return None


def _stem(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].removesuffix(".jsonl")


def _dialect(path: Path, slot: Json | None, opening: list[Json]) -> str | None:
    """The kernel that wrote the file, or None if nothing shows it. Both write format version 3."""
    changes = [data for data in opening if data.get("type") == "model_change"]
    has_omps_change = any("model" in change and "modelId" not in change for change in changes)
    if slot is not None or has_omps_change or ".omp" in path.parts:
        return "omp"
    return "pi" if changes or ".pi" in path.parts else None


def _parent_id(path: Path, header: Json, is_subagent: bool) -> str | None:
    """A subagent's file lies in a folder named after its parent's. A fork is no subagent."""
    parent_name = _stem(as_text(header.get("parentSession")))
    if is_subagent or parent_name == path.parent.name or Path(f"{path.parent}.jsonl").is_file():
        name = parent_name or path.parent.name
        return name.partition("Z_")[2] or name
    return None


def _pi_title(file: JsonlFile) -> str | None:
    for end in (file.size, min(file.size, _TITLE_BYTES)):
        for row in file.backward(end, end - _TITLE_BYTES, b'"session_info"'):
            if row.data.get("type") == "session_info":
                return as_name(row.data.get("name"))
    return None
