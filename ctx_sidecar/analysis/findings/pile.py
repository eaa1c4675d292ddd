"""Rules about what a session piles up as it works: results and thinking."""

from collections.abc import Iterator
from itertools import groupby

from ctx_sidecar.analysis.findings.examination import Examination, advised, ids_of
from ctx_sidecar.analysis.parts import arrival_of, size_of
from ctx_sidecar.analysis.sources import grouped, source_of
from ctx_sidecar.core.prompt.cohorts import PartWithBlock, known_size, without
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import listed, one_line, plural, sentence, short_count
from ctx_sidecar.protocol.findings import Finding

# A floor is so many tokens or, under a small limit, this share of the limit.
_LARGE_RESULT, _LARGE_RESULT_OF_LIMIT = 10_000, 0.05
_LARGE_PILE, _LARGE_PILE_OF_LIMIT = 30_000, 0.15
_LARGE_THINKING, _LARGE_THINKING_OF_LIMIT = 15_000, 0.08
_LEAST_FLOOR = 2_000
# Below this share of the request, a result is only one of many, and thinking is not why the context is full.
_LEAST_SHARE = 0.08
# The agent is probably still working with the results of its last few replies.
_RECENT_REPLIES = 5
_SOURCES_NAMED = 3
_NEXT_TIME = Labels[str](
    {
        "file": marked("Next time have the agent search the file, or read a range of lines."),
        "command": marked("Next time have the agent filter the output, or send it to a file."),
        "pattern": marked("Next time have the agent search more narrowly."),
    }
)


def oversized_results(examination: Examination) -> Iterator[Finding]:
    least = max(_floor(examination, _LARGE_RESULT, _LARGE_RESULT_OF_LIMIT), _LEAST_SHARE * examination.whole)
    if not (shed := examination.way_to_shed):
        return
    for part, block in examination.open_pieces(lambda p: p.part.kind == "toolResult" and _is_traffic(p)):
        if part.tokens and part.tokens >= least:
            since = tr(" since {request}", request=arrival_of(part)) if part.first_request else ""
            next_time = _NEXT_TIME.get(block.subject.kind if block.subject else "", "")
            yield Finding(
                "oversizedResult",
                part.tokens,
                tr("The result of {label} is very large", label=one_line(part.label, 120)),
                tr(
                    "It takes {amount}, and has gone out with every request{since}.",
                    amount=examination.amount(part.tokens),
                    since=since,
                ),
                " ".join(filter(None, [advised(tr("Once the agent is done with it"), shed), next_time])),
                [part.id],
            )


def old_results(examination: Examination) -> Iterator[Finding]:
    if not (shed := examination.way_to_shed):
        return
    traffic = without(examination.open_cohorts(_is_traffic), _since_recent_replies(examination.pieces))
    if (tokens := known_size(traffic) or 0) < _floor(examination, _LARGE_PILE, _LARGE_PILE_OF_LIMIT):
        return
    old = [piece for cohort in traffic for piece in cohort.pieces]
    sources = grouped(traffic, lambda piece: source_of(piece, examination.request.workspace))[:_SOURCES_NAMED]
    most = listed([f"{group.name.label} ({short_count(group.size)})" for group in sources])
    calls = plural(len({part.tool_call_id for part, _ in old}), "tool call")
    yield Finding(
        "oldResults",
        tokens,
        tr("Old tool calls and their results are piling up"),
        tr(
            "{calls} from before the last {count} replies take {amount}: above all {most}.",
            calls=calls,
            count=_RECENT_REPLIES,
            amount=examination.amount(tokens),
            most=most,
        ),
        _ways_to_drop_results(examination, shed),
        ids_of(old),
    )


def thinking(examination: Examination) -> Iterator[Finding]:
    """A model that drops its thinking at the end of each turn needs no advice."""
    thoughts = examination.open_pieces(lambda piece: piece.part.kind == "thinking")
    tokens, think_less = size_of(thoughts), examination.remedies.think_less
    least = max(
        _floor(examination, _LARGE_THINKING, _LARGE_THINKING_OF_LIMIT), _LEAST_SHARE * examination.whole
    )
    steps = [
        *([tr("{remedy} to drop it.", remedy=examination.way_to_shed)] if examination.way_to_shed else []),
        *([advised(tr("For routine work"), think_less)] if think_less else []),
    ]
    if examination.request.keeps_thinking and tokens >= least and steps:
        yield Finding(
            "thinking",
            tokens,
            tr("The model's earlier thinking stays in the context"),
            tr(
                "It takes about {amount}, and is sent again with every request.",
                amount=examination.amount(tokens),
            ),
            " ".join(steps),
            ids_of(thoughts),
        )


def _ways_to_drop_results(examination: Examination, shed: str) -> str:
    remedies = examination.remedies
    step = sentence(remedies.drop_old_results or shed)
    if remedies.start_afresh and remedies.start_afresh != shed:
        step += " " + advised(tr("Before an unrelated task"), remedies.start_afresh)
    return step


def _floor(examination: Examination, tokens: int, of_limit: float) -> float:
    limit = examination.inputs.limit
    return max(min(tokens, of_limit * limit.tokens), _LEAST_FLOOR) if limit else tokens


def _is_traffic(piece: PartWithBlock) -> bool:
    """A skill that was loaded through a tool is wanted whole."""
    is_of_a_call = piece.part.kind in ("toolCall", "toolResult") or (
        piece.part.kind == "image" and piece.block.tool
    )
    return bool(is_of_a_call) and piece.part.category != "skills"


def _since_recent_replies(some: list[PartWithBlock]) -> set[str]:
    """The ids of the parts from the fifth reply from the end on; of all, if there are fewer replies."""
    recent: set[str] = set()
    replies = 0
    for is_reply, run in groupby(reversed(some), key=lambda piece: piece.block.role == "assistant"):
        recent.update(piece.part.id for piece in run)
        replies += is_reply
        if replies == _RECENT_REPLIES:
            break
    return recent
