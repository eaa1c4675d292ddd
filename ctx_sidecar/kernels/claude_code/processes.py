"""The note that each running Claude Code keeps of its session, in `<config>/sessions/<pid>.json`."""

from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.kernels.base import read_object


class Process(NamedTuple):
    note: Path
    idle_since: float | None


def notes_folder(transcript: Path) -> Path | None:
    projects = transcript.parent.parent
    return projects.parent / "sessions" if projects.name == "projects" else None


def process_in(folder: Path, session_id: str) -> Process | None:
    """The session's process with the newest note. A process that was killed leaves its note behind."""
    for name, _ in sorted(files_in(folder, ".json"), key=lambda file: -file[1]):
        note = read_object(Path(name))
        if note.get("sessionId") == session_id:
            is_idle = note.get("status") == "idle"
            return Process(Path(name), as_time(note.get("statusUpdatedAt")) if is_idle else None)
    return None
