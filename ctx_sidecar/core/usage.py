"""From an assessment to the header that every answer has, and to the answer of `context/usage`."""

import time
from collections.abc import Iterable
from typing import TypedDict

from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.settings import Settings, for_model
from ctx_sidecar.core.text.display import StatusFacts, display, no_session
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Activity, Identity, Problem, Status
from ctx_sidecar.protocol.usage import Next, Usage

# A kernel that was killed leaves a turn open for ever. After this long it is no longer called working.
_SILENCE_SECONDS = 10 * 60


class Header(TypedDict):
    """The fields of `Answer`."""

    identity: Identity | None
    revision: int
    status: Status
    stale_reasons: list[str]
    activity: Activity
    problems: list[Problem]


# That of no session. A handler builds its result with this one, and the dispatcher puts in the real one.
BLANK_HEADER = Header(
    identity=None, revision=0, status="none", stale_reasons=[], activity="unknown", problems=[]
)


def header_of(
    assessment: Assessment | None, modified: float, problems: Iterable[Problem], settings: Settings
) -> Header:
    """`modified` is when the session's files last changed."""
    named = list(dict.fromkeys(problems))
    if assessment is None:
        return BLANK_HEADER | {"problems": named}
    is_silent = assessment.activity == "working" and time.time() - modified > _SILENCE_SECONDS
    return Header(
        identity=assessment.identity,
        revision=0,
        status="none" if assessment.sample is None else "stale" if assessment.stale_reasons else "current",
        stale_reasons=assessment.stale_reasons,
        activity="unknown" if is_silent else assessment.activity,
        problems=named + _contradicted_setting(assessment, settings),
    )


def usage_of(header: Header, facts: StatusFacts | None, settings: Settings) -> Usage:
    """`facts` is None where a workspace has no session."""
    return Usage(
        **header,
        sample=facts.assessment.sample if facts else None,
        assumed=facts.capacity.assumed if facts else None,
        compact_at=facts.capacity.live.compact_at if facts else None,
        assumed_compact_at=facts.capacity.live.assumed_compact_at if facts else None,
        next=Next(facts.next_used) if facts and facts.next_used is not None else None,
        latest_request=facts.assessment.latest_request if facts else None,
        other_active=facts.other_active if facts else [],
        display=display(facts, settings) if facts else no_session(),
        setup=facts.setup if facts else None,
    )


def _contradicted_setting(assessment: Assessment, settings: Settings) -> list[Problem]:
    sample = assessment.sample
    size = for_model(settings.windows, sample.model) if sample and not sample.size else None
    if sample and size and (largest := assessment.largest_request(sample.model)) > size:
        message = tr(
            "The settings' window of {size:,} tokens is wrong: a request of {largest:,} was measured",
            size=size,
            largest=largest,
        )
        return [Problem("windowContradicted", message)]
    return []
