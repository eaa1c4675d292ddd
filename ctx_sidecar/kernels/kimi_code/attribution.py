"""Attributing a request of Kimi Code by what its text and tool names show."""

import re
from collections.abc import Iterator

from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, skill_called

# Instruction files stand in a fence that is longer than any of their own, so their headings are passed over.
_FILES = re.compile(r"^(`{4,})\n(?=<!-- From: )", re.MULTILINE)
_FILE = re.compile(r"^<!-- From: (.+) -->$", re.MULTILINE)
_HEADING = re.compile(r"^# (.+)$", re.MULTILINE)
_SKILL = re.compile(r"^- ([^\s:]+): .*\n(?: {2}.*\n?)+", re.MULTILINE)
_IN_MESSAGES: list[spans.Enclosure] = [
    (r'^<skill-loaded name="([^"\n]+)"', "</skill-loaded>", spans.skill_body),
    (r"\A<(system-reminder)>", "</{}>", lambda _: spans.REMINDER),
]


def attribute(prompt: Prompt) -> Prompt:
    return attribute_by(
        prompt,
        of_tool=_tool_source,
        in_system=_in_system,
        in_user=lambda text: spans.sections(_IN_MESSAGES, text),
    )


def _in_system(text: str) -> Iterator[Span]:
    fence = _FILES.search(text)
    start = fence.end() if fence else 0
    end = max(text.find(f"\n{fence[1]}\n", start), start) if fence else 0
    yield from spans.each_to_next(_FILE.finditer(text, start, end), end, spans.instruction_file)
    headings = (found for found in _HEADING.finditer(text) if not start <= found.start() < end)
    for heading, stop in spans.headed(headings, len(text)):
        if heading[1] == "Environment":
            yield Span(heading.start(), stop, spans.ENVIRONMENT)
        elif heading[1] == "Skills":
            listed = spans.each(_SKILL, text, heading.end(), stop, spans.listed_skill)
            yield from spans.filled(heading.start(), stop, spans.SKILL_LISTING, listed)


def _tool_source(block: Block) -> Source | None:
    server = spans.server_of(block.tool or "")
    return Source("connectors", server, block.label) if server else skill_called(block, "Skill")
