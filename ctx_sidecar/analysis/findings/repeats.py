"""Rules about content that is sent twice, or that later content has made obsolete."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ctx_sidecar.analysis.findings.examination import Examination, ids_of
from ctx_sidecar.analysis.parts import size_of
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.content import Subject
from ctx_sidecar.core.text.language import tr, trn
from ctx_sidecar.core.text.wording import listed, one_line, plural, sentence, short_count
from ctx_sidecar.protocol.findings import Finding

_LEAST_COPY = 200
_LEAST_FREED = 500
# Copies of one thing are worth a finding of their own from this share of the request on.
_LEAST_SHARE = 0.03
_LEAST_SUPERSEDED, _LEAST_SUPERSEDED_SHARE = 2_000, 0.05
_EXAMPLES = 3
# An earlier read of a file is a copy if a later one holds this much of it.
_OVERLAP = 0.9
# With this much in a later read, it is the same stretch of the file as that was before an edit.
_OUTDATED_OVERLAP = 0.5
# Each read is compared with this many later ones, which keeps a file read in many slices cheap.
_READS_COMPARED = 16
# The panel asks the same again after each turn. This covers the results of a full context.
_MOST_REMEMBERED = 8192
_LINE_NUMBER = re.compile(r"^ *\d+(?:#\w+)?[\t:|→] ?", re.MULTILINE)
# A command that only prints one file.
_SHOWN_FILE = re.compile(
    r"""(?:cat|nl|head|tail|sed -n|type|Get-Content) (?:[^|;&<>\n]* )?"""
    r"""["']?([^\s|;&<>"']+)["']?(?: \| sed -n \S+)?"""
)

Repeated = tuple[PartWithBlock, list[PartWithBlock]]  # the newest instance, and the earlier ones


def repeated_contents(examination: Examination) -> Iterator[Finding]:
    contents = examination.open_pieces(_is_content)
    large = [p for p in reversed(contents) if (p.part.tokens or 0) >= _LEAST_COPY and p.block.text]
    suspects = _with_a_namesake(large)
    yield from _duplicates(examination, suspects)
    yield from _superseded_results(
        examination, [p for p in suspects if p.part.id not in examination.closed_ids]
    )


def _duplicates(examination: Examination, suspects: list[PartWithBlock]) -> Iterator[Finding]:
    for kept, copies in _repeats(suspects, _OVERLAP, by_command=False):
        tokens = size_of(copies)
        if examination.way_to_shed and tokens >= max(_LEAST_FREED, _LEAST_SHARE * examination.whole):
            same = all(copy.block.text == kept.block.text for copy in copies)
            likeness = tr("The text is the same.") if same else tr("The text is nearly the same.")
            amount = examination.amount(tokens)
            earlier = trn(
                "The earlier copy takes {amount}.",
                "The {count} earlier copies take {amount}.",
                len(copies),
                amount=amount,
            )
            yield Finding(
                "duplicate",
                tokens,
                tr(
                    "{label} is in the context {count} times",
                    label=one_line(kept.part.label, 120),
                    count=len(copies) + 1,
                ),
                f"{likeness} {earlier}",
                tr(
                    "{remedy}, and tell the agent to use what it has already read.",
                    remedy=examination.way_to_shed,
                ),
                ids_of(copies),
            )


def _superseded_results(examination: Examination, suspects: list[PartWithBlock]) -> Iterator[Finding]:
    """Results for a file or command that was read or run again later."""
    repeats = sorted(_repeats(suspects, _OUTDATED_OVERLAP, by_command=True), key=lambda r: -size_of(r[1]))
    earlier = [piece for _, some in repeats for piece in some]
    tokens, shed = size_of(earlier), examination.way_to_shed
    if shed and tokens >= max(_LEAST_SUPERSEDED, _LEAST_SUPERSEDED_SHARE * examination.whole):
        examples = [
            tr(
                "{label} ({count} times, {tokens})",
                label=one_line(kept.part.label, 120),
                count=len(some) + 1,
                tokens=short_count(size_of(some)),
            )
            for kept, some in repeats[:_EXAMPLES]
        ]
        yield Finding(
            "supersededResults",
            tokens,
            tr(
                "{results} of files and commands that were read or run again later",
                results=plural(len(earlier), "result"),
            ),
            tr(
                "The outdated ones take {amount}: above all {names}.",
                amount=examination.amount(tokens),
                names=listed(examples),
            ),
            sentence(examination.remedies.drop_old_results or shed),
            ids_of(earlier),
        )


def _repeats(newest_first: list[PartWithBlock], overlap: float, by_command: bool) -> list[Repeated]:
    """With `by_command`, a command's output stands for its earlier ones however much they differ."""
    found: dict[str, Repeated] = {}  # by text
    by_subject: dict[str, list[Repeated]] = {}
    for piece in newest_first:
        text, subject = piece.block.text, piece.block.subject
        if text in found:
            found[text][1].append(piece)
            continue
        path = _file_shown(subject) if subject else None
        command = subject.text if subject and subject.kind == "command" and not path else None
        key = path or command
        later = by_subject.setdefault(key, []) if key else []
        for kept, earlier in later[-_READS_COMPARED:]:
            if (command and by_command) or _share_within(text, kept.block.text) >= overlap:
                earlier.append(piece)
                break
        else:
            found[text] = piece, []
            later.append(found[text])
    return [repeated for repeated in found.values() if repeated[1]]


@lru_cache(maxsize=_MOST_REMEMBERED)
def _file_shown(subject: Subject) -> str | None:
    """By its name alone: tools spell a path in different ways, and the text has to match anyway."""
    shown = _SHOWN_FILE.fullmatch(subject.text[:1000]) if subject.kind == "command" else None
    path = shown[1] if shown else subject.text if subject.kind == "file" else None
    return re.split(r"[\\/]", path)[-1] if path else None


def _with_a_namesake(contents: list[PartWithBlock]) -> list[PartWithBlock]:
    """Those that share their text or their subject with another. In a long context that is a small share."""
    texts = [block.text for _, block in contents]
    names = [block.subject and (_file_shown(block.subject) or block.subject.text) for _, block in contents]
    repeated = {
        key
        for keys in (texts, names)
        if len(set(keys)) < len(keys)
        for key, times in Counter(keys).items()
        if key and times > 1
    }
    if not repeated:
        return []
    return [
        piece
        for piece, text, name in zip(contents, texts, names, strict=True)
        if text in repeated or name in repeated
    ]


def _is_content(piece: PartWithBlock) -> bool:
    return piece.part.kind in ("toolResult", "file") or piece.block.purpose == "loadedSkill"


@lru_cache(maxsize=_MOST_REMEMBERED)
def _share_within(text: str, later: str) -> float:
    """How much of the text's lines the later one has too."""
    lines = _lines(text)
    return sum(map(len, lines & _lines(later))) / max(sum(map(len, lines)), 1)


@lru_cache(maxsize=2 * _READS_COMPARED)
def _lines(text: str) -> set[str]:
    """Without the numbers that read tools add, which shift with every edit."""
    return set(_LINE_NUMBER.sub("", text).splitlines())
