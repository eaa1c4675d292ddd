"""Why a subscriber should hear of a new answer. Bookkeeping gives no reason."""

from ctx_sidecar.core.model_names import other_provider, same_model
from ctx_sidecar.protocol.usage import Sample, Usage


def reasons_between(
    old: Usage, old_events: dict[str, str], new: Usage, new_events: dict[str, str]
) -> list[str]:
    before, after = old.identity, new.identity
    if before is None or after is None:
        return ["sessionSwitch"] if before != after else _screen_reasons(old, new)
    if (before.kernel, before.session_id) != (after.kernel, after.session_id):
        return ["sessionSwitch"]
    reasons = [reason for reason, cause in new_events.items() if old_events.get(reason) != cause]
    if before.branch_id != after.branch_id:
        reasons.append("branchSwitch")
    # The first reply may give the model another name than the one that was asked for.
    is_first_reply = old.sample is None and new.status == "current"
    is_other_model = before.model and not is_first_reply and not same_model(before.model, after.model)
    if (is_other_model or other_provider(before.provider, after.provider)) and "modelChange" not in reasons:
        reasons.append("modelChange")
    if _figure(old.sample) != _figure(new.sample):
        reasons.append("sample")
    if new.next is not None and new.next != old.next:
        reasons.append("estimate")
    if not reasons and old.latest_request != new.latest_request:
        reasons.append("request")
    return reasons or _screen_reasons(old, new)


def _figure(sample: Sample | None) -> object:
    """A sample is the same one when the transcript catches up with the record that told of it first."""
    return sample and (sample.request_id, sample.used, sample.size, sample.source)


def _screen_reasons(old: Usage, new: Usage) -> list[str]:
    if old.activity != new.activity:
        return ["activity"]
    return ["display"] if _shown(old) != _shown(new) else []


def _shown(usage: Usage) -> object:
    """Not the whole tooltip: a state that only confirms the leaf changes a line of it."""
    limits = (usage.assumed, usage.compact_at, usage.assumed_compact_at)
    words = (usage.display.text, usage.display.title, usage.display.status, usage.display.level)
    return (words, usage.status, limits, usage.setup, usage.other_active, usage.problems)
