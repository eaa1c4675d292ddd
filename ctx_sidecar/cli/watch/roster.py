"""Which sessions are active now, and where to watch for a change of that."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.folders import subfolders
from ctx_sidecar.protocol.base import Problem, SessionRef
from ctx_sidecar.protocol.sessions import SessionSummary
from ctx_sidecar.sessions.active_session import ACTIVE_SECONDS, scopes
from ctx_sidecar.sessions.listing import Listed, recent_families
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.session_rows import SessionRows

_SUBAGENT_LEVELS = 4


class Member(NamedTuple):
    info: SessionInfo
    row: SessionSummary


class Roster(NamedTuple):
    members: list[Member]  # the oldest first, so that none moves as others work; each before its subagents
    followed: SessionRef | None
    problems: list[Problem]
    folders: set[Path]
    ends_at: float | None  # when the first of them stops being active, unless it is written to


def roster_of(sidecar: Sidecar, folder: str | None) -> Roster:
    now, rows = time.time(), SessionRows(sidecar)
    recent, problems = recent_families(sidecar.library.discovery, folder, now - ACTIVE_SECONDS)
    by_name = {each.position[-1][1]: each for each in recent}
    lines = {name: [step for _, step in each.position] for name, each in by_name.items()}
    summaries = {name: rows.of_listed(each) for name, each in by_name.items()}

    def is_active(name: str) -> bool:
        """A subagent that was cut off with its session has written nothing since."""
        lead = lines[name][0]
        return summaries[name].active and (
            summaries[lead].active or by_name[name].modified > by_name[lead].modified
        )

    shown = {member for name in filter(is_active, by_name) for member in lines[name]}
    ordered = sorted(shown, key=lambda name: [(by_name[step].info.started_at, step) for step in lines[name]])
    members = [Member(by_name[name].info, summaries[name]) for name in ordered]
    leads = [each.info for each in members if not each.row.depth]
    mains = [info for info in leads if not info.parent_id]
    ends = [by_name[name].modified + ACTIVE_SECONDS for name in shown]
    return Roster(
        members=members,
        followed=sidecar.library.choose_among([info.ref for info in mains or leads]),
        problems=problems,
        folders={*_for_new_sessions(sidecar, folder), *_for_known(sidecar, recent, members)},
        ends_at=min((end for end in ends if end > now), default=None),
    )


def _for_new_sessions(sidecar: Sidecar, folder: str | None) -> Iterator[Path]:
    yield from (sidecar.folder.journal, sidecar.settings_file.path.parent)
    for place in [scope.folder for scope in scopes(folder)] if folder else [None]:
        yield from sidecar.library.discovery.folders(place, None)


def _for_known(sidecar: Sidecar, recent: list[Listed], members: list[Member]) -> Iterator[Path]:
    """One that has ended may be resumed, and one that is active may end or start subagents."""
    yield from (Path(each.info.path).parent for each in recent if each.info.path)
    for info, _ in members:
        with suppress(SidecarError):
            yield from sidecar.library.folders_to_watch(info.ref, None, sidecar.library.serve(info.ref))
        # Subagents that do not lie beside their session lie in a folder that is named like its file.
        if info.path and (own := Path(info.path).with_suffix("")).is_dir():
            yield from _tree(own, _SUBAGENT_LEVELS)


def _tree(folder: Path, levels: int) -> Iterator[Path]:
    yield folder
    for inner in subfolders(folder) if levels > 1 else ():
        yield from _tree(inner, levels - 1)
