"""Sessions that change their folder, as one does that enters a worktree.

Its file moves to the storage of the new folder. Where it was, a file of the same name may be left, or made
again, that holds only metadata.
"""

import os
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_name
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import subfolders
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Location

_TAIL_BYTES = 64 << 10
_SEARCH_BYTES = 16 * limits.MIB
_MOST_METADATA_ROWS = 100


def moved_to(file: JsonlFile, first_cwd: str | None, last_cwd: str | None) -> str | None:
    """The folder that the session was last moved to, or None if it is where it began."""
    stored_under = outline(file.path.parent.name)
    has_moved = lies_in_a_project(file.path) and stored_under != outline(first_cwd or "")
    for row in file.backward(None, file.size - (_SEARCH_BYTES if has_moved else _TAIL_BYTES), b'"relocated"'):
        if row.data.get("type") == "relocated" and (cwd := as_name(row.data.get("relocatedCwd"))):
            return None if cwd == first_cwd else cwd
    is_out_of_reach = has_moved and file.size > _SEARCH_BYTES
    return last_cwd if is_out_of_reach and stored_under == outline(last_cwd or "") else None


def conversation_for(path: Path) -> Path | None:
    """If this file holds only metadata, its namesake in another project folder that holds the session."""
    if not (lies_in_a_project(path) and _is_stub(path)):
        return None
    namesakes = (folder / path.name for folder in sorted(subfolders(path.parent.parent)))
    return next((other for other in namesakes if os.path.isfile(other) and not _is_stub(other)), None)


def without_stubs(locations: list[Location]) -> list[Location]:
    """Leaves out each file of mere metadata whose session is in another of these files."""
    names = Counter(os.path.basename(each.path) for each in locations)
    namesakes = [each.path for each in locations if names[os.path.basename(each.path)] > 1]
    stubs = {path for path in namesakes if _is_stub(Path(path))}
    held = {os.path.basename(path) for path in namesakes if path not in stubs}
    return [each for each in locations if not (each.path in stubs and os.path.basename(each.path) in held)]


def lies_in_a_project(path: Path) -> bool:
    return path.parent.parent.name == "projects"


def outline(name: str) -> str:
    """All but ASCII letters and digits become dashes. How many a character gives is not relied on."""
    return re.sub("[^A-Za-z0-9]+", "-", name).lower()


def _is_stub(path: Path) -> bool:
    """False in doubt: a file that is damaged, or cannot be read, may hold a conversation."""
    problems = Problems()
    with suppress(SidecarError, OSError), JsonlFile(path, problems) as file:
        if file.size > _TAIL_BYTES:
            return False
        rows = list(islice(file.forward(), _MOST_METADATA_ROWS))
        is_all = file.size - (rows[-1].end if rows else 0) <= 1
        return (
            is_all and not list(problems) and not any({"uuid", "message"} & row.data.keys() for row in rows)
        )
    return False
