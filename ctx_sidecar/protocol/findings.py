"""`context/findings`."""

from typing import Literal

from ctx_sidecar.protocol.base import Answer, Missing, RequestChoice, SessionParams, Wire
from ctx_sidecar.protocol.breakdown import RequestInfo


class FindingsParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"


Rule = Literal[
    "oldResults",
    "supersededResults",
    "thinking",
    "unusedConnector",
    "unusedTool",
    "oversizedResult",
    "duplicate",
    "leftoverResults",
    "largeInstructions",
    "largeSkillListing",
    "buriedInstructions",
    "foldedMessages",
]


class Finding(Wire, frozen=True):
    rule: Rule
    tokens: int  # the most that acting on it would free in each request
    title: str
    evidence: str
    step: str
    part_ids: list[str]  # the largest first; for "foldedMessages", the oldest first


class Findings(Answer, frozen=True):
    request: RequestInfo | None
    findings: list[Finding]  # ranked by `tokens`
    missing: list[Missing]  # what could not be examined
