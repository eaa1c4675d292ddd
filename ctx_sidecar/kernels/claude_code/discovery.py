"""Where Claude Code keeps its sessions: `<config>/projects/<name made from the cwd>/<id>.jsonl`."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from ctx_sidecar.files.folders import files_in, subfolders
from ctx_sidecar.kernels.base import Environment, Location
from ctx_sidecar.kernels.claude_code.moves import outline, without_stubs
from ctx_sidecar.kernels.project_folders import ProjectFolders

# A longer name is cut here and given a hash.
_LONGEST_NAME = 200
_MADE_FROM_A_PATH = re.compile("-|[A-Za-z]--")
# Workflows keep their agents in `subagents/workflows/<id>/`.
_SUBAGENT_DEPTH = 2
_PROJECTS = ProjectFolders(lambda folder, cwd: _may_come_from(folder.name, cwd))


def config_folder(environment: Environment) -> Path:
    return environment.folder("CLAUDE_CONFIG_DIR") or environment.home / ".claude"


def projects_folders(environment: Environment) -> list[Path]:
    """That of its own config folder, and those of the ones that the settings add, each once."""
    added = (match for pattern in environment.settings().claude_config_folders for match in _matches(pattern))
    folders: dict[str, Path] = {}
    for config in [config_folder(environment), *added]:
        folders.setdefault(os.path.realpath(config / "projects"), config / "projects")
    return list(folders.values())


def project_folders(environment: Environment, workspace: str | None) -> list[Path]:
    """The folders that may hold sessions of the workspace, or of a folder below it."""
    folders = [folder for projects in projects_folders(environment) for folder in subfolders(projects)]
    return _PROJECTS.of_workspace(folders, workspace)


def transcripts(environment: Environment, workspace: str | None) -> Iterator[Location]:
    folders = project_folders(environment, workspace)
    yield from without_stubs([Location(*found) for each in folders for found in files_in(each, ".jsonl")])
    for folder in folders:
        for session in subfolders(folder):
            yield from _subagents(session / "subagents", _SUBAGENT_DEPTH)


def _matches(pattern: str) -> list[Path]:
    """Only `*` is special. A plain path stands even if it is not there yet, so that it is watched for."""
    if "*" not in pattern:
        return [Path(pattern)]
    import glob

    escaped = "*".join(map(glob.escape, pattern.split("*")))
    return [Path(match) for match in sorted(glob.glob(escaped, include_hidden=True))]


def _subagents(folder: Path, depth: int) -> Iterator[Location]:
    yield from (Location(*found) for found in files_in(folder, ".jsonl"))
    for inner in subfolders(folder) if depth else ():
        yield from _subagents(inner, depth - 1)


def _may_come_from(name: str, cwd: str) -> bool:
    if not _MADE_FROM_A_PATH.match(name):
        return True  # CLAUDE_CODE_PROJECT_DIR_NAME chose it, so it says nothing of the cwd
    outlines = _outlines(cwd)
    if outline(name + "-").startswith(outlines):
        return True
    kept = outline(name[:_LONGEST_NAME])
    return len(name) > _LONGEST_NAME and any(each.startswith(kept) for each in outlines)


@lru_cache(8)  # one workspace is compared with every project's folder
def _outlines(cwd: str) -> tuple[str, ...]:
    import unicodedata

    return tuple(outline(unicodedata.normalize(form, cwd) + "/") for form in ("NFC", "NFD"))
