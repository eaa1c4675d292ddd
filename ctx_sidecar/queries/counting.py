"""From a prompt to counted parts."""

from typing import TYPE_CHECKING

from ctx_sidecar.core.branch.pairing import UNKNOWN_MODEL
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name
from ctx_sidecar.core.prompt.breakdown import as_part, part_ids
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.held_replies import HeldReply
from ctx_sidecar.core.prompt.labels import labelled
from ctx_sidecar.journal.allow_list import storable
from ctx_sidecar.kernels import all_kernels
from ctx_sidecar.protocol.base import RequestState
from ctx_sidecar.protocol.breakdown import Origin
from ctx_sidecar.providers import detect_api, parse_request, thinking_level
from ctx_sidecar.providers.gaps import cleared_results

if TYPE_CHECKING:
    from ctx_sidecar.sidecar import Sidecar

# A total of about twice our count, in a request too large for framing to explain it.
_DOUBLED = (1.7, 2.15)
_LEAST_DOUBLED = 5_000
_DOUBLED_MESSAGE = (
    "The reported input is about twice what the whole request holds. The gateway may include cached tokens "
    "in input_tokens, so that they count twice"
)


def count_prompt(
    sidecar: "Sidecar",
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
    measurement = sidecar.counter.measure(
        prompt, model, sidecar.on_progress, sidecar.counting_problems, rough, replies
    )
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
        sidecar.counting_problems.add("totalInDoubt", _DOUBLED_MESSAGE)
    return CountedRequest(
        request_id,
        model,
        state,
        origin,
        total,
        size,
        blocks,
        parts,
        prompt.missing + cleared_results(prompt, whole),
        measurement.framing,
        workspace,
        measurement.keeps_thinking,
        thinking_level(prompt.options),
    )


def count_saved_body(sidecar: "Sidecar", body: Json, model: str | None) -> CountedRequest:
    api = detect_api(body)
    if api is None:
        message = "Not a request body: it has no `messages`, `input` or `contents`"
        raise SidecarError("unreadableSession", message)
    # Read as a recorded one is, so that a bulky field which we do not know leaves a gap here too.
    prompt = parse_request(api, storable({"body": body})["body"])
    # Nothing says which kernel sent it, so it goes to the one whose markers explain the most of it.
    prompt = max([prompt, *(kernel.attribute(prompt) for kernel in all_kernels())], key=_source_count)
    model = model or as_name(body.get("model")) or ("gemini" if api == "gemini" else UNKNOWN_MODEL)
    return count_prompt(sidecar, prompt, request_id="saved", model=model, state="pending", origin="recorded")


def _is_doubled(total: int | None, whole: int | None) -> bool:
    return bool(total and whole and whole >= _LEAST_DOUBLED and _DOUBLED[0] <= total / whole <= _DOUBLED[1])


def _source_count(prompt: Prompt) -> int:
    return len({(block.category, block.group) for block in prompt.blocks})
