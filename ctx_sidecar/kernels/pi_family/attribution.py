"""Attributing a request of pi or oh-my-pi by what its text and tool calls show."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ctx_sidecar.core.prompt.blocks import subject
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split
from ctx_sidecar.kernels.spans import SUMMARY, attached_file, enclosed

_WRAPPED_SUMMARY = re.compile(
    r"(?:[^<]{0,300}|Context replaced\..{0,1000}?\n)<(summary|handoff)>\n.*</\1>\s*", re.DOTALL
)
_FILE_START = re.compile(r'^<file (?:path|name)="([^"\n]+)">\n', re.MULTILINE)
_FILE_END = re.compile(r"\n</file>$", re.MULTILINE)
_SKILL_FILE = re.compile(r"(?:.*[\\/])?skills[\\/](?:.*[\\/])?([^\\/]+)[\\/]SKILL\.md")

Spans = Callable[[str], Iterable[Span]]


def attribute(
    prompt: Prompt, in_system: Spans, in_user: Spans, of_tool: Callable[[Block], Source | None]
) -> Prompt:
    """`of_tool` is asked about each definition and call. A result follows its call."""
    attributed: list[Block] = []
    calls: dict[str, Source] = {}
    for block in prompt.blocks:
        if block.kind == "instructions":
            attributed += split(block, in_system(block.text))
        elif block.kind == "message" and block.role == "user":
            attributed += split(block, list(in_user(block.text)) or _common_user_spans(block.text))
        elif block.kind in ("definition", "toolCall"):
            source = of_tool(block)
            attributed.append(assign(block, source) if source else block)
            if block.call_id:
                calls.pop(block.call_id, None)
                if source:
                    calls[block.call_id] = source
        else:
            source = calls.get(block.call_id or "")
            attributed.append(assign(block, source) if source else block)
    return replace(prompt, blocks=attributed)


def skill_read_by(call: Block) -> Source | None:
    found = _SKILL_FILE.fullmatch((subject(call.data) or "")[-500:]) if call.group == "read" else None
    return Source("skills", found[1]) if found else None


def tagged(text: str, tag: str) -> tuple[int, int] | None:
    """Where the first `<tag>` that stands on a line of its own begins and ends."""
    start = f"\n{text}".find(f"\n<{tag}>\n")
    end = text.find(f"\n</{tag}>", start) if start >= 0 else -1
    return (start, end + len(tag) + 4) if end >= 0 else None


def files_in(text: str, start: int, end: int, source: Callable[[str], Source]) -> list[Span]:
    return enclosed(_FILE_START, _FILE_END, text, start, end, source)


def _common_user_spans(text: str) -> list[Span]:
    if text.endswith((">", ">\n")) and _WRAPPED_SUMMARY.fullmatch(text):
        return [Span(0, len(text), SUMMARY)]
    if text.startswith("<file "):
        return files_in(text, 0, len(text), attached_file)
    return []
