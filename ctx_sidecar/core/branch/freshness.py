"""The rules of freshness: which figure is the branch's sample, and what has happened since."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.branch_id import BranchMark, BranchSearch, find_branch
from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.live_model import ModelInUse, live_model, sample_provider
from ctx_sidecar.core.branch.recorded_window import against_window, live_window, window_of
from ctx_sidecar.core.branch.since_sample import SinceSample
from ctx_sidecar.core.branch.stale_reasons import doubts_since, events_since
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.core.model_names import UNKNOWN_MODEL, other_provider, same_model
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Activity, Identity, Problem
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.protocol.usage import LatestRequest, Sample

STALE_REASONS = ("transcriptGone", "compaction", "historyRewritten", "modelChange", "configChange", "newTurn")
# After these, adding to the measured request no longer gives the next one.
RESHAPING = ("compaction", "historyRewritten", "configChange")
_MOST_DOUBTS = 3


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
    search: BranchSearch | None = None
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

    @property
    def is_reshaped(self) -> bool:
        return not self.events.keys().isdisjoint(RESHAPING)

    def doubted(self, doubts: Iterable[Problem]) -> "Assessment":
        """With these doubts. They add the reason `inDoubt` only where there is no other stale reason."""
        named = list(dict.fromkeys([*self.doubts, *doubts]))[:_MOST_DOUBTS]
        return (
            replace(self, events=self.events or {"inDoubt": named[0].kind}, doubts=named) if named else self
        )

    def largest_request(self, model: str) -> int:
        """The largest input that this model is known to have taken. Its window cannot be smaller."""
        peaks = list(self.search.peaks.items()) if self.search else []
        peaks += [(self.sample.model, self.sample.used)] if self.sample and not self.is_sum else []
        return max((used for name, used in peaks if same_model(name, model)), default=0)


def assess(
    info: SessionInfo, branch: Branch, since: SinceSample, known: BranchMark | None, problems: Problems
) -> Assessment:
    """Applies all rules of freshness. `known` is the mark that was stored with the last sample served."""
    records, transcript = branch.records, branch.transcript
    measured = since.measured
    recent = [*since.steps, measured] if measured else since.steps
    latest = next((step for step in recent if isinstance(step, Exchange)), None)
    requested, provider = live_model(branch, recent)
    # A gateway may answer under a name of its own. That name stands for as long as the same is asked of it.
    sample_requested = measured.requested_model if measured else None
    model = measured.model if measured and same_model(sample_requested, requested) else requested

    sample: Sample | None
    if measured:
        sample, taken_at = _provider_sample(measured, problems), measured.sent_at
    else:
        sample, taken_at = _kernel_sample(branch, problems)
        since = since.later_than(taken_at)
    events = events_since(branch, since, taken_at)
    if measured and measured.entry and (rewrite := transcript.rewritten_since(measured.entry)):
        events["historyRewritten"] = rewrite
    served_by = sample_provider(branch, measured, taken_at)
    sampled_with = sample_requested or (sample.model if sample else UNKNOWN_MODEL)
    is_other_model = sampled_with != UNKNOWN_MODEL and not same_model(sampled_with, requested)
    if sample and model and (is_other_model or other_provider(served_by, provider)):
        events["modelChange"] = model if is_other_model else f"{provider}/{model}"
    if branch.is_leaf_unknown:
        problems.add("unknownLeaf", tr("The kernel is at an entry that its transcript does not hold yet"))
        events.setdefault("newTurn", "unwritten")

    doubts = list(doubts_since(branch, since))
    if not events:
        doubts += islice(transcript.unread_after(_last_certain(branch, measured)), _MOST_DOUBTS)

    search = find_branch(branch, info.id, known)
    leaf_ids, snapshot = branch.leaf_ids(), records.snapshots.latest()
    leaf_id, basis = next(iter(leaf_ids), None), _basis(branch, recent)
    live_size = live_window(branch, recent, requested, provider)
    is_sum = bool(measured and measured.usage and measured.usage.is_sum)
    contradicted = (
        sample and not is_sum and live_size and sample.used > live_size and "modelChange" not in events
    )
    looked_up: dict[str, tuple[str | None, int | None]] = {}

    def in_use(name: str, provider: str | None, size: int | None, among: list[Step]) -> ModelInUse:
        """Finding the kernel's own name for the model takes a search, so it is done only without a window."""
        entry = next((entry_of(step) for step in among if same_model(step.model, name)), None)
        if entry and not size and entry.id not in looked_up:
            looked_up[entry.id] = transcript.asked_as(entry), transcript.configured_window(entry)
        return ModelInUse(name, provider, *looked_up.get(entry.id if entry else "", (None, None)))

    return Assessment(
        identity=Identity(info.kernel, info.id, provider, model, search.branch_id, leaf_id, basis),
        sample=sample,
        events=events,
        activity=_activity(branch, recent),
        latest_request=LatestRequest(latest.id, latest.state) if latest else None,
        live_size=None if contradicted else live_size,
        compaction=records.compaction_state(requested, provider),
        live_model=in_use(model, provider, live_size, recent) if model else None,
        sample_model=in_use(sample.model, served_by, sample.size, recent[-1:]) if sample else None,
        requested_model=requested,
        leaf_ids=leaf_ids,
        search=search,
        snapshot_at=snapshot.at if snapshot else None,
        is_sum=is_sum,
        hint_records=records.hint_records,
    ).doubted(doubts)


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
        message = tr(
            "The provider ran tools itself and reported the sum of its passes: the context is smaller"
        )
        problems.add("totalInDoubt", message)
    size, percent = against_window(used, exchange.size, problems, exchange.usage.is_sum)
    entry_id = entry.id if entry else None
    return Sample(
        used=used,
        size=size,
        percent=percent,
        model=exchange.model,
        request_id=exchange.id,
        entry_id=entry_id,
        sampled_at=iso_time(exchange.at),
        source="provider",
    )


def _kernel_sample(branch: Branch, problems: Problems) -> tuple[Sample | None, float]:
    """The last resort: the kernel's own figure, if it gave one on this branch."""
    stated = branch.records.stating("kernel_used").latest()
    if stated is None:
        return None, 0.0
    at, state = stated
    if branch.entry_named_by(state):
        elsewhere = all(entry.id != state.leaf_id for entry in branch.entries())
    else:
        elsewhere = at < (branch.moved_at or 0.0)
    if elsewhere or not state.kernel_used:
        return None, 0.0
    model = state.model or branch.model_at(at) or UNKNOWN_MODEL
    size, percent = against_window(state.kernel_used, state.size or window_of(branch, model, at), problems)
    sample = Sample(
        used=state.kernel_used,
        size=size,
        percent=percent,
        model=model,
        request_id=None,
        entry_id=state.leaf_id,
        sampled_at=iso_time(at),
        source="kernel",
    )
    return sample, at


def _basis(branch: Branch, recent: list[Step]) -> Literal["kernel", "transcript"]:
    """A request that names its leaf shows, as a state does, that the kernel is reporting."""
    if branch.is_confirmed:
        return "kernel"
    last = next((step for step in recent if isinstance(step, Exchange) or step.fork), None)
    return "kernel" if isinstance(last, Exchange) and last.record and last.record.leaf_id else "transcript"


def _activity(branch: Branch, recent: list[Step]) -> Activity:
    # What a rewind lands on may have been the middle of a turn, but that turn is over.
    for step in (step for step in recent if step.at >= (branch.moved_at or 0.0)):
        if isinstance(step, Exchange):
            return "working" if branch.awaits_reply_to(step) or step.outcome in (None, "toolUse") else "idle"
        if step.kind in ("prompt", "toolResult"):
            return "working"
        if step.kind == "turnEnd":
            return "idle"
    return "idle"
