"""From a prompt to counted parts."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prefixes import shared_length
from ctx_sidecar.core.prompt.breakdown import as_part, part_ids
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.prompt.counted import Accuracy, CountedRequest, Measurement
from ctx_sidecar.core.prompt.held_replies import HeldReply
from ctx_sidecar.core.prompt.labels import labelled
from ctx_sidecar.core.prompt.missing import translated
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.providers import thinking_level
from ctx_sidecar.providers.gaps import cleared_results

if TYPE_CHECKING:  # it brings SQLite, which a workspace with no session does without
    from ctx_sidecar.counting.counter import Counter

# A total of about twice our count, in a request too large for framing to explain it.
_DOUBLED = (1.7, 2.15)
_LEAST_DOUBLED = 5_000
_DOUBLED_MESSAGE = marked(
    "The reported input is about twice what the whole request holds. The gateway may include"
    " cached tokens in input_tokens, so that they count twice"
)


class Tally(Struct, frozen=True):
    """A counted prompt. One that begins with the same blocks takes over their labels, ids and counts."""

    basis: object  # what else those depend on
    prompt: Prompt
    replies: list[HeldReply] | None
    blocks: list[Block]  # labelled
    ids: list[str]
    measurement: Measurement
    parts: list[Part | None]  # None where the provider drops the block


def tally_of(
    counter: "Counter",
    job: Job,
    prompt: Prompt,
    model: str,
    *,
    accuracy: Accuracy = "exact",
    workspace: str | None = None,
    replies: list[HeldReply] | None = None,
    earlier: Sequence[Tally] = (),
) -> Tally:
    """Labels and counts the prompt's blocks, as far as none of the earlier tallies has."""
    basis = (counter, model, prompt.api, workspace)
    usable = [each for each in earlier if each.basis == basis and not counter.has_own_tokenizer(model)]
    for each in usable:
        if len(each.blocks) == len(prompt.blocks) and (each.prompt, each.replies) == (prompt, replies):
            return each
    shares = [(shared_length(each.prompt.blocks, prompt.blocks), each) for each in usable]
    shared, base = max(shares, key=itemgetter(0), default=(0, None))
    known = base.measurement.block_counts[:shared] if base else []
    measurement = counter.measure(prompt, model, job.on_progress, job.problems, accuracy, replies, known)
    blocks = (base.blocks[:shared] if base else []) + labelled(prompt.blocks, workspace, shared)
    ids = part_ids(prompt.blocks, base.ids[:shared] if base else ())
    same = shared_length(base.measurement.counts[:shared], measurement.counts) if base else 0
    new = zip(ids[same:], blocks[same:], measurement.counts[same:], strict=True)
    parts = (base.parts[:same] if base else []) + [
        as_part(name, block, count) if count else None for name, block, count in new
    ]
    return Tally(basis, prompt, replies, blocks, ids, measurement, parts)


def counted_request(tally: Tally, job: Job, head: CountedRequest) -> CountedRequest:
    """`head` says which request it is, and is returned with its content filled in."""
    prompt, measurement = tally.prompt, tally.measurement
    parts = list(filter(None, tally.parts))
    blocks = tally.blocks if len(parts) == len(tally.blocks) else list(compress(tally.blocks, tally.parts))
    sizes = [None] if prompt.missing else [part.tokens for part in parts]
    whole = None if None in sizes else sum(filter(None, sizes)) + measurement.framing
    if prompt.api == "anthropic-messages" and _is_doubled(head.total, whole):
        job.problems.add("totalInDoubt", tr(_DOUBLED_MESSAGE))
    return replace(
        head,
        blocks=blocks,
        parts=parts,
        missing=translated(prompt.missing) + cleared_results(prompt, whole),
        framing=measurement.framing,
        keeps_thinking=measurement.keeps_thinking,
        thinking_level=thinking_level(prompt.options),
    )


def _is_doubled(total: int | None, whole: int | None) -> bool:
    return bool(total and whole and whole >= _LEAST_DOUBLED and _DOUBLED[0] <= total / whole <= _DOUBLED[1])
