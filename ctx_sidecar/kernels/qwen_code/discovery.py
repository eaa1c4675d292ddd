"""Where Qwen Code keeps its sessions: in a folder that is named after the project's path."""

import re
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.files.folders import files_in, newest, subfolders
from ctx_sidecar.kernels.base import Environment, Location
from ctx_sidecar.kernels.project_folders import ProjectFolders

_CHATS, _SUBAGENTS = "chats", "subagents"


def _is_named_after(chats: Path, cwd: str) -> bool:
    return chats.parent.name.lower() == re.sub("[^a-z0-9]", "-", cwd.lower())


_PROJECTS = ProjectFolders(_is_named_after)


def sessions(environment: Environment, workspace: str | None) -> Iterator[Location]:
    for chats in _chat_folders(environment, workspace):
        for folder in (chats, *subfolders(chats.with_name(_SUBAGENTS))):
            yield from (Location(path, modified) for path, modified in files_in(folder, ".jsonl"))


def watched_folders(environment: Environment, workspace: str | None) -> list[Path]:
    chats = _chat_folders(environment, workspace)
    families = [folder.with_name(_SUBAGENTS) for folder in chats]
    return [_root(environment), *chats, *families, *newest(families)]


def _chat_folders(environment: Environment, workspace: str | None) -> list[Path]:
    return _PROJECTS.of_workspace([project / _CHATS for project in subfolders(_root(environment))], workspace)


def _root(environment: Environment) -> Path:
    chosen = environment.folder("QWEN_RUNTIME_DIR") or environment.folder("QWEN_HOME")
    return (chosen or environment.home / ".qwen") / "projects"
