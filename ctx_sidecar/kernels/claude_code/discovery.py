"""Where Claude Code keeps its sessions: `<config>/projects/<name made from the cwd>/<id>.jsonl`."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ctx_sidecar.files.folders import children, comparable, files_in, spellings, subfolders
from ctx_sidecar.kernels.base import Environment, Location
from ctx_sidecar.kernels.project_folders import ProjectFolders

# A longer name is cut here and given a hash.
_LONGEST_NAME = 200
_MADE_FROM_A_PATH = re.compile("-|[A-Za-z]--")
# Workflows keep their agents in `subagents/workflows/<id>/`.
_SUBAGENT_DEPTH = 2
_PROJECTS = ProjectFolders(lambda folder, cwd: _may_come_from(folder.name, _outlines([cwd])))


def config_folder(environment: Environment) -> Path:
    return environment.folder("CLAUDE_CONFIG_DIR") or environment.home / ".claude"


def projects_folder(environment: Environment) -> Path:
    return config_folder(environment) / "projects"


def project_folders(environment: Environment, workspace: str | None) -> list[Path]:
    """The folders that may hold sessions of the workspace, or of a folder below it."""
    folders = subfolders(projects_folder(environment))
    if workspace is None:
        return folders
    outlines, here = _outlines(spellings(workspace)), comparable(workspace)
    return [f for f in folders if _may_come_from(f.name, outlines) or not _PROJECTS.is_anothers(f, here)]


def transcripts(environment: Environment, workspace: str | None) -> Iterator[Location]:
    for folder in project_folders(environment, workspace):
        yield from (Location(*found) for found in files_in(folder, ".jsonl"))
        for entry in children(folder):
            if entry.is_dir():
                yield from _subagents(os.path.join(entry.path, "subagents"), _SUBAGENT_DEPTH)


def _subagents(folder: str, depth: int) -> Iterator[Location]:
    yield from (Location(*found) for found in files_in(folder, ".jsonl"))
    for entry in children(folder) if depth else ():
        if entry.is_dir():
            yield from _subagents(entry.path, depth - 1)


def _may_come_from(name: str, outlines: set[str]) -> bool:
    if not _MADE_FROM_A_PATH.match(name):
        return True  # CLAUDE_CODE_PROJECT_DIR_NAME chose it, so it says nothing of the cwd
    if _outline(name + "-").startswith(tuple(outlines)):
        return True
    kept = _outline(name[:_LONGEST_NAME])
    return len(name) > _LONGEST_NAME and any(outline.startswith(kept) for outline in outlines)


def _outlines(paths: Iterable[str]) -> set[str]:
    import unicodedata

    return {_outline(unicodedata.normalize(form, path) + "/") for path in paths for form in ("NFC", "NFD")}


def _outline(name: str) -> str:
    """All but ASCII letters and digits become dashes. How many a character gives is not relied on."""
    return re.sub("[^A-Za-z0-9]+", "-", name).lower()
