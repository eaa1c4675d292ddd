"""Following one branch through a file whose rows name their parents."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import Fork
from ctx_sidecar.files.jsonl import JsonRow


class TreeNode(NamedTuple):
    id: str
    parent_id: str | None
    at: float
    row: JsonRow


def follow(
    nodes_before: Callable[[int | None], Iterator[TreeNode]], leaf_id: str | None, end: int | None = None
) -> Iterator[tuple[TreeNode, Fork | None]]:
    """The ancestors of a leaf, newest first, each with the fork that it opens, if any.

    `nodes_before(offset)` lists the file's nodes backwards from there. A parent always stands before its
    child, so one pass needs no index, and a cycle cannot hold it.
    """
    nodes = nodes_before(end)
    tip = next(nodes, None)
    if tip is None:
        return
    node = tip if leaf_id in (None, tip.id) else _seek(nodes, leaf_id)
    moved = Fork.between(leaf_id, tip.id, tip.at) if node is not tip else None
    while node:
        previous = next(nodes, None)
        if previous is None or previous.id == node.parent_id:
            parent, fork = previous, None
        elif node.parent_id is None:
            parent, fork = None, Fork.between(None, previous.id, previous.at)
        elif parent := _seek(nodes, node.parent_id):
            fork = Fork.between(node.parent_id, previous.id, previous.at)
        else:
            # The parent's line is damaged or gone. The row before it is the best guess at the rest.
            parent, fork, nodes = previous, None, nodes_before(previous.row.offset)
        yield node, moved or fork
        node, moved = parent, None


def _seek(nodes: Iterator[TreeNode], wanted: str | None) -> TreeNode | None:
    return next((node for node in nodes if node.id == wanted), None)
