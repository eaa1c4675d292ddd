"""A workspace's sessions, a page at a time."""

from collections.abc import Iterator

from msgspec import UNSET

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.sessions import SessionPage, SessionSummary
from ctx_sidecar.sessions.active_session import FolderScope, scopes
from ctx_sidecar.sessions.library import Library

Position = tuple[float, str]


def list_sessions(library: Library, workspace: str | None, limit: int, cursor: str | None) -> SessionPage:
    """Newest first. The cursor is a place in that order, so a page is not shifted by new sessions."""
    after = _decode(cursor) if cursor else (float("inf"), "")
    found: list[tuple[Position, SessionInfo]] = []
    for scope in scopes(workspace) if workspace else [None]:
        if found := sorted(_in_scope(library, scope), key=lambda pair: pair[0], reverse=True):
            break
    remaining = [(position, info) for position, info in found if position < after]
    page = remaining[:limit]
    following = f"{page[-1][0][0]!r} {page[-1][0][1]}" if len(remaining) > limit else UNSET
    return SessionPage([_summary(library, info, position[0]) for position, info in page], following)


def family_of(library: Library, ref: SessionRef) -> SessionPage:
    """One session and its subagents."""
    reading = library.read(ref)
    info = reading.info
    # A session that has been moved has subagents of both folders.
    neighbours = _in_scope(library, next(scopes(info.cwd)) if info.cwd and not info.first_cwd else None)
    children = [
        (child, at)
        for (at, _), child in neighbours
        if (child.kernel, child.parent_id) == (info.kernel, info.id)
    ]
    return SessionPage([_summary(library, *member) for member in [(info, reading.modified), *children]])


def _in_scope(library: Library, scope: FolderScope | None) -> Iterator[tuple[Position, SessionInfo]]:
    discovery, seen = library.discovery, set()
    moved = discovery.moved_from(scope.accepts) if scope else ()
    transcripts = sorted(
        [*discovery.transcripts(scope.folder if scope else None, None), *moved], key=lambda c: -c.modified
    )
    # A transcript says more of a session than its journal does, and that more than its samples.
    for candidate in [*transcripts, *discovery.journals(), *discovery.remembered()]:
        found = discovery.describe(candidate)
        if found is None or (name := f"{found.info.kernel} {found.info.id}") in seen:
            continue
        seen.add(name)
        if (
            scope is None
            or (found.folder is not None and scope.accepts(found.folder))
            or found.has_left(scope.accepts)
        ):
            yield (candidate.modified, name), found.info
            for inner in filter(None, map(discovery.describe, discovery.within(candidate))):
                seen.add(name := f"{inner.info.kernel} {inner.info.id}")
                yield (candidate.modified, name), inner.info


def _summary(library: Library, info: SessionInfo, modified: float) -> SessionSummary:
    try:
        reading = library.read(SessionRef(info.kernel, info.id, info.path))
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
