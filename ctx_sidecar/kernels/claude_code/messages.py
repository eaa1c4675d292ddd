"""The rows that are in the context at some point of a branch, and the messages that they make."""

from collections.abc import Collection, Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_dict, as_list, as_text
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.claude_code.attachments import sent_parts, unstored_wording, unwrapped
from ctx_sidecar.kernels.claude_code.entries import by_response
from ctx_sidecar.kernels.claude_code.rows import Node, parts_of, preserved_by
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES, Thread
from ctx_sidecar.kernels.continuation import back_to
from ctx_sidecar.providers.media import cut_images_short

_CUT_SHORT = "ctx-sidecar: cut short"  # our mark on a row in memory


class Item(Struct, frozen=True):
    """One response, or one other row, with what it adds to a request."""

    node: Node  # the row that gives its entry the id
    role: str
    parts: list[Json]


class Context(NamedTuple):
    items: list[Item]  # oldest first
    start: int  # the offset of the compaction, or of the first row, with which it begins
    cleared: Collection[str] = ()  # the calls whose results are sent empty


def context_at(thread: Thread, branch: Iterator[Node]) -> Context:
    """`branch` is newest first, and is read only as far back as its last compaction."""
    groups = by_response(map(_lightened, branch))
    newest_first: list[list[Node]] = []
    start = 0
    for group in groups:
        node = group[-1]
        start = node.offset
        if node.kind == "compaction":
            newest_first = _with_preserved(thread, node, newest_first, groups)
            break
        newest_first.append(group)
    return _context(newest_first, start)


def context_since(reply: Entry, branch: Iterator[Node]) -> Context | None:
    """What the branch has gained with this reply and after it. None unless it has only grown, and little."""
    groups = back_to(
        by_response(map(_lightened, branch)), reply.handle.offset, lambda group: group[-1].offset
    )
    if not groups or any(group[-1].kind in ("compaction", "rewrite") for group in groups):
        return None
    context = _context(groups, reply.handle.offset)
    return context if context.items and context.items[0].node.id == reply.id else None


def with_whole_images(file: JsonlFile, item: Item, context: Context) -> Item:
    """The item as it was sent. Its row is read again if its images were cut short."""
    row = file.row_at(item.node.offset) if _CUT_SHORT in item.node.data else None
    return _item([item.node._replace(data=row.data)], context.cleared) if row else item


def _lightened(node: Node) -> Node:
    """Takes out of the node's row what is large and is not needed, since a whole context is held at once."""
    node.data.pop("toolUseResult", None)  # the result once more, for the kernel's own screen
    if node.kind != "reply" and cut_images_short(node.data, node.end - node.offset):
        node.data[_CUT_SHORT] = True
    return node


def _context(newest_first: list[list[Node]], start: int) -> Context:
    cleared = _cleared_calls(newest_first)
    items = (_item(group[::-1], cleared) for group in reversed(newest_first))
    return Context([item for item in items if item.parts or unstored_wording(item.node.data)], start, cleared)


def as_messages(items: list[Item]) -> list[Json]:
    """Roughly as the kernel sends them. It moves reminders about, but leaves none out."""
    return [
        {"role": role, "content": [_as_written(part) for item in run for part in item.parts]}
        for role, run in groupby((item for item in items if item.parts), key=lambda item: item.role)
    ]


def _as_written(part: Json) -> Json:
    """The kernel adds a plan's file to the stored call that ends planning, but does not send it."""
    arguments = as_dict(part.get("input"))
    if part.get("name") != "ExitPlanMode" or "planFilePath" not in arguments:
        return part
    return part | {"input": {key: value for key, value in arguments.items() if not key.startswith("plan")}}


def _with_preserved(
    thread: Thread, boundary: Node, later: list[list[Node]], earlier: Iterator[list[Node]]
) -> list[list[Node]]:
    preserved, offset = preserved_by(boundary), boundary.offset
    # A fork holds them only after the summary, where `later` already has them.
    first = thread.find(preserved.ids[0], offset, offset - NEARBY_BYTES) if preserved.ids else None
    if first is None:
        return later
    ids = set(preserved.ids)
    since_first = takewhile(lambda group: group[0].offset >= first.offset, earlier)
    kept = [group for group in since_first if preserved.ends_only or any(node.id in ids for node in group)]
    later_ids = [group[0].id for group in later]
    anchor = later_ids.index(preserved.anchor_id) if preserved.anchor_id in later_ids else len(later)
    return [*later[:anchor], *kept, *later[anchor:]]


def _cleared_calls(groups: list[list[Node]]) -> set[str]:
    """The calls whose results some versions drop from the context, while their rows stay as they were."""
    rewrites = (group[0].data for group in groups if group[0].kind == "rewrite")
    lists = (as_dict(data.get("microcompactMetadata")).get("compactedToolIds") for data in rewrites)
    return {as_text(call_id) for listed in lists for call_id in as_list(listed)} - {""}


def _item(rows: list[Node], cleared: Collection[str]) -> Item:
    node = rows[0]
    if node.kind == "reply":
        was_sent = node.data.get("isApiErrorMessage") is not True
        return Item(node, "assistant", [part for row in rows for part in parts_of(row.data) if was_sent])
    if node.data["type"] == "attachment":
        parts = sent_parts(node.data)
        if node.data.get("renderedRole") != "system":
            return Item(node, "user", parts)
        texts = (unwrapped(as_text(part.get("text"))) for part in parts)
        return Item(node, "system", [{"type": "text", "text": text} for text in texts])
    if not node.is_message and node.kind not in ("input", "modelChange"):
        return Item(node, "user", [])
    parts = [
        part | {"content": ""} if as_text(part.get("tool_use_id")) in cleared else part
        for part in parts_of(node.data)
    ]
    return Item(node, "user", parts)
