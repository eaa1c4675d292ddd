"""Which model and provider a session is using, and which served its sample."""

from operator import attrgetter
from typing import NamedTuple

from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.model_names import UNKNOWN_MODEL, same_model


class ModelInUse(NamedTuple):
    name: str
    provider: str | None = None
    asked_as: str | None = None  # the kernel's own name for it, where that may pick a window
    configured_window: int | None = None


def live_model(branch: Branch, recent: list[Step]) -> tuple[str | None, str | None]:
    """The model that the kernel asks for, and its provider, by the latest of state, change and reply."""
    on_branch = next((step for step in recent if step.model not in (None, UNKNOWN_MODEL)), None)
    step = max(filter(None, [on_branch, branch.left_model()]), key=attrgetter("at"), default=None)
    entry = entry_of(step)
    model, provider = requested_in(step) if step else None, entry.provider if entry else None
    # A reply that a rewind undid may not say what it was asked of. One of the same name stands for it.
    if on_branch and step is not on_branch and entry and entry.reply and model == on_branch.model:
        model = requested_in(on_branch)
    named_at = step.at if step else 0.0
    stated = branch.records.stating("model").latest()
    if stated and stated.at >= named_at and not same_model(stated.record.model, model):
        model, provider, named_at = stated.record.model, stated.record.provider, stated.at
    served = branch.records.stating("provider").latest()
    if served and same_model(served.record.model or model, model) and (not provider or served.at >= named_at):
        provider = served.record.provider
    return model, provider


def sample_provider(branch: Branch, measured: Exchange | None, taken_at: float) -> str | None:
    """Who served the sample: as its reply says, or else the state that was in force."""
    if measured and measured.entry and measured.entry.provider:
        return measured.entry.provider
    stated = branch.records.stating("provider").latest(taken_at)
    if stated is None or (measured and not same_model(stated.record.model or measured.model, measured.model)):
        return None
    return stated.record.provider


def requested_in(step: Step) -> str | None:
    named = step if isinstance(step, Exchange) else step.reply
    return (named.requested_model if named else None) or step.model
