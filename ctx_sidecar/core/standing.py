"""The rules of freshness: which figure is the branch's sample, and what has happened since."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ctx_sidecar.core.answers import Activity, Identity, LatestRequest, Sample
from ctx_sidecar.core.branch import Branch
from ctx_sidecar.core.entries import Entry, SessionInfo
from ctx_sidecar.core.events import events_since
from ctx_sidecar.core.exchanges import Exchange, Step
from ctx_sidecar.core.lineage import Lineage, Trace, trace
from ctx_sidecar.core.loose import iso_time
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.pairing import UNKNOWN_MODEL, steps, window_of
from ctx_sidecar.core.problems import Problems

STALE_REASONS = ("transcriptGone", "compaction", "historyRewritten", "modelChange", "configChange", "newTurn")


class Standing(Struct, frozen=True):
    """All that usage needs to know of a session. It follows from the files alone."""

    identity: Identity
    sample: Sample | None
    # What has happened since the sample: each stale reason, with a token for its latest cause.
    events: dict[str, str]
    activity: Activity = "unknown"
    latest_request: LatestRequest | None = None
    live_size: int | None = None  # the live model's window
    compact_at: int | None = None
    leaf_ids: list[str] = []  # those that a caller may expect
    past: Trace | None = None
    snapshot_at: float | None = None

    @property
    def stale_reasons(self) -> list[str]:
        if self.sample is None:
            return []
        known = [reason for reason in STALE_REASONS if reason in self.events]
        return known + sorted(self.events.keys() - known)

    def largest_request(self, model: str) -> int:
        """No window of this model can be smaller."""
        peaks = list(self.past.peaks.items()) if self.past else []
        peaks += [(self.sample.model, self.sample.used)] if self.sample else []
        return max((used for name, used in peaks if same_model(name, model)), default=0)


def assess(
    info: SessionInfo,
    branch: Branch,
    known: Lineage | None,
    rewritten_since: Callable[[Entry], str | None],
    problems: Problems,
) -> Standing:
    ledger = branch.ledger
    since, measured = back_to_sample(steps(branch))
    recent = [*since, measured] if measured else since
    latest = next((step for step in recent if isinstance(step, Exchange)), None)
    model, provider = _live_model(branch, recent)

    sample: Sample | None
    if measured:
        sample, taken_at = _provider_sample(measured, problems), measured.sent_at
    else:
        sample, taken_at = _kernel_sample(branch, problems)
        since = [step for step in since if step.at > taken_at]
    events = events_since(branch, since, measured, taken_at)
    if measured and measured.entry and (rewrite := rewritten_since(measured.entry)):
        events["historyRewritten"] = rewrite
    if sample and model and sample.model != UNKNOWN_MODEL and not same_model(sample.model, model):
        events["modelChange"] = model
    if branch.is_leaf_unknown:
        problems.add("unknownLeaf", "The kernel is at an entry that its transcript does not hold yet")
        events.setdefault("newTurn", "unwritten")

    past, leaf_ids, snapshot = trace(branch, info.id, known), branch.leaf_ids(), ledger.snapshots.latest()
    leaf_id, basis = next(iter(leaf_ids), None), _basis(branch, recent)
    live_size = _live_size(branch, recent, model)
    contradicted = sample and live_size and sample.used > live_size and "modelChange" not in events
    return Standing(
        identity=Identity(info.kernel, info.id, provider, model, past.branch_id, leaf_id, basis),
        sample=sample,
        events=events,
        activity=_activity(branch, recent),
        latest_request=LatestRequest(latest.id, latest.state) if latest else None,
        live_size=None if contradicted else live_size,
        compact_at=ledger.compact_at(model),
        leaf_ids=leaf_ids,
        past=past,
        snapshot_at=snapshot[0] if snapshot else None,
    )


def back_to_sample(branch: Iterable[Step]) -> tuple[list[Step], Exchange | None]:
    since: list[Step] = []
    for step in branch:
        if isinstance(step, Exchange) and step.usage:
            return since, step
        since.append(step)
    return since, None


def _provider_sample(exchange: Exchange, problems: Problems) -> Sample:
    assert exchange.usage
    used, entry = exchange.usage.input, exchange.entry
    if entry and entry.reply and entry.reply.size_note and entry.reply.size == exchange.size:
        problems.add("windowInDoubt", entry.reply.size_note)
    size, percent = _against_window(used, exchange.size, problems)
    entry_id = entry.id if entry else None
    return Sample(
        used, size, percent, exchange.model, exchange.id, entry_id, iso_time(exchange.at), "provider"
    )


def _kernel_sample(branch: Branch, problems: Problems) -> tuple[Sample | None, float]:
    """The last resort: the kernel's own figure, if it gave one on this branch."""
    stated = branch.ledger.stating("kernel_used").latest()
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


def _against_window(used: int, size: int | None, problems: Problems) -> tuple[int | None, float | None]:
    if size and used > size:
        message = f"The recorded window of {size:,} tokens is wrong: a request of {used:,} was measured"
        problems.add("windowContradicted", message)
        return None, None
    return (size, 100 * used / size) if size else (None, None)


def _live_model(branch: Branch, recent: list[Step]) -> tuple[str | None, str | None]:
    """The model and provider that the latest of state, model change and reply names."""
    on_branch = next((step for step in recent if step.model not in (None, UNKNOWN_MODEL)), None)
    step = max(filter(None, [on_branch, branch.left_model()]), key=attrgetter("at"), default=None)
    entry = step.entry if isinstance(step, Exchange) else step
    model, provider = step.model if step else None, entry.provider if entry else None
    stated = branch.ledger.stating("model").latest()
    if stated is None:
        return model, provider
    at, state = stated
    if same_model(state.model, model):
        return model, provider or state.provider
    return (state.model, state.provider) if step is None or at >= step.at else (model, provider)


def _live_size(branch: Branch, recent: list[Step], model: str | None) -> int | None:
    sizes = (step.size for step in recent if step.size and same_model(step.model or model, model))
    return window_of(branch, model) or next(sizes, None)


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
