"""Lists of sessions: a workspace's, a page at a time, and the ones around one session."""

from collections.abc import Iterator

from msgspec import UNSET

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.sessions import SessionPage, SessionSummary
from ctx_sidecar.sessions.active_session import scopes
from ctx_sidecar.sessions.discovery import Discovery, FolderScope
from ctx_sidecar.sessions.library import Library

Position = tuple[float, str]  # when a session was last written, then its kernel and id


def list_sessions(library: Library, workspace: str | None, limit: int, cursor: str | None) -> SessionPage:
    """Newest first. The cursor is a place in that order, so a page is not shifted by new sessions."""
    after = _decode(cursor) if cursor else (float("inf"), "")
    for scope in scopes(workspace) if workspace else [None]:
        if found := dict(_in_scope(library.discovery, scope)):
            break
    remaining = sorted((position for position in found if position < after), reverse=True)
    page = remaining[:limit]
    following = " ".join(map(str, page[-1])) if len(remaining) > limit else UNSET
    return SessionPage([_summary(library, found[position], position[0]) for position in page], following)


def family_of(library: Library, ref: SessionRef) -> SessionPage:
    """One session and its subagents."""
    reading = library.read(ref)
    info = reading.info
    # A session that has been moved has subagents of both folders.
    scope = next(scopes(info.cwd)) if info.cwd and not info.first_cwd else None
    children = [
        _summary(library, child, at)
        for (at, _), child in _in_scope(library.discovery, scope)
        if (child.kernel, child.parent_id) == (info.kernel, info.id)
    ]
    return SessionPage([_summary(library, info, reading.modified), *children])


def neighbours(discovery: Discovery, info: SessionInfo) -> list[SessionInfo]:
    """The kernel's other sessions and subagents in and below this one's folder, newest first."""
    if info.cwd is None:
        return []
    scope = next(scopes(info.cwd))
    found: dict[str, SessionInfo] = {}
    for candidate in discovery.live(scope.folder, info.kernel):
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
    found = [info for info in sessions if info.parent_id == parent_id]
    rest = [info for info in sessions if info.parent_id != parent_id]
    return [each for child in found for each in [child, *descendants(child.id, rest)]]


def _in_scope(discovery: Discovery, scope: FolderScope | None) -> Iterator[tuple[Position, SessionInfo]]:
    seen = set()
    moved = discovery.moved_from(scope) if scope else ()
    transcripts = sorted(
        [*discovery.transcripts(scope.folder if scope else None, None), *moved], key=lambda c: -c.modified
    )
    # A transcript says more of a session than its journal does, and that more than its samples.
    for candidate in [*transcripts, *discovery.journals(), *discovery.remembered()]:
        found = discovery.describe(candidate)
        if found is None or (name := f"{found.info.kernel} {found.info.id}") in seen:
            continue
        seen.add(name)
        if scope is None or scope.holds(found) or scope.was_left_by(found):
            yield (candidate.modified, name), found.info
            for inner in discovery.subagents_in(candidate):
                seen.add(name := f"{inner.kernel} {inner.id}")
                yield (candidate.modified, name), inner


def _summary(library: Library, info: SessionInfo, modified: float) -> SessionSummary:
    try:
        reading = library.read(info.ref)
        info, model = reading.info, reading.assessment.identity.model
    except SidecarError:
        model = None
    return SessionSummary(
        info.kernel, info.id, info.parent_id, info.path, info.title, info.cwd, model, iso_time(modified)
    )


def _decode(cursor: str) -> Position:
    modified, _, name = cursor.partition(" ")
    try:
        return float(modified), name
    except ValueError:
        raise SidecarError(
            "invalidParams", "Expected a cursor from an earlier page - at `$.cursor`"
        ) from None
