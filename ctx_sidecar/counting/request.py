"""From a prompt to counted parts."""

from typing import TYPE_CHECKING

from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prompt.breakdown import as_part, part_ids
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.held_replies import HeldReply
from ctx_sidecar.core.prompt.labels import labelled
from ctx_sidecar.protocol.base import RequestState
from ctx_sidecar.protocol.breakdown import Origin
from ctx_sidecar.providers import thinking_level
from ctx_sidecar.providers.gaps import cleared_results

if TYPE_CHECKING:  # it brings SQLite, which a workspace with no session does without
    from ctx_sidecar.counting.counter import Counter

# A total of about twice our count, in a request too large for framing to explain it.
_DOUBLED = (1.7, 2.15)
_LEAST_DOUBLED = 5_000
_DOUBLED_MESSAGE = (
    "The reported input is about twice what the whole request holds. The gateway may include cached tokens "
    "in input_tokens, so that they count twice"
)


def count_prompt(
    counter: "Counter",
    job: Job,
    prompt: Prompt,
    *,
    request_id: str,
    model: str,
    state: RequestState,
    origin: Origin,
    total: int | None = None,
    size: int | None = None,
    rough: bool = False,
    workspace: str | None = None,
    replies: list[HeldReply] | None = None,
) -> CountedRequest:
    measurement = counter.measure(prompt, model, job.on_progress, job.problems, rough, replies)
    seen = [
        (block, as_part(part_id, block, count))
        for part_id, block, count in zip(
            part_ids(prompt.blocks), labelled(prompt.blocks, workspace), measurement.counts, strict=True
        )
        if count is not None
    ]
    blocks, parts = [block for block, _ in seen], [part for _, part in seen]
    is_sized = not prompt.missing and all(part.tokens is not None for part in parts)
    whole = sum(part.tokens or 0 for part in parts) + measurement.framing if is_sized else None
    if prompt.api == "anthropic-messages" and _is_doubled(total, whole):
        job.problems.add("totalInDoubt", _DOUBLED_MESSAGE)
    return CountedRequest(
        id=request_id,
        model=model,
        state=state,
        origin=origin,
        total=total,
        size=size,
        blocks=blocks,
        parts=parts,
        missing=prompt.missing + cleared_results(prompt, whole),
        framing=measurement.framing,
        workspace=workspace,
        keeps_thinking=measurement.keeps_thinking,
        thinking_level=thinking_level(prompt.options),
    )


def _is_doubled(total: int | None, whole: int | None) -> bool:
    return bool(total and whole and whole >= _LEAST_DOUBLED and _DOUBLED[0] <= total / whole <= _DOUBLED[1])
