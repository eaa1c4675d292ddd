"""Sources that are known from outside a request's own text: a host's hints, and the transcript."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from ctx_sidecar.core.prompt.content import Block, Source, Span, assign, split
from ctx_sidecar.protocol.records import SourceHint


def apply_hints(blocks: list[Block], hints: list[SourceHint]) -> list[Block]:
    """Where two hints name the same tool or text, the later one wins."""
    by_tool = {hint.tool: hint for hint in hints if hint.tool}
    if by_tool:
        blocks = [_by_tool(block, by_tool) for block in blocks]
    # Of two texts that start at one place, the longer is the more exact hint.
    by_text = sorted(
        {hint.text: hint for hint in hints if hint.text}.values(), key=lambda h: -len(h.text or "")
    )
    if not by_text:
        return blocks
    # Markers may already have cut a hinted text into pieces, so each message is searched whole.
    runs = groupby(blocks, key=lambda block: (block.source, block.message, block.call_id))
    return [piece for _, run in runs for piece in _by_text(list(run), by_text)]


def annotate(recorded: list[Block], rebuilt: list[Block]) -> list[Block]:
    """Carry entry ids, and the sources of tool calls, from the transcript over to the recorded body."""
    by_call = {(block.kind, block.call_id): block for block in reversed(rebuilt) if block.call_id}
    by_text: dict[tuple[str, str], list[Block]] = {}
    for block in reversed(rebuilt):
        if block.entry_id and not block.call_id and (block.text or block.image):
            by_text.setdefault((block.role, block.text.strip()), []).append(block)

    def annotated(block: Block) -> Block:
        if block.call_id:
            twin = by_call.get((block.kind, block.call_id))
        else:
            twins = by_text.get((block.role, block.text.strip())) if block.text or block.image else None
            twin = twins.pop() if twins else None
        if twin is None:
            return block
        if twin.category != "conversation" and block.call_id and block.kind != "image":
            block = replace(block, category=twin.category, group=twin.group, label=twin.label)
        return replace(block, entry_id=twin.entry_id)

    return [annotated(block) for block in recorded]


def _by_tool(block: Block, hints: dict[str, SourceHint]) -> Block:
    # A tool that is reached through another one has its own name only as its group.
    hint = hints.get(block.tool or "")
    if hint is None and block.kind in ("definition", "toolCall", "toolResult"):
        hint = hints.get(block.label) or hints.get(block.group)
    if hint is None:
        return block
    # A call is always a call, but a result may be a file or a skill's instructions.
    kind = hint.kind if block.kind == "toolResult" else None
    return assign(block, Source(hint.category, hint.group, hint.label or block.label, kind))


def _by_text(run: list[Block], hints: list[SourceHint]) -> Iterator[Block]:
    spans = list(_occurrences("".join(block.text for block in run), hints))
    offset = 0
    for block in run:
        length = len(block.text)
        inside = [
            Span(max(span.start - offset, 0), min(span.end - offset, length), span.source) for span in spans
        ]
        yield from split(block, [span for span in inside if span.start < span.end])
        offset += length


def _occurrences(text: str, hints: list[SourceHint]) -> Iterator[Span]:
    for hint in hints:
        wanted, start = hint.text or "", 0
        while (start := text.find(wanted, start)) >= 0:
            yield Span(start, start + len(wanted), Source(hint.category, hint.group, hint.label, hint.kind))
            start += len(wanted)
