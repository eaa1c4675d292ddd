"""The rule about content that is sent twice."""

import re
from collections.abc import Iterator

from ctx_sidecar.analysis.findings.finding import Finding, Subject, ids_of
from ctx_sidecar.analysis.parts import Piece, size_of
from ctx_sidecar.core.blocks import subject as subject_of_call
from ctx_sidecar.core.wording import one_line

_LEAST_COPY = 200
_LEAST_FREED = 500
# An earlier read of a file is a copy if a later one holds this much of it.
_OVERLAP = 0.9
# Each read is compared with this many later ones, which keeps a file read in many slices cheap.
_READS_COMPARED = 16
_LINE_NUMBER = re.compile(r"^ *\d+(?:#\w+)?[\t:|→] ?", re.MULTILINE)


def duplicates(subject: Subject) -> Iterator[Finding]:
    for kept, copies in _copies(subject):
        tokens = size_of(copies)
        if tokens >= _LEAST_FREED:
            same = all(copy.block.text == kept.block.text for copy in copies)
            earlier = (
                "The earlier copy takes" if len(copies) == 1 else f"The {len(copies)} earlier copies take"
            )
            yield Finding(
                "duplicate",
                tokens,
                f"{one_line(kept.part.label, 120)} is in the context {len(copies) + 1} times",
                f"The text is {'' if same else 'nearly '}the same. {earlier} {subject.amount(tokens)}.",
                "Compact to drop the copies, and tell the agent to use what it has already read.",
                ids_of(copies),
            )


def _copies(subject: Subject) -> list[tuple[Piece, list[Piece]]]:
    """The newest instance of each content, with its earlier copies."""
    paths = {b.call_id: subject_of_call(b.data) for _, b in subject.pieces if b.kind == "toolCall"}
    by_text: dict[str, tuple[Piece, list[Piece]]] = {}
    by_path: dict[str, list[tuple[set[str], list[Piece]]]] = {}
    for piece in filter(_is_content, reversed(subject.open)):
        part, block = piece
        if block.text in by_text:
            by_text[block.text][1].append(piece)
            continue
        path = part.label if part.kind == "file" else paths.get(block.call_id) if block.call_id else None
        lines = _lines(block.text) if path else set()
        later_reads = by_path.setdefault(path, []) if path else []
        holders = (copies for later, copies in later_reads[-_READS_COMPARED:] if _is_within(lines, later))
        if (holder := next(holders, None)) is not None:
            holder.append(piece)
        else:
            by_text[block.text] = piece, []
            later_reads.append((lines, by_text[block.text][1]))
    return list(by_text.values())


def _is_content(piece: Piece) -> bool:
    loaded = piece.part.kind == "instructions" and piece.part.category == "skills"
    return (
        piece.size >= _LEAST_COPY
        and bool(piece.block.text)
        and (loaded or piece.part.kind in ("toolResult", "file"))
    )


def _lines(text: str) -> set[str]:
    """Without the numbers that read tools add, which shift with every edit."""
    return set(_LINE_NUMBER.sub("", text).splitlines())


def _is_within(lines: set[str], later: set[str]) -> bool:
    return sum(map(len, lines & later)) >= _OVERLAP * max(sum(map(len, lines)), 1)
