"""Where Kimi Code keeps its sessions: `sessions/<project>/<session>/agents/<agent>/wire.jsonl`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name, encode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import children, newest, subfolders, with_times
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Environment, Location, read_object
from ctx_sidecar.kernels.project_folders import ProjectFolders

MAIN, STATE = "main", "state.json"
_AGENTS, _LOG = "agents", "wire.jsonl"


def cwd_of(session: Path, state: Json) -> str | None:
    """The first versions note it only in their list of sessions."""
    if cwd := as_name(state.get("cwd")) or as_name(state.get("workDir")):
        return cwd
    listing = session.parent.parent.with_name("session_index.jsonl")
    with suppress(SidecarError, ValueError), JsonlFile(listing, Problems()) as file:
        listed = file.backward(containing=encode_json(session.name))
        return next((as_name(row.data.get("workDir")) for row in listed), None)
    return None


def session_folder(log: Path) -> Path | None:
    """None for a log that was copied out of its place."""
    return log.parents[2] if log.parent.parent.name == _AGENTS else None


def settings_of(log: Path) -> Path | None:
    session = session_folder(log)
    return session.parent.parent.parent / "config.toml" if session else None


def _is_named_after(project: Path, cwd: str) -> bool:
    from hashlib import sha256

    return project.name.endswith(sha256(cwd.encode(errors="replace")).hexdigest()[:12])


def _any_cwd(project: Path) -> str | None:
    cwds = (cwd_of(session, read_object(session / STATE)) for session in subfolders(project))
    return next(filter(None, cwds), None)


_PROJECTS = ProjectFolders(_is_named_after, _any_cwd)


def sessions(environment: Environment, workspace: str | None) -> Iterator[Location]:
    found = (session for project in _projects(environment, workspace) for session in children(project))
    agents = (agent for session in found for agent in children(os.path.join(session, _AGENTS)))
    return (Location(*log) for log in with_times(os.path.join(agent, _LOG) for agent in agents))


def watched_folders(environment: Environment, workspace: str | None) -> list[Path]:
    """Each turn replaces a session's state, which makes its folder one of the newest."""
    projects = _projects(environment, workspace)
    families = [session / _AGENTS for session in newest(projects)]
    return [
        _root(environment),
        *projects,
        *families,
        *(family / MAIN for family in families),
        *newest(families),
    ]


def _projects(environment: Environment, workspace: str | None) -> list[Path]:
    projects = [folder for folder in subfolders(_root(environment)) if not folder.name.startswith(".")]
    return _PROJECTS.of_workspace(projects, workspace)


def _root(environment: Environment) -> Path:
    return (environment.folder("KIMI_CODE_HOME") or environment.home / ".kimi-code") / "sessions"
