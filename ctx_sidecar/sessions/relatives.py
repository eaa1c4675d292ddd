"""The sessions around one session: its subagents, and the others that ran in its folder."""

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.sessions.active_session import scopes
from ctx_sidecar.sessions.discovery import Discovery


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
            inner = filter(None, map(discovery.describe, discovery.within(candidate)))
            found |= {each.info.id: each.info for each in inner}
        elif described.info.parent_id == info.id or (described.folder and scope.accepts(described.folder)):
            found.setdefault(described.info.id, described.info)
    return list(found.values())


def descendants(parent_id: str, sessions: list[SessionInfo]) -> list[SessionInfo]:
    """A session's subagents, and theirs."""
    found = [info for info in sessions if info.parent_id == parent_id]
    rest = [info for info in sessions if info.parent_id != parent_id]
    return [each for child in found for each in [child, *descendants(child.id, rest)]]
