"""The rule about what the user would lose to a compaction."""

from collections.abc import Iterator
from itertools import accumulate

from ctx_sidecar.analysis.findings.examination import Examination
from ctx_sidecar.analysis.parts import is_users_own
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.remedies import Kept
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import numbered_requests, plural, sentence
from ctx_sidecar.protocol.findings import Finding

_REQUESTS_NAMED = 8


def folded_messages(examination: Examination, found: list[Finding]) -> Iterator[Finding]:
    """A compaction lies ahead if the limit is near, or if one of the findings advises it."""
    limit, remedies = examination.inputs.limit, examination.remedies
    is_near = limit and 100 * examination.whole / limit.tokens >= examination.inputs.warning_percent
    is_advised = remedies.compact and any(remedies.compact in finding.step for finding in found)
    is_ahead = (is_near or is_advised) and not examination.has_just_compacted
    if not (is_ahead and (folded := _folded(examination.request, remedies.kept))):
        return
    numbers = list(dict.fromkeys(str(part.first_request) for part, _ in folded if part.first_request))
    if len(numbers) > _REQUESTS_NAMED:
        numbers[_REQUESTS_NAMED - 1 :] = [tr("{count} more", count=len(numbers) - _REQUESTS_NAMED + 1)]
    where = tr(" They came with {requests}.", requests=numbered_requests(numbers)) if numbers else ""
    keeping = sentence(remedies.compact_keeping) + " " if remedies.compact_keeping else ""
    yield Finding(
        "foldedMessages",
        0,
        tr(
            "A compaction would fold {messages} of yours into a summary",
            messages=plural(len(folded), "message"),
        ),
        tr("A summary may leave out what you asked for or ruled out.{where}", where=where),
        tr("{keeping}Put any rule that must last into the project's instruction file.", keeping=keeping),
        [part.id for part, _ in folded],
    )


def _folded(request: CountedRequest, kept: Kept) -> list[PartWithBlock]:
    """The user's messages that lie further back than a compaction keeps, oldest first."""
    own = [cohort for cohort in request.cohorts if is_users_own(cohort.first.part)]
    places = sorted(place for cohort in own if not cohort.first.part.fixed for place in cohort.places)
    before = [0, *accumulate([0 if part.fixed else part.tokens or 0 for part in request.parts])]
    recent = max(kept.recent_tokens, kept.recent_share * before[-1])
    folded, own_since = [], 0
    for place in reversed(places):
        if (piece := request.pieces[place]).block.text.strip():
            own_since += piece.size
            is_old = before[-1] - before[place] > recent
            folded += [piece] if is_old and own_since > kept.prompt_tokens else []
    return folded[::-1]
