"""What a session's subagents sent, and what they and the project's other sessions called."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from ctx_sidecar.analysis.billing import InForce, side_calls
from ctx_sidecar.analysis.tool_use import ToolUse, tool_use
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.sessions.library import Library
from ctx_sidecar.sessions.listing import descendants, neighbours
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sessions.sent_prompt import PromptReader

_RECENT_SESSIONS = 10

_Found = TypeVar("_Found")


class Relatives:
    """Nothing is read before it is asked for."""

    def __init__(self, library: Library, info: SessionInfo) -> None:
        self._library, self._info = library, info

    def subagent_requests(self) -> list[list[Exchange]]:
        return list(self._each(descendants(self._info.id, self._neighbours), _requests))

    @cached_property
    def tool_use(self) -> list[ToolUse]:
        """Those of all subagents, and of the most recent other sessions."""
        own = descendants(self._info.id, self._neighbours)
        others = [info for info in self._neighbours if info not in own][:_RECENT_SESSIONS]
        return list(self._each(own + others, self._tool_use))

    @cached_property
    def _neighbours(self) -> list[SessionInfo]:
        return neighbours(self._library.discovery, self._info)

    def _each(self, sessions: list[SessionInfo], read: Callable[[OpenSession], _Found]) -> Iterator[_Found]:
        for info in sessions:
            # Another session's damage must not cost this one its answer.
            with (
                suppress(SidecarError),
                self._library.open(info.ref) as session,
            ):
                yield read(session)

    def _tool_use(self, session: OpenSession) -> ToolUse:
        """Those that its latest request held."""
        latest = next((step for step in session.steps() if isinstance(step, Exchange)), None)
        blocks = PromptReader(session, self._library.journal).sent(latest).prompt.blocks if latest else []
        return tool_use(blocks)


def _requests(session: OpenSession) -> list[Exchange]:
    steps = list(map(InForce().applied_to, reversed(list(session.steps()))))
    return [*(step for step in steps if isinstance(step, Exchange)), *side_calls(steps)]
