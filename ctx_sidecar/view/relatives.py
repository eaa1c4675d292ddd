"""What a session's subagents sent, and what they and the project's recent sessions called."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from ctx_sidecar.analysis.overview.digest import Digest
from ctx_sidecar.analysis.subagents import SpendingSum
from ctx_sidecar.analysis.tool_use import ToolUse, UseElsewhere, joined_use
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.timeline import SubagentShare
from ctx_sidecar.sessions.listing import descendants, neighbours
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.digests import Digests, ViewOpener

_RECENT_SESSIONS = 10


class Relatives:
    """Nothing is read before it is asked for, and a session whose digest is stored is not opened."""

    def __init__(self, sidecar: Sidecar, info: SessionInfo, open_view: ViewOpener) -> None:
        self._sidecar, self._info, self._open_view = sidecar, info, open_view

    def subagent_share(self) -> SubagentShare | None:
        spending = SpendingSum()
        for digest in _readable(descendants(self._info.id, self._neighbours), self._digests.spending):
            spending.add(digest.requests + digest.side_calls)
        return spending.as_share()

    @cached_property
    def use_elsewhere(self) -> UseElsewhere:
        """Of the session's subagents, and of the most recent other sessions with theirs."""
        uses, sessions = self._uses(descendants(self._info.id, self._neighbours)), 0
        for other in [info for info in self._neighbours if not info.parent_id][:_RECENT_SESSIONS]:
            own = self._uses([other])
            uses += own + self._uses(descendants(other.id, self._neighbours))
            sessions += len(own)
        return UseElsewhere(joined_use(uses), sessions)

    def _uses(self, sessions: list[SessionInfo]) -> list[ToolUse]:
        """Of those that have some messages on record."""
        found = (digest.contents for digest in _readable(sessions, self._digests.whole))
        return [each.tool_use for each in found if each and each.has_messages]

    @cached_property
    def _neighbours(self) -> list[SessionInfo]:
        return neighbours(self._sidecar.machine_index.discovery, self._info)

    @cached_property
    def _digests(self) -> Digests:
        return Digests(self._sidecar, self._sidecar.machine_index.digests, self._open_view)


def _readable(sessions: list[SessionInfo], digest_of: Callable[[SessionInfo], Digest]) -> Iterator[Digest]:
    for info in sessions:
        with suppress(SidecarError):  # another session's damage must not cost this one its answer
            yield digest_of(info)
