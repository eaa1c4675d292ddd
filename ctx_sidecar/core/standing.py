"""The rules of freshness: which figure is the branch's sample, and what has happened since."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from ctx_sidecar.core.answers import Activity, Identity, LatestRequest, Sample
from ctx_sidecar.core.branch import Branch, Lineage
from ctx_sidecar.core.entries import Entry, SessionInfo
from ctx_sidecar.core.exchanges import Exchange, Step
from ctx_sidecar.core.ledger import Ledger
from ctx_sidecar.core.loose import iso_time
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.pairing import UNKNOWN_MODEL, steps
from ctx_sidecar.core.problems import Problems

STALE_REASONS = ("transcriptGone", "compaction", "historyRewritten", "modelChange", "configChange", "newTurn")
_REASON_FOR_KIND = {
    "prompt": "newTurn",
    "toolResult": "newTurn",
    "input": "newTurn",
    "compaction": "compaction",
    "configChange": "configChange",
    "rewrite": "historyRewritten",
}
# These happen to one branch. A change of model, prompt or tools holds for all of them.
_BRANCH_BOUND = ("newTurn", "compaction", "historyRewritten")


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
    lineage: Lineage | None = None
    snapshot_at: float | None = None

    @property
    def stale_reasons(self) -> list[str]:
        if self.sample is None:
            return []
        known = [reason for reason in STALE_REASONS if reason in self.events]
        return known + sorted(self.events.keys() - known)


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
    model, provider = _live_model(recent, ledger)

    sample: Sample | None
    if measured:
        sample, taken_at = _provider_sample(measured, problems), measured.sent_at
    else:
        sample, taken_at = _kernel_sample(branch, model, problems)
        since = [step for step in since if step.at > taken_at]
    events = dict(_stated_events(branch, recent, taken_at)) | dict(_events_in(reversed(since)))
    if measured and measured.outcome == "aborted":
        events.setdefault("newTurn", measured.id)
    if measured and measured.entry and (rewrite := rewritten_since(measured.entry)):
        events["historyRewritten"] = rewrite
    if sample and model and sample.model != UNKNOWN_MODEL and not same_model(sample.model, model):
        events["modelChange"] = model
    if branch.unknown_leaf and branch.has_transcript:
        problems.add("unknownLeaf", "The kernel is at an entry that its transcript does not hold yet")
        events.setdefault("newTurn", branch.unknown_leaf)

    branch_id, lineage = branch.name(info.id, known)
    leaf_ids = branch.leaf_ids()
    basis = branch.basis(latest.record if latest and _is_latest_turn(latest, recent) else None)
    snapshot = ledger.snapshots.latest()
    live_size = _live_size(recent, ledger, model)
    contradicted = sample and live_size and sample.used > live_size and "modelChange" not in events
    return Standing(
        identity=Identity(
            info.kernel, info.id, provider, model, branch_id, next(iter(leaf_ids), None), basis
        ),
        sample=sample,
        events=events,
        activity="idle" if branch.moved_at and not _is_pending(latest) else _activity(recent),
        latest_request=LatestRequest(latest.id, latest.state) if latest else None,
        live_size=None if contradicted else live_size,
        compact_at=_compact_at(ledger, model),
        leaf_ids=leaf_ids,
        lineage=lineage,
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


def _kernel_sample(branch: Branch, live_model: str | None, problems: Problems) -> tuple[Sample | None, float]:
    """The last resort: the kernel's own figure, if it gave one on this branch."""
    stated = branch.ledger.stating("kernel_used").latest()
    if stated is None:
        return None, 0.0
    at, state = stated
    elsewhere = (
        branch.has_transcript and all(entry.id != state.leaf_id for entry in branch.entries())
        if state.leaf_id
        else at < (branch.moved_at or 0.0)
    )
    if elsewhere or not state.kernel_used:
        return None, 0.0
    model = state.model or live_model or UNKNOWN_MODEL
    window = branch.ledger.window_state(model, at)
    size, percent = _against_window(
        state.kernel_used, state.size or (window.size if window else None), problems
    )
    return Sample(state.kernel_used, size, percent, model, None, state.leaf_id, iso_time(at), "kernel"), at


def _against_window(used: int, size: int | None, problems: Problems) -> tuple[int | None, float | None]:
    if size and used > size:
        message = f"The recorded window of {size:,} tokens is wrong: a request of {used:,} was measured"
        problems.add("windowContradicted", message)
        return None, None
    return (size, 100 * used / size) if size else (None, None)


def _events_in(oldest_first: Iterable[Step]) -> Iterator[tuple[str, str]]:
    for step in oldest_first:
        if reason := "newTurn" if isinstance(step, Exchange) else _REASON_FOR_KIND.get(step.kind):
            yield reason, step.id


def _stated_events(branch: Branch, recent: list[Step], taken_at: float) -> Iterator[tuple[str, str]]:
    ledger = branch.ledger
    entries = (step.entry if isinstance(step, Exchange) else step for step in recent)
    on_branch = {entry.id for entry in entries if entry}
    switches = [entry.fork.left_at for entry in branch.head if entry.fork]
    switched_at = branch.moved_at or max(switches, default=0.0)
    for at, state in ledger.stating("changed").after(taken_at):
        left_behind = state.leaf_id not in on_branch if state.leaf_id else at < switched_at
        for reason in state.changed or ():
            if not (reason in _BRANCH_BOUND and left_behind and switched_at > taken_at):
                yield reason, state.at
    in_force, newest = ledger.snapshots.latest(taken_at), ledger.snapshots.latest()
    if in_force and newest and in_force[1].digest != newest[1].digest:
        yield "configChange", newest[1].digest or ""


def _live_model(recent: list[Step], ledger: Ledger) -> tuple[str | None, str | None]:
    """The model and provider that the latest of state, model change and reply names."""
    step = next((step for step in recent if step.model not in (None, UNKNOWN_MODEL)), None)
    entry = step.entry if isinstance(step, Exchange) else step
    model, provider = step.model if step else None, entry.provider if entry else None
    stated = ledger.stating("model").latest()
    if stated is None:
        return model, provider
    at, state = stated
    if same_model(state.model, model):
        return model, provider or state.provider
    if step is None or at >= step.at:
        return state.model, state.provider
    return model, provider


def _live_size(recent: list[Step], ledger: Ledger, model: str | None) -> int | None:
    if state := ledger.window_state(model):
        return state.size
    return next((step.size for step in recent if step.size and same_model(step.model or model, model)), None)


def _compact_at(ledger: Ledger, model: str | None) -> int | None:
    states = (state for _, state in ledger.stating("compact_at").back_from())
    return next((state.compact_at for state in states if same_model(state.model or model, model)), None)


def _is_pending(exchange: Exchange | None) -> bool:
    return exchange is not None and exchange.outcome is None


def _is_latest_turn(exchange: Exchange, recent: list[Step]) -> bool:
    """Whether no switch has followed this request."""
    return not any(isinstance(step, Entry) and step.fork for step in recent[: recent.index(exchange)])


def _activity(recent: list[Step]) -> Activity:
    for step in recent:
        if isinstance(step, Exchange):
            return "working" if step.outcome in (None, "toolUse") else "idle"
        if step.kind in ("prompt", "toolResult"):
            return "working"
        if step.kind == "turnEnd":
            return "idle"
    return "idle"
