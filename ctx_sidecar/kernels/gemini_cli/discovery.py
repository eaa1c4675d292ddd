"""Where sessions lie: `.gemini/tmp/<project>/chats/`, and a subagent's in its parent's subfolder.

A project's folder is named by a slug, and holds the project's path. Older versions used the path's hash.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_dict, as_text
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, files_in, is_within, spellings, subfolders
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.base import Environment, Location, read_object
from ctx_sidecar.kernels.gemini_cli.formats import open_log

_CHATS = "chats"
_SUFFIXES = (".json", ".jsonl")
_SESSION_NAME = re.compile(r"session-.*-([0-9a-f]{8})\.jsonl?")
_LONGEST_PATH = 1 << 15


def watched_folders(environment: Environment, workspace: str | None) -> list[Path]:
    folders = _roots(environment)
    for project, _ in _projects(environment, workspace):
        folders += [project / _CHATS, *subfolders(project / _CHATS)]
    # A new project's folder appears before the file that says whose it is.
    unclaimed = (project for root in _roots(environment) for project in subfolders(root))
    return folders + [project for project in unclaimed if not os.path.exists(project / _CHATS)]


def sessions(environment: Environment, workspace: str | None) -> Iterator[Location]:
    """One file for each session, although a move to a slug or to JSON Lines leaves copies behind."""
    namesakes: dict[str, list[Location]] = {}
    for project, cwd in _projects(environment, workspace):
        for folder in (project / _CHATS, *subfolders(project / _CHATS)):
            for path, modified in files_in(folder, _SUFFIXES):
                namesakes.setdefault(short_id(path) or path.removesuffix("l"), []).append(
                    Location(path, modified, cwd=cwd)
                )
    for group in namesakes.values():
        yield from group if len(group) == 1 else _latest_of_each_session(group)


def short_id(path: str) -> str | None:
    """The start of the session's id, which its file's name ends with."""
    found = _SESSION_NAME.fullmatch(os.path.basename(path))
    return found[1] if found else None


def live_file(path: Path) -> Path:
    """Resuming a `.json` session copies it to a `.jsonl` file, and goes on there."""
    return Path(f"{path}l") if path.suffix == ".json" and os.path.isfile(f"{path}l") else path


def parent_id_of(path: Path) -> str | None:
    return path.parent.name if path.parent.parent.name == _CHATS else None


def cwd_of(path: Path) -> str | None:
    chats = next((folder for folder in path.parents[:2] if folder.name == _CHATS), None)
    if chats is None:
        return None
    project = chats.parent
    return _claimed_by(project) or _registered(project.parent).get(project.name)


def _roots(environment: Environment) -> list[Path]:
    home = environment.folder("GEMINI_CLI_HOME") or environment.home
    sandboxed = home / ".cache" / ".gemini" / "tmp"  # where it writes from inside macOS's sandbox
    return [home / ".gemini" / "tmp", *([sandboxed] if os.path.isdir(sandboxed) else [])]


def _projects(environment: Environment, workspace: str | None) -> Iterator[tuple[Path, str | None]]:
    """The folders of the projects in or below the workspace, each with its project's path."""
    outer = comparable(workspace) if workspace else None
    hashed = {_hash(folder): folder for folder in spellings(workspace)} if workspace else {}
    for root in _roots(environment):
        known = _registered(root) | hashed
        for project in subfolders(root):
            cwd = _claimed_by(project) or known.get(project.name)
            if outer is None or (cwd and is_within(comparable(cwd), outer)):
                yield project, cwd


def _claimed_by(project: Path) -> str | None:
    with suppress(SidecarError), open_regular(project / ".project_root") as file:
        return file.read(_LONGEST_PATH).decode("utf-8-sig", "replace").strip() or None
    return None


def _registered(root: Path) -> dict[str, str]:
    """The projects that Gemini CLI lists, under both names that their folders may have."""
    slugs = as_dict(read_object(root.parent / "projects.json").get("projects"))
    return {name: cwd for cwd, slug in slugs.items() for name in (as_text(slug), _hash(cwd))}


def _hash(cwd: str) -> str:
    return sha256(cwd.encode(errors="replace")).hexdigest()


def _latest_of_each_session(namesakes: list[Location]) -> list[Location]:
    oldest_first = sorted(namesakes, key=lambda location: (location.modified, location.path))
    copies = {Path(location.path).stem: location for location in oldest_first}
    if len(copies) == 1:
        return [oldest_first[-1]]
    distinct = (location for location in oldest_first if location in copies.values())
    return list({_session_id(location.path): location for location in distinct}.values())


def _session_id(path: str) -> str:
    with suppress(SidecarError):
        if opened := open_log(Path(path), Problems()):
            file, header = opened
            file.close()
            return as_text(header["sessionId"])
    return path
