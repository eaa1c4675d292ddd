"""Which sessions there are: a workspace's, a page at a time, and the ones around one session."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from math import inf
from typing import NamedTuple

import msgspec

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.folders import comparable
from ctx_sidecar.files.reading import is_missing, reason
from ctx_sidecar.kernels import NAMES
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.sessions.active_session import scopes
from ctx_sidecar.sessions.discovery import Candidate, Discovery, FolderScope

_Pause = Callable[[], None]  # a job's checkpoint
# A session's place in a list: a step for each of its ancestors, and one for itself. A step is the time of the
# last write, and then the kernel and the id.
Position = list[tuple[float, str]]

# The time of a subagent in its parent's file, which puts it before those that have files of their own.
_WITHIN_PARENT = 1e18


class Listed(NamedTuple):
    info: SessionInfo
    modified: float
    source: Candidate
    position: Position


class _Survey(NamedTuple):
    sessions: list[Listed]
    unreadable: list[tuple[float, Problem]]  # files that may hold one, with the times of their last writes


def sessions_since(
    discovery: Discovery, workspace: str | None, since: float, checkpoint: _Pause
) -> tuple[dict[SessionInfo, SessionInfo], list[Problem]]:
    """The sessions and subagents that were written to since then, and the files that cannot be read.

    Each comes with its furthest ancestor, or else with itself. Without a workspace, they are the machine's.
    """
    survey = _survey(discovery, workspace, checkpoint)
    by_name = {_name_of(each.info): each.info for each in survey.sessions}
    recent = [each for each in _in_order(survey.sessions) if each.modified >= since]
    leads = {each.info: by_name[each.position[0][1]] for each in _with_inner(discovery, recent, checkpoint)}
    return leads, [problem for modified, problem in survey.unreadable if modified >= since]


def recent_families(
    discovery: Discovery, workspace: str | None, since: float
) -> tuple[list[Listed], list[Problem]]:
    """What was written to since then, each under its ancestors, and the files that cannot be read.

    It is asked at every change, so older files are looked into only if a recent session needs one.
    """
    for scope in scopes(workspace) if workspace else [None]:
        if (survey := _in_scope(discovery, scope, _no_pause, since=since)).sessions:
            break
    sessions, recent = survey.sessions, {_name_of(each.info) for each in survey.sessions}
    if any(_needs_older_file(each, recent) for each in sessions):
        sessions = _in_scope(discovery, scope, _no_pause).sessions
    ordered = _in_order(sessions)
    wanted = {name for each in ordered if _name_of(each.info) in recent for _, name in each.position}
    families = [each for each in ordered if _name_of(each.info) in wanted]
    return list(_with_inner(discovery, families, _no_pause)), [problem for _, problem in survey.unreadable]


def _needs_older_file(listed: Listed, recent: set[str]) -> bool:
    """Its parent's, or its own transcript where only its journal is recent."""
    info = listed.info
    if info.parent_id and f"{info.kernel} {info.parent_id}" not in recent:
        return True
    return listed.source.holder == "journal" and info.kernel in NAMES


def _no_pause() -> None:
    pass


def page_of(
    discovery: Discovery,
    workspace: str | None,
    limit: int,
    cursor: str | None,
    checkpoint: _Pause,
    kernel: str | None = None,
) -> tuple[list[Listed], str | None]:
    """A page, and the cursor of the next. A cursor is a place in the order, so new sessions shift no page."""
    after = _rank(_decode(cursor) if cursor else [])
    ordered = _in_order(_survey(discovery, workspace, checkpoint, kernel).sessions)
    families = [each for each in ordered if each.position[0] <= after[0]]
    remaining = (
        each for each in _with_inner(discovery, families, checkpoint) if _rank(each.position) < after
    )
    page = list(islice(remaining, limit + 1))
    following = msgspec.json.encode(page[limit - 1].position).decode() if len(page) > limit else None
    return page[:limit], following


def subagents_of(discovery: Discovery, info: SessionInfo, checkpoint: _Pause) -> list[Listed]:
    """Those of one session, and theirs, with positions that start at that session."""
    # A session that has been moved has subagents of both folders.
    scope = next(scopes(info.cwd)) if info.cwd and not info.first_cwd else None
    ordered = _in_order(_in_scope(discovery, scope, checkpoint).sessions)
    name = _name_of(info)
    family = [each for each in ordered if name in [step[1] for step in each.position]]
    return [
        each._replace(position=each.position[len(family[0].position) - 1 :])
        for each in _with_inner(discovery, family, checkpoint)
        if _name_of(each.info) != name
    ]


def neighbours(discovery: Discovery, info: SessionInfo) -> list[SessionInfo]:
    """The kernel's other sessions and subagents in and below this one's folder, newest first."""
    if info.cwd is None:
        return []
    scope = next(scopes(info.cwd))
    found: dict[str, SessionInfo] = {}
    for candidate in discovery.live_within(scope.folder, info.kernel):
        described = discovery.describe(candidate)
        if described is None or described.info.kernel != info.kernel:
            continue
        if described.info.id == info.id:
            found |= {inner.id: inner for inner in discovery.subagents_in(candidate)}
        elif described.info.parent_id == info.id or scope.holds(described):
            found.setdefault(described.info.id, described.info)
    return list(found.values())


def descendants(parent_id: str, sessions: list[SessionInfo]) -> list[SessionInfo]:
    """A session's subagents, and theirs."""
    children = defaultdict(list)
    for info in sessions:
        children[info.parent_id].append(info)
    found = children.pop(parent_id, [])
    for info in found:
        found += children.pop(info.id, [])
    return found


def _survey(
    discovery: Discovery, workspace: str | None, checkpoint: _Pause, kernel: str | None = None
) -> _Survey:
    for scope in scopes(workspace) if workspace else [None]:
        if (survey := _in_scope(discovery, scope, checkpoint, kernel)).sessions:
            break
    return survey


def _in_scope(
    discovery: Discovery,
    scope: FolderScope | None,
    checkpoint: _Pause,
    kernel: str | None = None,
    since: float = -inf,
) -> _Survey:
    survey, seen = _Survey([], []), set()
    moved = discovery.moved_from(scope, since) if scope else ()
    transcripts = sorted(
        [*discovery.transcripts(scope.folder if scope else None, kernel), *moved], key=lambda c: -c.modified
    )
    # We write the samples ourselves, so their time says nothing of the session's.
    remembered = discovery.remembered() if since == -inf else []
    # A transcript says more of a session than its journal does, and that more than its samples.
    for candidate in chain(transcripts, discovery.journals(), remembered):
        if candidate.modified < since:
            continue
        checkpoint()
        try:
            found = discovery.examine(candidate)
        except (SidecarError, OSError) as error:
            survey.unreadable.extend(_as_unreadable(candidate, scope, error))
            continue
        if found is None or kernel not in (None, found.info.kernel) or (name := _name_of(found.info)) in seen:
            continue
        seen.add(name)
        if scope is None or scope.holds(found) or scope.was_left_by(found):
            survey.sessions.append(Listed(found.info, candidate.modified, candidate, []))
    return survey


def _as_unreadable(
    candidate: Candidate, scope: FolderScope | None, error: SidecarError | OSError
) -> Iterator[tuple[float, Problem]]:
    place = candidate.location
    is_elsewhere = scope and place.cwd and not scope.accepts(comparable(place.cwd))
    if isinstance(candidate.holder, Kernel) and not (is_elsewhere or is_missing(error)):
        yield (
            candidate.modified,
            Problem(
                "unreadableSession", tr("{path} is left out: {cause}", path=place.path, cause=reason(error))
            ),
        )


def _in_order(sessions: list[Listed]) -> list[Listed]:
    """Each subagent under its parent. A family stands where its newest member would."""
    by_name = {_name_of(each.info): each for each in sessions}
    lines = {name: _ancestry(name, by_name) for name in by_name}
    newest: dict[str, float] = {}
    for name, line in lines.items():
        for member in line:
            newest[member] = max(newest.get(member, -inf), by_name[name].modified)
    placed = [
        by_name[name]._replace(position=[(newest[member], member) for member in line])
        for name, line in lines.items()
    ]
    return sorted(placed, key=lambda each: _rank(each.position), reverse=True)


def _rank(position: Position) -> Position:
    """The greater, the earlier in a list. A parent's is greater than its subagents'."""
    return [*position, (inf, "")]


def _ancestry(name: str, by_name: dict[str, Listed]) -> list[str]:
    """From the furthest ancestor that is listed down to this session. Parents in a circle count as none."""
    line = [name]
    while (info := by_name[line[0]].info).parent_id and (
        parent := f"{info.kernel} {info.parent_id}"
    ) in by_name:
        if parent in line:
            return [name]
        line.insert(0, parent)
    return line


def _with_inner(discovery: Discovery, ordered: list[Listed], checkpoint: _Pause) -> Iterator[Listed]:
    """Adds the subagents that share a session's file. Finding them takes a search, so it is done lazily."""
    inner_names = set()
    for each in ordered:
        if _name_of(each.info) in inner_names:
            continue
        yield each
        checkpoint()
        for inner in sorted(discovery.subagents_in(each.source), key=_name_of, reverse=True):
            inner_names.add(_name_of(inner))
            yield each._replace(info=inner, position=[*each.position, (_WITHIN_PARENT, _name_of(inner))])


def _name_of(info: SessionInfo) -> str:
    return f"{info.kernel} {info.id}"


def _decode(cursor: str) -> Position:
    try:
        return msgspec.json.decode(cursor, type=Position)
    except ValueError:
        raise SidecarError(
            "invalidParams", "Expected a cursor from an earlier page - at `$.cursor`"
        ) from None
