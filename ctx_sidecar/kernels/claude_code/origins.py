"""Which row each block of a request came from."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_text
from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.kernels.claude_code.attachments import REMINDER_CLOSE, REMINDER_OPEN, unwrapped
from ctx_sidecar.kernels.claude_code.messages import Item
from ctx_sidecar.kernels.claude_code.rows import Node

Traced = tuple[Block, Node | None]

_REMINDER_STARTS = re.compile(rf"{REMINDER_OPEN}|\A\s*")
_PARAGRAPH_STARTS = re.compile(rf"{REMINDER_OPEN}|\A\s*|\n\n+")


class Origins:
    """Matches blocks to rows. Each row is matched once, so equal texts go to their rows in order."""

    def __init__(self, items: Iterable[Item], earlier: "Origins | None" = None) -> None:
        """`earlier` has traced the messages before these items. The rows that it left over come first."""
        self._by_content: defaultdict[tuple[str, str], deque[Node]] = defaultdict(deque)
        self._by_call: dict[tuple[bool, str], Node] = {}
        self._attached: defaultdict[str, list[tuple[str, Node]]] = defaultdict(list)
        # The keys of `_by_content` and `_attached` under which a block found no row.
        self._missed: set[tuple[str, str] | str] = set(earlier._missed) if earlier else set()
        for item in items:
            self._add(item)
        self.has_row_for_earlier_block = not self._missed.isdisjoint([*self._by_content, *self._attached])
        if earlier:
            for key, rows in earlier._by_content.items():
                self._by_content[key].extendleft(reversed(rows))
            for line, attached in earlier._attached.items():
                self._attached[line][:0] = attached

    def _add(self, item: Item) -> None:
        for part in item.parts:
            text = as_text(part.get("text")) or as_text(part.get("thinking"))
            if call_id := as_text(part.get("tool_use_id")):
                self._by_call[False, call_id] = item.node
            elif call_id := as_text(part.get("id")):
                self._by_call[True, call_id] = item.node
            elif item.node.data["type"] == "attachment" and text:
                inner = unwrapped(text).strip()
                self._attached[_line_at(inner, 0)].append((inner, item.node))
            elif text or part.get("type") == "image":
                self._by_content[item.role, text.strip()].append(item.node)

    def call_ids(self) -> set[str]:
        return {call_id for _, call_id in self._by_call}

    def trace(self, blocks: list[Block]) -> Iterator[Traced]:
        """Blocks are cut where attachments were joined into them."""
        nodes = [self._row_of(block) for block in blocks]
        for place, (block, node) in enumerate(zip(blocks, nodes, strict=True)):
            if node is None and not block.text:  # sealed thinking or a document, known only by its neighbours
                beside = (n for n in (place + 1, place - 1) if 0 <= n < len(blocks) and nodes[n])
                node = next((nodes[n] for n in beside if blocks[n].message == block.message), None)
            for piece, origin in self._cut(block, node):
                yield replace(piece, entry_id=origin.id) if origin else piece, origin

    def _row_of(self, block: Block) -> Node | None:
        if block.call_id:
            return self._by_call.get((block.kind == "toolCall", block.call_id))
        if block.message is None or not (block.text or block.image):
            return None
        key = block.role, block.text.strip()
        if not (rows := self._by_content.get(key)):
            self._missed.add(key)
            return None
        if len(rows) == 1:
            del self._by_content[key]
        return rows.popleft()

    def _cut(self, block: Block, node: Node | None) -> Iterator[Traced]:
        text, position = block.text, 0
        may_hold_some = block.message is not None and block.role != "assistant"
        if may_hold_some and (node is None or (block.kind == "toolResult" and REMINDER_OPEN in text)):
            for start, end, attachment in self._attachments_in(block):
                if text[position:start].strip() or (block.call_id and not position):
                    yield replace(block, text=text[position:start]), node
                    position = start
                end = end if text[end:].strip() else len(text)
                yield replace(block, text=text[position:end]), attachment
                position = end
        if not position or position < len(text):
            yield replace(block, text=text[position:]) if position else block, node

    def _attachments_in(self, block: Block) -> Iterator[tuple[int, int, Node]]:
        text, end = block.text, 0
        for found in (_PARAGRAPH_STARTS if block.role == "system" else _REMINDER_STARTS).finditer(text):
            start, is_wrapped = found.end(), found[0] == REMINDER_OPEN
            if start < end or (block.call_id and not is_wrapped):
                continue
            line = _line_at(text, start)
            waiting = self._attached.get(line, [])
            match = next((each for each in waiting if text.startswith(each[0], start)), None)
            if match is None:
                self._missed.add(line)
                continue
            waiting.remove(match)
            if not waiting:
                del self._attached[line]
            end = start + len(match[0])
            closing = text.find(REMINDER_CLOSE, end) if is_wrapped else -1
            if closing >= 0 and not text[end:closing].strip():
                end = closing + len(REMINDER_CLOSE)
            yield found.start() if is_wrapped else start, end, match[1]


def _line_at(text: str, start: int) -> str:
    return text[start : start + 200].partition("\n")[0].rstrip()
