"""`context/check`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, field

from ctx_sidecar.protocol.base import Answer, Category, Missing, RequestChoice, SessionParams, Tokens, Wire
from ctx_sidecar.protocol.breakdown import RequestInfo

Scope = Literal["total", "systemPrompt", "tools", "conversation", "connectors", "skills"]
CheckOutcome = Literal["pass", "fail", "unknown"]


class SavedSize(Wire, frozen=True):
    category: Category
    tokens: int | None


class SavedCategory(Wire, frozen=True):
    id: Category
    tokens: int | None


class SavedReport(Wire, frozen=True):
    """The fields of a breakdown that a check reads. Any saved breakdown will do."""

    total: int | None
    estimated_total: int | None
    categories: list[SavedCategory]
    missing: Sequence[Missing] = ()
    parts: Sequence[SavedSize] = ()


class CheckParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    budgets: dict[Scope, Tokens] = field(default_factory=dict)  # tokens; give this, `maxGrowth` or both
    baseline: SavedReport | None = None  # goes with `maxGrowth`
    max_growth: dict[Scope, Annotated[float, Meta(ge=0, le=1e9)]] = field(default_factory=dict)  # percent


class Verdict(Wire, frozen=True):
    scope: Scope
    test: Literal["budget", "growth"]
    outcome: CheckOutcome  # only "pass" passes
    tokens: int | None
    limit: int | None  # the most that would pass
    text: str


class Checked(Answer, frozen=True):
    request: RequestInfo | None
    passed: bool
    verdicts: list[Verdict]
    missing: list[Missing]
