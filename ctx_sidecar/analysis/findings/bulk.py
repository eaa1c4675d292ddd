"""Rules about parts that are too large, or badly placed."""

import re
from collections.abc import Iterator
from itertools import accumulate

from ctx_sidecar.analysis.findings.finding import Finding, Subject, by_group, ids_of
from ctx_sidecar.analysis.parts import Piece, size_of
from ctx_sidecar.core.wording import one_line

_LARGE_RESULT = 10_000
# In a small window less is too much: a twentieth of it, down to this floor.
_LARGE_RESULT_SHARE = 0.05
_LEAST_LARGE_RESULT = 2_000
_LARGE_FILE = 3_000
_LARGE_LISTING = 3_000
_LONG_CONTEXT = 50_000
_EDGE_SHARE = 0.2
_LEAST_BURIED = 200
_FILE_NAME = re.compile(r"\.\w{2,12}$|[\\/]")


def oversized_results(subject: Subject) -> Iterator[Finding]:
    in_window = max(_LARGE_RESULT_SHARE * (subject.request.size or float("inf")), _LEAST_LARGE_RESULT)
    for piece in subject.open:
        part = piece.part
        # A skill that was loaded through a tool is wanted whole.
        if (
            part.kind == "toolResult"
            and part.category != "skills"
            and piece.size >= min(_LARGE_RESULT, in_window)
        ):
            yield Finding(
                "oversizedResult",
                piece.size,
                f"The result of {one_line(part.label, 120)} is very large",
                f"It takes {subject.amount(piece.size)}, and is sent again with every request.",
                "Compact to drop it. Next time have the agent search, or ask for a range of lines.",
                [part.id],
            )


def large_instruction_files(subject: Subject) -> Iterator[Finding]:
    for path, members in by_group(filter(_is_instruction_file, subject.open)).items():
        tokens = size_of(members)
        if tokens >= _LARGE_FILE:
            yield Finding(
                "largeInstructions",
                tokens,
                f"Instruction file {one_line(path, 120)} is large",
                f"It takes {subject.amount(tokens)}, before any work is done.",
                "Keep the rules that every task needs; move the rest to skills or files read on demand.",
                ids_of(members),
            )


def large_skill_listing(subject: Subject) -> Iterator[Finding]:
    listed = [piece for piece in subject.open if piece.part.category == "skills" and _is_listing(piece)]
    tokens = size_of(listed)
    if tokens >= _LARGE_LISTING:
        longest = max(listed, key=lambda piece: piece.size)
        detail = f" The longest entry is {one_line(longest.part.label, 80)}, with {longest.size:,}."
        yield Finding(
            "largeSkillListing",
            tokens,
            "The skill listing is large",
            f"It takes {subject.amount(tokens)}, whether or not a skill is used."
            + (detail if len(listed) > 1 else ""),
            "Disable the skills that this project does not use, and shorten the longest descriptions.",
            ids_of(listed),
        )


def buried_instructions(subject: Subject) -> Iterator[Finding]:
    """Only known tokens count towards the distance from either end, so unknown parts cannot mislead."""
    if subject.whole < _LONG_CONTEXT:
        return
    edge, counted = _EDGE_SHARE * subject.whole, subject.request.counted
    sizes = accumulate(piece.size for piece in subject.pieces)
    ends = dict(zip((piece.part.id for piece in subject.pieces), sizes, strict=True))
    for name, members in by_group(filter(_is_guidance, subject.open)).items():
        last = members[-1]  # loading it again has mended it
        before, after = ends[last.part.id] - last.size, counted - ends[last.part.id]
        if last.size >= _LEAST_BURIED and min(before, after) >= edge:
            is_skill, shown = last.part.category == "skills", one_line(name, 120)
            yield Finding(
                "buriedInstructions",
                0,
                f"{'Skill' if is_skill else 'Instruction file'} {shown} sits in the middle of a long context",
                f"{before:,} tokens come before it and {after:,} after it. Models attend least there.",
                f"If the agent has stopped following it, {'invoke' if is_skill else 'mention'} it again.",
                [last.part.id],
            )


def _is_instruction_file(piece: Piece) -> bool:
    return piece.part.category == "systemPrompt" and _FILE_NAME.search(piece.part.group) is not None


def _is_listing(piece: Piece) -> bool:
    return piece.part.kind == "definition" or "listing" in piece.part.label


def _is_guidance(piece: Piece) -> bool:
    is_body = piece.part.category == "skills" and piece.part.kind != "toolCall" and not _is_listing(piece)
    return is_body or _is_instruction_file(piece)
