"""Rules about what a session piles up as it works: results and thinking."""

from collections.abc import Iterator
from itertools import groupby

from ctx_sidecar.analysis.findings.examination import Examination, advised, ids_of
from ctx_sidecar.analysis.parts import arrival_of, size_of
from ctx_sidecar.analysis.sources import grouped, source_of
from ctx_sidecar.core.prompt.counted import PartWithBlock
from ctx_sidecar.core.text.wording import listed, one_line, plural, short_count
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
_NEXT_TIME = {
    "file": "Next time have the agent search the file, or read a range of lines.",
    "command": "Next time have the agent filter the output, or send it to a file.",
    "pattern": "Next time have the agent search more narrowly.",
}


def oversized_results(examination: Examination) -> Iterator[Finding]:
    least = max(_floor(examination, _LARGE_RESULT, _LARGE_RESULT_OF_LIMIT), _LEAST_SHARE * examination.whole)
    if not (shed := examination.way_to_shed):
        return
    for part, block in examination.open:
        if part.tokens and part.tokens >= least and part.kind == "toolResult" and part.category != "skills":
            since = f" since {arrival_of(part)}" if part.first_request else ""
            next_time = _NEXT_TIME.get(block.subject.kind if block.subject else "", "")
            yield Finding(
                "oversizedResult",
                part.tokens,
                f"The result of {one_line(part.label, 120)} is very large",
                f"It takes {examination.amount(part.tokens)}, and has gone out with every request{since}.",
                f"{advised('Once the agent is done with it', shed)} {next_time}".strip(),
                [part.id],
            )


def old_results(examination: Examination) -> Iterator[Finding]:
    if not (shed := examination.way_to_shed):
        return
    left_out = _since_recent_replies(examination.pieces) | examination.closed_ids
    cohorts = (cohort for cohort in examination.request.cohorts if _is_traffic(cohort.first))
    traffic = [
        each._replace(pieces=some)
        for each in cohorts
        if (some := [p for p in each.pieces if p.part.id not in left_out])
    ]
    old = [piece for cohort in traffic for piece in cohort.pieces]
    if (tokens := size_of(old)) < _floor(examination, _LARGE_PILE, _LARGE_PILE_OF_LIMIT):
        return
    sources = grouped(traffic, lambda piece: source_of(piece, examination.request.workspace))[:_SOURCES_NAMED]
    most = listed([f"{group.name.label} ({short_count(size_of(group.pieces))})" for group in sources])
    calls = plural(len({piece.part.tool_call_id for piece in old}), "tool call")
    yield Finding(
        "oldResults",
        tokens,
        "Old tool calls and their results are piling up",
        f"{calls} from before the last {_RECENT_REPLIES} replies take {examination.amount(tokens)}:"
        f" above all {most}.",
        _ways_to_drop_results(examination, shed),
        ids_of(old),
    )


def thinking(examination: Examination) -> Iterator[Finding]:
    """A model that drops its thinking at the end of each turn needs no advice."""
    thoughts = [piece for piece in examination.open if piece.part.kind == "thinking"]
    tokens, think_less = size_of(thoughts), examination.remedies.think_less
    least = max(
        _floor(examination, _LARGE_THINKING, _LARGE_THINKING_OF_LIMIT), _LEAST_SHARE * examination.whole
    )
    steps = [
        *([f"{examination.way_to_shed} to drop it."] if examination.way_to_shed else []),
        *([advised("For routine work", think_less)] if think_less else []),
    ]
    if examination.request.keeps_thinking and tokens >= least and steps:
        yield Finding(
            "thinking",
            tokens,
            "The model's earlier thinking stays in the context",
            f"It takes about {examination.amount(tokens)}, and is sent again with every request.",
            " ".join(steps),
            ids_of(thoughts),
        )


def _ways_to_drop_results(examination: Examination, shed: str) -> str:
    remedies = examination.remedies
    step = f"{remedies.drop_old_results or shed}."
    if remedies.start_afresh and remedies.start_afresh != shed:
        step += " " + advised("Before an unrelated task", remedies.start_afresh)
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
