"""The rule about what the user would lose to a compaction."""

from collections.abc import Iterator
from itertools import accumulate

from ctx_sidecar.analysis.findings.examination import Examination
from ctx_sidecar.analysis.parts import is_users_own
from ctx_sidecar.core.prompt.counted import PartWithBlock
from ctx_sidecar.core.remedies import Kept
from ctx_sidecar.core.text.wording import listed, plural
from ctx_sidecar.protocol.findings import Finding

_REQUESTS_NAMED = 8


def folded_messages(examination: Examination, found: list[Finding]) -> Iterator[Finding]:
    """A compaction lies ahead if the limit is near, or if one of the findings advises it."""
    limit, remedies = examination.inputs.limit, examination.remedies
    is_near = limit and 100 * examination.whole / limit.tokens >= examination.inputs.warning_percent
    is_advised = remedies.compact and any(remedies.compact in finding.step for finding in found)
    is_ahead = (is_near or is_advised) and not examination.has_just_compacted
    if not (is_ahead and (folded := _folded(examination.pieces, remedies.kept))):
        return
    numbers = list(dict.fromkeys(str(part.first_request) for part, _ in folded if part.first_request))
    if len(numbers) > _REQUESTS_NAMED:
        numbers[_REQUESTS_NAMED - 1 :] = [f"{len(numbers) - _REQUESTS_NAMED + 1} more"]
    where = f" They came with request{'s' * (len(numbers) > 1)} {listed(numbers)}." if numbers else ""
    keeping = f"{remedies.compact_keeping}. " if remedies.compact_keeping else ""
    yield Finding(
        "foldedMessages",
        0,
        f"A compaction would fold {plural(len(folded), 'message')} of yours into a summary",
        f"A summary may leave out what you asked for or ruled out.{where}",
        f"{keeping}Put any rule that must last into the project's instruction file.",
        [part.id for part, _ in folded],
    )


def _folded(some: list[PartWithBlock], kept: Kept) -> list[PartWithBlock]:
    """The user's messages that lie further back than a compaction keeps, oldest first."""
    conversation = [piece for piece in some if not piece.part.fixed]
    since = list(accumulate([part.tokens or 0 for part, _ in reversed(conversation)]))
    recent = max(kept.recent_tokens, kept.recent_share * since[-1]) if since else 0
    folded, own_since = [], 0
    for piece, tokens in zip(reversed(conversation), since, strict=True):
        if is_users_own(piece.part) and piece.block.text.strip():
            own_since += piece.size
            folded += [piece] if tokens > recent and own_since > kept.prompt_tokens else []
    return folded[::-1]
