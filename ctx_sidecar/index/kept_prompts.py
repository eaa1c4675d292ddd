"""The latest requests as a kernel rebuilt them, so that one more turn adds only its own blocks."""

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.base import Transcript

# The latest request, and the one before it, which the panel compares it with.
_MOST_KEPT = 2


class KeptPrompts:
    def __init__(self, transcript: Transcript, kept: list[tuple[Entry, Prompt]]) -> None:
        self._transcript = transcript
        self.kept = kept  # newest first, each under its reply

    def sent_with(self, entry: Entry) -> Prompt:
        if known := next((prompt for reply, prompt in self.kept if reply == entry), None):
            return known
        prompt = self._continued(entry, is_next=False) or self._transcript.sent_with(entry)
        if entry.reply:
            self.kept = sorted([(entry, prompt), *self.kept], key=lambda pair: -pair[0].at)[:_MOST_KEPT]
        return prompt

    def next_after(self, leaf: Entry) -> Prompt:
        return self._continued(leaf, is_next=True) or self._transcript.next_after(leaf)

    def _continued(self, entry: Entry, is_next: bool) -> Prompt | None:
        earlier = next((pair for pair in self.kept if pair[0].at <= entry.at), None)
        return self._transcript.continued(*earlier, entry, is_next=is_next) if earlier else None
