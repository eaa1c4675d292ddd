"""Counting a request body from a file. It belongs to no session, and no provider has measured it."""

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import Json, as_name
from ctx_sidecar.core.model_names import UNKNOWN_MODEL
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.counting.request import counted_request, tally_of
from ctx_sidecar.journal.allow_list import storable
from ctx_sidecar.kernels import all_kernels
from ctx_sidecar.providers import detect_api, parse_request
from ctx_sidecar.sidecar import Sidecar


def count_saved_body(sidecar: Sidecar, job: Job, body: Json, model: str | None) -> CountedRequest:
    """`model` overrides the body's own. A Gemini body names none."""
    api = detect_api(body)
    if api is None:
        message = "Not a request body: it has no `messages`, `input` or `contents`"
        raise SidecarError("unreadableSession", message)
    # Read as a recorded one is, so that a bulky field which we do not know leaves a gap here too.
    prompt = parse_request(api, storable({"body": body})["body"])
    # Nothing says which kernel sent it, so it goes to the one whose markers explain the most of it.
    prompt = max([prompt, *(kernel.attribute(prompt) for kernel in all_kernels())], key=_source_count)
    model = model or as_name(body.get("model")) or ("gemini" if api == "gemini" else UNKNOWN_MODEL)
    tally = tally_of(sidecar.counter, job, prompt, model)
    return counted_request(tally, job, CountedRequest("saved", model, "pending", "recorded"))


def _source_count(prompt: Prompt) -> int:
    return len({(block.category, block.group) for block in prompt.blocks})
