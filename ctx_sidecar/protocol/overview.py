"""`context/overview`."""

from typing import Annotated, Literal

from msgspec import Meta

from ctx_sidecar.protocol.base import Category, Precision, Problem, Wire
from ctx_sidecar.protocol.cost import TotalCost
from ctx_sidecar.protocol.timeline import SubagentShare

SetupBasis = Literal["remainder", "parts"]
OfferKind = Literal["connector", "tool", "skill", "instructions"]
IntakeKind = Literal["command", "file", "tool"]
EvidentCause = Literal["modelChange", "compaction", "idle", "other"]


class OverviewParams(Wire, frozen=True):
    cwd: str | None = None  # without it, the whole machine
    since: str | None = (
        None  # "12h", "7d", "4w", or an ISO 8601 date or time; without it, all that is on disk
    )
    top: Annotated[int, Meta(ge=0)] = 10  # the most rows of each kind in `offers` and `intake`


class OverviewTextParams(OverviewParams, frozen=True):
    width: Annotated[int, Meta(ge=20, le=1_000)] = 100  # in columns


class OverviewText(Wire, frozen=True):
    lines: list[str]  # plain text; a heading is a line that is not indented


class SetupShare(Wire, frozen=True):
    category: Category
    tokens: int


class SetupCost(Wire, frozen=True):
    kernel: str
    cwd: str | None
    sessions: int  # those that began in the period, and whose set-up is known
    tokens: int  # an estimate: the median of the newest sessions, up to three
    basis: SetupBasis  # "remainder": a first request's reported input less its messages; else counted
    earlier: int | None  # the same for the oldest sessions; null with only one
    earlier_at: str | None  # when the oldest began
    known: list[SetupShare]  # estimates of what the newest session has on record


class Offer(Wire, frozen=True):
    kernel: str
    kind: OfferKind
    name: str
    tokens: int  # in one request, as it was last sent
    sessions: int  # that are known to have sent it; the other figures rest on these
    used_in: int | None  # null for an instruction file, as is `uses`
    uses: int | None  # calls, or loads of a skill
    carried: int  # its tokens, summed over the requests that sent it
    dollars: float | None  # of those, from a price list; null unless each request has a price
    precision: Precision


class Intake(Wire, frozen=True):
    kind: IntakeKind  # "tool": results that are about no command and no file
    name: str  # a command goes by its program and subcommand
    cwd: str | None  # for a file, the folder of its sessions
    tokens: int  # each result counted once
    results: int
    sessions: int
    precision: Precision


class Compactions(Wire, frozen=True):
    count: int  # without those of subagents
    sessions: int  # that had one


class BreakTotal(Wire, frozen=True):
    cause: EvidentCause
    count: int
    sessions: int
    lost: int  # tokens that had been sent before, and were not read from the cache
    cost: TotalCost | None  # beyond their price when cached


class Saving(Wire, frozen=True):
    kernel: str
    cwd: str | None  # set where it holds for this folder only
    tokens: int  # the most that it would have saved in the period
    dollars: float | None
    sessions: int
    title: str
    evidence: str
    step: str


class Coverage(Wire, frozen=True):
    offers: int  # the sessions that have some connector, tool, skill or instruction file on record
    intake: int  # those whose messages are on record
    cache: int  # those whose provider reports cached tokens


class Overview(Wire, frozen=True):
    cwd: str | None
    since: str | None  # the start of the period
    session_count: int  # with a request in the period; a subagent counts with its parent
    requests: int  # measured ones, with subagents and side calls, as in `sent` and `cost`
    sent: int
    cost: TotalCost | None
    subagents: SubagentShare | None  # their share of that
    coverage: Coverage  # how many sessions the lists rest on
    setups: list[SetupCost]  # what a new session pays before any work; the most sessions first
    offers: list[Offer]  # the most carried first
    intake: list[Intake]  # the most tokens first
    compactions: Compactions
    cache_breaks: list[BreakTotal]
    savings: list[Saving]  # the largest first, at most five
    problems: list[Problem]  # each names a session that is left out, or was read only in part
