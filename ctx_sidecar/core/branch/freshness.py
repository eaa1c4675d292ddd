"""The rules of freshness: which figure is the branch's sample, and what has happened since."""

from collections.abc import Callable, Iterable
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.branch_id import BranchMark, BranchSearch, find_branch
from ctx_sidecar.core.branch.doubts import IN_DOUBT, doubts_since
from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.pairing import UNKNOWN_MODEL, steps, window_of
from ctx_sidecar.core.branch.stale_reasons import events_since
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.core.model_names import other_provider, same_model
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.protocol.base import Activity, Expect, Identity, Problem
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.protocol.usage import LatestRequest, Sample

STALE_REASONS = ("transcriptGone", "compaction", "historyRewritten", "modelChange", "configChange", "newTurn")
_MOST_DOUBTS = 3


class ModelInUse(NamedTuple):
    name: str
    provider: str | None = None
    asked_as: str | None = None  # the kernel's own name for it, where that may pick a window


class Assessment(Struct, frozen=True):
    """All that usage needs to know of a session. It follows from the files alone."""

    identity: Identity
    sample: Sample | None
    # What has happened since the sample: each stale reason, with a token for its latest cause.
    events: dict[str, str]
    activity: Activity = "unknown"
    latest_request: LatestRequest | None = None
    live_size: int | None = None  # the live model's window
    compaction: StateRecord | None = None  # the state that says where the live model is compacted
    live_model: ModelInUse | None = None
    sample_model: ModelInUse | None = None
    requested_model: str | None = None  # the live model, as the kernel names it in a request
    leaf_ids: list[str] = []  # those that a caller may expect
    past: BranchSearch | None = None
    snapshot_at: float | None = None
    is_sum: bool = False  # the sample adds up several passes, so it says nothing of the window
    hint_records: int = 0
    doubts: list[Problem] = []

    @property
    def stale_reasons(self) -> list[str]:
        if self.sample is None:
            return []
        known = [reason for reason in STALE_REASONS if reason in self.events]
        return known + sorted(self.events.keys() - known)

    def doubted(self, doubts: Iterable[Problem]) -> "Assessment":
        """Where something is known to have happened, that is reason enough, and doubt adds none."""
        named = list(dict.fromkeys([*self.doubts, *doubts]))[:_MOST_DOUBTS]
        return replace(self, events=self.events or {IN_DOUBT: named[0].kind}, doubts=named) if named else self

    def largest_request(self, model: str) -> int:
        """No window of this model can be smaller."""
        peaks = list(self.past.peaks.items()) if self.past else []
        peaks += [(self.sample.model, self.sample.used)] if self.sample and not self.is_sum else []
        return max((used for name, used in peaks if same_model(name, model)), default=0)


def assess(
    info: SessionInfo,
    branch: Branch,
    known: BranchMark | None,
    rewritten_since: Callable[[Entry], str | None],
    asked_as: Callable[[Entry], str | None],
    unread_after: Callable[[Entry | None], Iterable[Problem]],
    problems: Problems,
) -> Assessment:
    records = branch.records
    since, measured = back_to_sample(steps(branch))
    recent = [*since, measured] if measured else since
    latest = next((step for step in recent if isinstance(step, Exchange)), None)
    requested, provider = _live_model(branch, recent)
    # A gateway may answer under a name of its own. That name stands for as long as the same is asked of it.
    sample_requested = measured.requested_model if measured else None
    model = measured.model if measured and same_model(sample_requested, requested) else requested

    sample: Sample | None
    if measured:
        sample, taken_at = _provider_sample(measured, problems), measured.sent_at
    else:
        sample, taken_at = _kernel_sample(branch, problems)
        since = [step for step in since if step.at > taken_at]
    events = events_since(branch, since, measured, taken_at)
    if measured and measured.entry and (rewrite := rewritten_since(measured.entry)):
        events["historyRewritten"] = rewrite
    sample_provider = _provider_of(branch, measured, taken_at)
    sampled_with = sample_requested or (sample.model if sample else UNKNOWN_MODEL)
    is_other_model = sampled_with != UNKNOWN_MODEL and not same_model(sampled_with, requested)
    if sample and model and (is_other_model or other_provider(sample_provider, provider)):
        events["modelChange"] = model if is_other_model else f"{provider}/{model}"
    if branch.is_leaf_unknown:
        problems.add("unknownLeaf", "The kernel is at an entry that its transcript does not hold yet")
        events.setdefault("newTurn", "unwritten")

    doubts = list(doubts_since(branch, since, measured))
    if not events:
        doubts += islice(unread_after(_last_certain(branch, measured)), _MOST_DOUBTS)

    past, leaf_ids, snapshot = (
        find_branch(branch, info.id, known),
        branch.leaf_ids(),
        records.snapshots.latest(),
    )
    leaf_id, basis = next(iter(leaf_ids), None), _basis(branch, recent)
    live_size = _live_size(branch, recent, requested, provider)
    is_sum = bool(measured and measured.usage and measured.usage.is_sum)
    contradicted = (
        sample and not is_sum and live_size and sample.used > live_size and "modelChange" not in events
    )
    own_names: dict[str, str | None] = {}

    def in_use(name: str, provider: str | None, size: int | None, among: list[Step]) -> ModelInUse:
        """Its own name takes a search, which a recorded window makes needless."""
        entry = next((_entry_of(step) for step in among if same_model(step.model, name)), None)
        if entry and not size and entry.id not in own_names:
            own_names[entry.id] = asked_as(entry)
        return ModelInUse(name, provider, own_names.get(entry.id) if entry else None)

    return Assessment(
        identity=Identity(info.kernel, info.id, provider, model, past.branch_id, leaf_id, basis),
        sample=sample,
        events=events,
        activity=_activity(branch, recent),
        latest_request=LatestRequest(latest.id, latest.state) if latest else None,
        live_size=None if contradicted else live_size,
        compaction=records.compaction_state(requested, provider),
        live_model=in_use(model, provider, live_size, recent) if model else None,
        sample_model=in_use(sample.model, sample_provider, sample.size, recent[-1:]) if sample else None,
        requested_model=requested,
        leaf_ids=leaf_ids,
        past=past,
        snapshot_at=snapshot[0] if snapshot else None,
        is_sum=is_sum,
        hint_records=records.hint_records,
    ).doubted(doubts)


def back_to_sample(branch: Iterable[Step]) -> tuple[list[Step], Exchange | None]:
    since: list[Step] = []
    for step in branch:
        if isinstance(step, Exchange) and step.usage:
            return since, step
        since.append(step)
    return since, None


def _last_certain(branch: Branch, measured: Exchange | None) -> Entry | None:
    """The entry after which an unread row could be news. A move of the leaf overrules what stood before."""
    if branch.moved_at:
        return branch.own_leaf
    return measured.entry or branch.leaf if measured else None


def _provider_sample(exchange: Exchange, problems: Problems) -> Sample:
    assert exchange.usage
    used, entry = exchange.usage.input, exchange.entry
    if entry and entry.reply and entry.reply.size_note and entry.reply.size == exchange.size:
        problems.add("windowInDoubt", entry.reply.size_note)
    if exchange.usage.is_sum:
        message = "The provider ran tools itself and reported the sum of its passes: the context is smaller"
        problems.add("totalInDoubt", message)
    size, percent = _against_window(used, exchange.size, problems, exchange.usage.is_sum)
    entry_id = entry.id if entry else None
    return Sample(
        used, size, percent, exchange.model, exchange.id, entry_id, iso_time(exchange.at), "provider"
    )


def _kernel_sample(branch: Branch, problems: Problems) -> tuple[Sample | None, float]:
    """The last resort: the kernel's own figure, if it gave one on this branch."""
    stated = branch.records.stating("kernel_used").latest()
    if stated is None:
        return None, 0.0
    at, state = stated
    if state.leaf_id and branch.has_transcript:
        elsewhere = all(entry.id != state.leaf_id for entry in branch.entries())
    else:
        elsewhere = at < (branch.moved_at or 0.0)
    if elsewhere or not state.kernel_used:
        return None, 0.0
    model = state.model or branch.model_at(at) or UNKNOWN_MODEL
    size, percent = _against_window(state.kernel_used, state.size or window_of(branch, model, at), problems)
    return Sample(state.kernel_used, size, percent, model, None, state.leaf_id, iso_time(at), "kernel"), at


def _against_window(
    used: int, size: int | None, problems: Problems, is_sum: bool = False
) -> tuple[int | None, float | None]:
    if size and used > size and not is_sum:
        message = f"The recorded window of {size:,} tokens is wrong: a request of {used:,} was measured"
        problems.add("windowContradicted", message)
        return None, None
    return (size, 100 * used / size) if size else (None, None)


def _entry_of(step: Step | None) -> Entry | None:
    return step.entry if isinstance(step, Exchange) else step


def _requested_in(step: Step) -> str | None:
    named = step if isinstance(step, Exchange) else step.reply
    return (named.requested_model if named else None) or step.model


def _provider_of(branch: Branch, measured: Exchange | None, taken_at: float) -> str | None:
    """Who served the sample: as its reply says, or else the state that was in force."""
    if measured and measured.entry and measured.entry.provider:
        return measured.entry.provider
    stated = branch.records.stating("provider").latest(taken_at)
    if stated is None or (measured and not same_model(stated[1].model or measured.model, measured.model)):
        return None
    return stated[1].provider


def _live_model(branch: Branch, recent: list[Step]) -> tuple[str | None, str | None]:
    """The model that the kernel asks for, and its provider, by the latest of state, change and reply."""
    on_branch = next((step for step in recent if step.model not in (None, UNKNOWN_MODEL)), None)
    step = max(filter(None, [on_branch, branch.left_model()]), key=attrgetter("at"), default=None)
    entry = _entry_of(step)
    model, provider = _requested_in(step) if step else None, entry.provider if entry else None
    # A reply that a rewind undid may not say what it was asked of. One of the same name stands for it.
    if on_branch and step is not on_branch and entry and entry.reply and model == on_branch.model:
        model = _requested_in(on_branch)
    named_at = step.at if step else 0.0
    stated = branch.records.stating("model").latest()
    if stated and stated[0] >= named_at and not same_model(stated[1].model, model):
        model, provider, named_at = stated[1].model, stated[1].provider, stated[0]
    served = branch.records.stating("provider").latest()
    if served and same_model(served[1].model or model, model) and (not provider or served[0] >= named_at):
        provider = served[1].provider
    return model, provider


def _live_size(branch: Branch, recent: list[Step], model: str | None, provider: str | None) -> int | None:
    def is_live(step: Step) -> bool:
        entry = _entry_of(step)
        return same_model(_requested_in(step) or model, model) and not (
            entry and other_provider(entry.provider, provider)
        )

    sizes = (step.size for step in recent if step.size and is_live(step))
    return window_of(branch, model, provider=provider) or next(sizes, None)


def _basis(branch: Branch, recent: list[Step]) -> Literal["kernel", "transcript"]:
    """A request that names its leaf shows, as a state does, that the kernel is reporting."""
    if not branch.has_transcript or (branch.stated_leaf and not branch.is_leaf_unknown):
        return "kernel"
    last = next((step for step in recent if isinstance(step, Exchange) or step.fork), None)
    return "kernel" if isinstance(last, Exchange) and last.record and last.record.leaf_id else "transcript"


def _activity(branch: Branch, recent: list[Step]) -> Activity:
    # What a rewind lands on may have been the middle of a turn, but that turn is over.
    for step in (step for step in recent if step.at >= (branch.moved_at or 0.0)):
        if isinstance(step, Exchange):
            # A hook tells of the usage first. Only the transcript's reply shows whether tools follow.
            awaits_reply = branch.has_transcript and step.entry is None and step.outcome == "complete"
            return "working" if awaits_reply or step.outcome in (None, "toolUse") else "idle"
        if step.kind in ("prompt", "toolResult"):
            return "working"
        if step.kind == "turnEnd":
            return "idle"
    return "idle"


def require(expect: Expect | None, assessment: Assessment | None) -> None:
    expected = msgspec.to_builtins(expect or Expect())
    actual = msgspec.to_builtins(assessment.identity) if assessment else {}
    wrong = [field for field, value in expected.items() if not _matches(field, value, actual, assessment)]
    if wrong:
        detail = "; ".join(f"{field} is {actual.get(field)!r}, not {expected[field]!r}" for field in wrong)
        message = f"Not the expected session: {detail}"
        raise SidecarError("identityMismatch", message, expected=expected, actual=actual or None)


def _matches(field: str, value: str, actual: dict[str, str], assessment: Assessment | None) -> bool:
    if field == "leafId":
        return assessment is not None and value in assessment.leaf_ids
    if field == "model":
        names = (actual.get(field), assessment.requested_model if assessment else None)
        return any(same_model(value, name) for name in names)
    return value == actual.get(field)
