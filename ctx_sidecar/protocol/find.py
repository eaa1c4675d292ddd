"""`context/find`."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from ctx_sidecar.protocol.base import Answer, Missing, RequestChoice, SessionParams, Wire
from ctx_sidecar.protocol.breakdown import Part, RequestInfo
from ctx_sidecar.protocol.timeline import BranchEvent

LONGEST_SEARCH = 10_000


class FindParams(SessionParams, frozen=True, kw_only=True):
    text: Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_SEARCH)]
    request: RequestChoice = "latest"
    include_text: bool = False


class Match(Wire, frozen=True):
    part: Part
    occurrences: int  # in its text; 0 where only its name matches
    excerpt: str | UnsetType = UNSET  # only with `includeText`


class Loss(Wire, frozen=True):
    """Matching parts that one request held and a later one did not."""

    matches: list[Match]
    last_request_id: str
    request_id: str | None  # the first without them; null if that is not known
    number: int | None  # of that request
    cause: BranchEvent | None  # "compaction" or "historyRewritten"
    last_number: int | None


class Found(Answer, frozen=True):
    request: RequestInfo | None
    matches: list[Match]
    dropped: list[Loss]  # newest first
    missing: list[Missing]  # what could not be searched in this request
    unexamined: int  # earlier requests that could not be searched
