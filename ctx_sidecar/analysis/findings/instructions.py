"""Rules about instruction files and skills."""

from collections.abc import Iterator
from itertools import accumulate

from ctx_sidecar.analysis.findings.examination import Examination, advised, by_group, ids_of
from ctx_sidecar.analysis.parts import is_users_own, size_of
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import listed, one_line, plural
from ctx_sidecar.protocol.findings import Finding

_LARGE = 3_000
# Below this share of the request, trimming would not be noticed.
_LEAST_SHARE = 0.03
_ENTRIES_NAMED = 3
_LONG_CONTEXT = 50_000
_EDGE_SHARE = 0.2
_LEAST_BURIED = 200
_MOST_MESSAGES_SINCE = 2


def large_instruction_files(examination: Examination) -> Iterator[Finding]:
    files = examination.open_pieces(lambda piece: piece.block.purpose == "instructionFile")
    for members in by_group(files).values():
        tokens = size_of(members)
        if _is_large(examination, tokens):
            yield Finding(
                "largeInstructions",
                tokens,
                tr("Instruction file {label} is large", label=one_line(members[0].part.label, 120)),
                tr("It takes {amount}, before any work is done.", amount=examination.amount(tokens)),
                tr("Keep the rules that every task needs; move the rest to skills or files read on demand."),
                ids_of(members),
            )


def large_skill_listing(examination: Examination) -> Iterator[Finding]:
    listing = examination.open_pieces(lambda piece: piece.block.purpose == "skillListing")
    tokens, remedy = size_of(listing), examination.remedies.switch_off_skill
    if not (remedy and _is_large(examination, tokens)):
        return
    entries = {name: some for name, some in by_group(listing).items() if name != "skill listing"}
    loaded = {part.group for part, _ in examination.pieces if part.category == "skills" and not part.fixed}
    idle = [some[-1] for name, some in entries.items() if name not in loaded]
    idle.sort(key=lambda piece: -piece.size)
    if not idle:
        return
    named = listed([f"{one_line(part.group, 80)} ({part.tokens:,})" for part, _ in idle[:_ENTRIES_NAMED]])
    evidence = tr(
        "It takes {amount}, for {skills}.",
        amount=examination.amount(tokens),
        skills=plural(len(entries), "skill"),
    )
    step = advised(tr("For each that this project does not need"), remedy, one_line(idle[0].part.group, 80))
    # Some kernels send the listing anew whenever a session is resumed.
    copies = size_of(piece for some in entries.values() for piece in some[:-1])
    if copies >= _LARGE and examination.way_to_shed:
        evidence += tr(" Entries that were sent again take {copies:,} of that.", copies=copies)
        step = tr("{remedy} to drop the repeats. {step}", remedy=examination.way_to_shed, step=step)
    evidence += tr(" The longest that are not loaded: {named}.", named=named)
    yield Finding(
        "largeSkillListing", tokens, tr("The skill listing is large"), evidence, step, ids_of(listing)
    )


def buried_skills(examination: Examination) -> Iterator[Finding]:
    """Only the skill that was loaded last, and lately: the work has moved on from the others.

    Only known tokens count towards the distance from either end, so unknown parts cannot mislead.
    """
    bodies = examination.open_pieces(lambda p: p.block.purpose == "loadedSkill" and not p.part.fixed)
    if not bodies or examination.whole < _LONG_CONTEXT:
        return
    last = bodies[-1]
    since = examination.pieces[examination.pieces.index(last) :]
    if sum(is_users_own(piece.part) for piece in since) > _MOST_MESSAGES_SINCE:
        return
    sizes = accumulate(piece.size for piece in examination.pieces)
    end = next(end for piece, end in zip(examination.pieces, sizes, strict=True) if piece is last)
    before, after = end - last.size, examination.request.counted - end
    if last.size >= _LEAST_BURIED and min(before, after) >= _EDGE_SHARE * examination.whole:
        yield Finding(
            "buriedInstructions",
            0,
            tr("Skill {name} sits in the middle of a long context", name=one_line(last.part.group, 120)),
            tr(
                "{before:,} tokens come before it and {after:,} after it. Models attend least there.",
                before=before,
                after=after,
            ),
            tr("If the agent has stopped following it, invoke it again."),
            [last.part.id],
        )


def _is_large(examination: Examination, tokens: int) -> bool:
    return tokens >= max(_LARGE, _LEAST_SHARE * examination.whole)
