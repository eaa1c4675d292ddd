"""Where Copilot CLI keeps its sessions: a folder for each, whatever the project."""

import os
from collections.abc import Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path

from ctx_sidecar.files.folders import children, comparable, is_within, newest, with_times
from ctx_sidecar.kernels.base import Environment, Location
from ctx_sidecar.kernels.header_cwd import cwd_after, header_cwd

_EVENTS = "events.jsonl"
_CWD = cwd_after("session.start")
# Only a search of the whole file shows that `/cwd` has moved a session, so only the newest are searched.
_MAY_HAVE_MOVED = 16
_first_folders: dict[str, str] = {}  # comparable, by the session's file


def sessions(environment: Environment, workspace: str | None) -> Iterator[Location]:
    # The earliest versions have `<id>.jsonl` in the place of a folder.
    paths = (
        each.path if each.name.endswith(".jsonl") else each.path + os.sep + _EVENTS
        for each in children(_root(environment))
    )
    outer, made_comparable = comparable(workspace) if workspace else "", cache(comparable)
    is_inside = cache(lambda folder: folder is None or is_within(folder, outer))
    for place, (path, modified) in enumerate(sorted(with_times(paths), key=itemgetter(1), reverse=True)):
        is_wanted = not outer or place < _MAY_HAVE_MOVED
        if not is_wanted and path not in _first_folders and (cwd := header_cwd(path, _CWD)):
            _first_folders[path] = made_comparable(cwd)
        if is_wanted or is_inside(_first_folders.get(path)):
            yield Location(path, modified)


def watched_folders(environment: Environment) -> list[Path]:
    """Resuming a session puts a lock into its folder, which makes that one of the newest."""
    return [_root(environment), *newest([_root(environment)])]


def _root(environment: Environment) -> Path:
    return (environment.folder("COPILOT_HOME") or environment.home / ".copilot") / "session-state"
