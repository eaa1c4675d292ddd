"""The window that a kernel or a host recorded for a model. `core/window.py` assumes one where none was."""

from collections.abc import Sequence

from ctx_sidecar.core.branch.exchanges import Step, entry_of
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.live_model import requested_in
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.model_names import other_provider, same_model
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr


def window_of(
    branch: Branch, model: str | None, at: float = float("inf"), provider: str | None = None
) -> int | None:
    """The window that the latest state for this model gave, up to that time."""
    named, unnamed = (branch.records.window_state(name, at, provider) for name in (model, None))
    is_newer = unnamed and (named is None or as_time(unnamed.at) > as_time(named.at))
    if unnamed and is_newer:
        names: Sequence[str | None] = branch.model_names_at(as_time(unnamed.at)) or [None]
        if any(same_model(name, model) for name in names):
            return unnamed.size
    return named.size if named else None


def live_window(branch: Branch, recent: list[Step], model: str | None, provider: str | None) -> int | None:
    """The live model's window: from the latest state that gave it, or else from a recent step."""

    def is_live(step: Step) -> bool:
        entry = entry_of(step)
        return same_model(requested_in(step) or model, model) and not (
            entry and other_provider(entry.provider, provider)
        )

    sizes = (step.size for step in recent if step.size and is_live(step))
    return window_of(branch, model, provider=provider) or next(sizes, None)


def against_window(
    used: int, size: int | None, problems: Problems, is_sum: bool = False
) -> tuple[int | None, float | None]:
    """The window and the percentage of it. Neither, if the request did not fit it."""
    if size and used > size and not is_sum:
        message = tr(
            "The recorded window of {size:,} tokens is wrong: a request of {used:,} was measured",
            size=size,
            used=used,
        )
        problems.add("windowContradicted", message)
        return None, None
    return (size, 100 * used / size) if size else (None, None)
