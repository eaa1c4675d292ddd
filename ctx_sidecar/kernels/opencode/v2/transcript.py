"""One session of opencode 2."""

from collections.abc import Iterable, Iterator

from ctx_sidecar.core.branch.entries import Entry, KernelCost
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.opencode.database import Message
from ctx_sidecar.kernels.opencode.transcript import OpencodeTranscript
from ctx_sidecar.kernels.opencode.v2.entries import entries_of


class TranscriptV2(OpencodeTranscript):
    def kernel_cost(self) -> KernelCost | None:
        """A session's sum has its titles, summaries and undone turns. Each subagent has a sum of its own."""
        family = self._database.with_descendants(self._session)
        dollars = sum(session.cost for session in family)
        return KernelCost(dollars, max(session.updated_at for session in family)) if dollars else None

    def _entries_of(self, newest_first: Iterable[Message]) -> Iterator[Entry]:
        return (entry for message in newest_first for entry in entries_of(message, self._session))

    def _rebuild(self, newest_first: Iterator[Message], request: Message | None) -> Prompt:
        from ctx_sidecar.kernels.opencode.v2.context import rebuild

        return rebuild(newest_first, lambda message: self._database.content(self._session, message))
