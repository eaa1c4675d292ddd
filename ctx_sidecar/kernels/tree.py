"""Following one branch through a file whose rows name their parents."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from ctx_sidecar.core.branch.entries import Fork
from ctx_sidecar.files.jsonl import JsonRow

# Past this many rows, a node is searched for by its id, which parses no other row.
_NEAR = 32


class TreeNode(NamedTuple):
    id: str
    parent_id: str | None
    at: float
    row: JsonRow


class NodesBefore(Protocol):
    def __call__(self, end: int | None, naming: str | None = None) -> Iterator[TreeNode]:
        """The file's nodes backwards from that offset. It may skip those whose rows lack the id `naming`."""


def follow(
    nodes_before: NodesBefore, leaf_id: str | None, end: int | None = None
) -> Iterator[tuple[TreeNode, Fork | None]]:
    """The ancestors of a leaf, newest first, each with the fork that it opens, if any.

    A parent always stands before its child, so one pass needs no index, and a cycle cannot hold it.
    """
    nodes = nodes_before(end)
    tip = next(nodes, None)
    if tip is None:
        return
    node = tip if leaf_id in (None, tip.id) else _seek(nodes_before, tip, leaf_id)
    moved = None
    if node and node is not tip:
        moved, nodes = Fork.between(leaf_id, tip.id, tip.at), nodes_before(node.row.offset)
    while node:
        previous = next(nodes, None)
        if previous is None or previous.id == node.parent_id:
            parent, fork = previous, None
        elif node.parent_id is None:
            parent, fork = None, Fork.between(None, previous.id, previous.at)
        elif parent := _seek(nodes_before, previous, node.parent_id):
            fork = Fork.between(node.parent_id, previous.id, previous.at)
            nodes = nodes_before(parent.row.offset)
        else:
            # The parent's line is damaged or gone. The row before it is the best guess at the rest.
            parent, fork = previous, None
        yield node, moved or fork
        node, moved = parent, None


def _seek(nodes_before: NodesBefore, later: TreeNode, wanted: str | None) -> TreeNode | None:
    end = later.row.offset
    for node in islice(nodes_before(end), _NEAR):
        if node.id == wanted:
            return node
        end = node.row.offset
    return next((node for node in nodes_before(end, wanted) if node.id == wanted), None)
