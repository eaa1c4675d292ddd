"""The markers that pi and oh-my-pi share."""

import re
from collections.abc import Callable

from ctx_sidecar.core.prompt.content import Block, Source, Span
from ctx_sidecar.core.prompt.subjects import path_in
from ctx_sidecar.kernels.spans import SUMMARY, attached_file, enclosed, whole

_WRAPPED_SUMMARY = re.compile(
    r"(?:[^<]{0,300}|Context replaced\..{0,1000}?\n)<(summary|handoff)>\n.*</\1>\s*", re.DOTALL
)
_FILE_START = re.compile(r'^<file (?:path|name)="([^"\n]+)">\n', re.MULTILINE)
_FILE_END = re.compile(r"\n</file>$", re.MULTILINE)
_SKILL_FILE = re.compile(r"(?:.*[\\/])?skills[\\/](?:.*[\\/])?([^\\/]+)[\\/]SKILL\.md")


def skill_read_by(call: Block) -> Source | None:
    found = _SKILL_FILE.fullmatch((path_in(call.data) or "")[-500:]) if call.group == "read" else None
    return Source("skills", found[1]) if found else None


def files_in(text: str, start: int, end: int, source: Callable[[str], Source]) -> list[Span]:
    return enclosed(_FILE_START, _FILE_END, text, start, end, source)


def common_user_spans(text: str) -> list[Span]:
    if text.endswith((">", ">\n")) and _WRAPPED_SUMMARY.fullmatch(text):
        return whole(text, SUMMARY)
    if text.startswith("<file "):
        return files_in(text, 0, len(text), attached_file)
    return []
