"""Following one branch of one conversation backwards through its file.

Parent links alone do not give the branch. The result of each parallel call hangs from its own call, so
the links pass over rows that were sent. A jump is therefore a fork only if it leaves a turn or a
response behind; otherwise the file's order holds.
"""

from collections.abc import Callable, Iterator

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Fork
from ctx_sidecar.core.json_values import Json, as_name
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.kernels.claude_code.rows import Node, as_node, preserved_by

# Stands for the leaf of a conversation that was rewound to before its first row.
START = "start"
# Claude Code names this leaf while it cannot name the real one.
_NO_LEAF = "00000000-0000-0000-0000-000000000000"
# How far to look for a row that must be near if it was written at all.
NEARBY_BYTES = 16 * limits.MIB
# How far apart two compactions can lie for the copies between them to be noticed.
_REPLAY_BYTES = 64 * limits.MIB


class Thread:
    """The rows of one conversation. `owns` tells them from those of the others in the file.

    `queued_at` is when the session's first prompt was queued, or 0 if that is not on record.
    """

    def __init__(
        self, file: JsonlFile, owns: Callable[[Json], bool], session_id: str = "", queued_at: float = 0
    ) -> None:
        self.file, self.owns = file, owns
        self._session_id, self._queued_at = session_id, queued_at

    def is_copied(self, node: Node) -> bool:
        """Whether a fork took this row over. Each way of forking, in each version, leaves its own trace."""
        if not self._session_id:
            return False
        sent_by = as_name(node.data.get("requestSessionId")) or as_name(node.data.get("sessionId"))
        is_anothers = sent_by not in (None, self._session_id)
        return is_anothers or bool(node.data.get("forkedFrom")) or 0 < node.at < self._queued_at

    def nodes_before(self, end: int | None, start: int = 0, containing: bytes = b"") -> Iterator[Node]:
        rows = (
            search_back(self.file, end, start, containing) if containing else self.file.backward(end, start)
        )
        return filter(None, (as_node(row) for row in rows if self.owns(row.data)))

    def branch(self, leaf_id: str | None = None) -> Iterator[Node]:
        """The branch that ends at this leaf, or at the file's own, newest first."""
        tip, chosen = self._tip()
        if tip is None:
            return
        wanted = leaf_id or chosen or tip.id
        if wanted == START:
            fork = self._fork(None, tip)
            yield Node(START, None, tip.at, "bookkeeping", 0, 0, {"type": "system"}, fork, is_landing=True)
            return
        leaf = tip if wanted == tip.id else self.find(wanted, tip.offset)
        if leaf is None and leaf_id:
            return
        if leaf and not leaf_id:
            leaf = self._past_compaction(leaf, tip.end)
        moved = self._fork(leaf, tip) if leaf and self._leaves_behind(leaf, tip) else None
        for node in self.ancestors(leaf if leaf and (moved or leaf_id) else tip):
            yield node._replace(fork=moved, is_landing=True) if moved else node
            moved = None

    def ancestors(self, leaf: Node) -> Iterator[Node]:
        nodes = self.nodes_before(leaf.offset)
        node: Node | None = leaf
        precedes_compaction = False  # no message lies between the node and the compaction after it
        while node:
            previous = next(nodes, None)
            parent, fork = self._parent(node, previous) if previous else (None, None)
            precedes_compaction = node.kind == "compaction" or (precedes_compaction and not node.is_message)
            if precedes_compaction and parent and (original := self._before_replay(parent)):
                parent, fork = original, None
            yield node._replace(fork=fork) if fork else node
            if parent and parent is not previous:
                nodes = self.nodes_before(parent.offset)
            node = parent

    def find(self, uuid: str | None, end: int, start: int = 0) -> Node | None:
        """The row with this id. One that is no part of the tree, such as progress, stands for its parent."""
        while uuid:
            rows = search_back(self.file, end, start, uuid.encode(errors="replace"))
            named = (row for row in rows if row.data.get("uuid") == uuid)
            row = next((row for row in named if self.owns(row.data)), None)
            if row is None:
                break
            if node := as_node(row):
                return node
            uuid, end = as_name(row.data.get("parentUuid")), row.offset
        return None

    def _tip(self) -> tuple[Node | None, str | None]:
        """The last row of the tree, and the leaf that a later rewind names."""
        chosen = None
        for row in self.file.backward():
            data = row.data
            if not self.owns(data):
                continue
            if node := as_node(row):
                return node, chosen
            is_rewind = data.get("type") == "last-prompt" and data.get("explicit") is True
            if is_rewind and not chosen and data.get("leafUuid") != _NO_LEAF:
                chosen = as_name(data.get("leafUuid")) or START
        return None, None

    def _parent(self, node: Node, previous: Node) -> tuple[Node | None, Fork | None]:
        follows = node.parent_id == previous.id or (node.parent_id is None and not node.is_root)
        if follows or _is_written_late(node, previous):
            return previous, None
        parent = None
        if node.parent_id:
            # Only what the user does can follow a rewind, so only that can hang from afar.
            is_near = node.kind in ("reply", "toolResult", "compaction")
            start = previous.offset - NEARBY_BYTES if is_near else 0
            parent = self.find(node.parent_id, node.offset, start)
            if parent is None:  # its line is damaged or was never written
                return previous, None
            parent = self._past_compaction(parent, node.offset)
        if self._leaves_behind(parent, previous):
            return parent, self._fork(parent, previous)
        return previous, None

    def _before_replay(self, node: Node) -> Node | None:
        """If this row is a copy from before the last compaction, the last row that is not.

        A second `/compact` may append such copies, under their old ids and times, and hang from them.
        """
        offset = node.offset
        marked = self.nodes_before(offset, offset - _REPLAY_BYTES, b'"compact_boundary"')
        boundary = next((each for each in marked if each.kind == "compaction"), None)
        if boundary is None or not 0 < node.at < boundary.at or not self.find(node.id, boundary.offset):
            return None
        return next(each for each in self.nodes_before(offset) if not 0 < each.at < boundary.at)

    def _past_compaction(self, parent: Node, end: int) -> Node:
        """A row that hangs from one that a compaction kept follows that compaction's summary."""
        for boundary in self.nodes_before(end, parent.end, b'"compact_boundary"'):
            preserved = preserved_by(boundary)
            if parent.id in preserved.ids:
                return self.find(preserved.anchor_id, end, boundary.offset) or boundary
        return parent

    def _leaves_behind(self, parent: Node | None, last: Node) -> bool:
        """Whether the rows after `parent`, up to `last`, are more than the rest of its own response."""
        if parent and parent.offset == last.offset:
            return False
        response = None
        for node in self.nodes_before(last.end):
            if node.is_sequel:
                if response is None and parent and node.offset <= parent.offset:
                    return False
            elif parent and node.offset <= parent.offset:
                return response is not None and response != node.response
            elif node.kind != "reply" or response not in (None, node.response):
                return True
            else:
                response = node.response
        return response is not None

    def _fork(self, parent: Node | None, abandoned: Node) -> Fork:
        """Keyed by the last message up to `parent`, so that bookkeeping after it cannot change the key."""
        earlier = self.nodes_before(parent.end if parent else 0)
        landing = next((node.id for node in earlier if node.is_message), START)
        return Fork.between(landing, abandoned.id, abandoned.at)


def _is_written_late(node: Node, previous: Node) -> bool:
    """A retry's notice is held back until the next prompt. It hangs from an old row, but is no rewind."""
    is_notice = node.data["type"] == "system" and node.kind == "bookkeeping"
    return is_notice and (node.data.get("subtype") == "api_error" or 0 < node.at < previous.at)
