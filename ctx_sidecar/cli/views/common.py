"""Pieces that several views share."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from ctx_sidecar.analysis.phrases import figure, status_phrase
from ctx_sidecar.cli.views.screen import Cell, Screen, styled
from ctx_sidecar.core.answers import Answer, Part, RequestInfo
from ctx_sidecar.core.prompt import Missing
from ctx_sidecar.core.wording import CATEGORY_LABELS
from ctx_sidecar.kernels import title_of

_ORIGINS = {
    "recorded": "as recorded",
    "transcript": "rebuilt from the transcript",
    "snapshot": "from a snapshot",
}


def session_facts(answer: Answer, with_status: bool = True) -> Iterator[tuple[str, Cell]]:
    """The status is the latest sample's: beside an earlier request, "current" would mislead."""
    if identity := answer.identity:
        yield "Session", f"{title_of(identity.kernel)} {identity.session_id}"
    if identity and with_status:
        yield "Status", styled(status_phrase(answer), "yellow" if answer.status == "stale" else "")


def request_phrase(request: RequestInfo) -> str:
    if request.state == "projected":
        return f"a projection of the next one, on {request.model}"
    return f"{request.id} on {request.model}, {request.state}, {_ORIGINS[request.origin]}"


def absence(answer: Answer) -> str:
    if answer.identity is None:
        return "No agent session was found for this folder. `ctx-sidecar doctor` shows where it looked."
    return "This branch has no such request yet."


def tokens_of(part: Part) -> str:
    return figure(part.tokens, part.precision)


def named(part: Part) -> Text:
    """The part's label, and where it came from."""
    origins = (
        [part.group] if part.category in ("connectors", "skills") and part.group not in part.label else []
    )
    origins += [part.source] if part.source and part.source != part.label else []
    return Text.assemble(styled(part.label), styled(f" ({', '.join(origins)})" if origins else "", "dim"))


def show_gaps(screen: Screen, answer: Answer, missing: Iterable[Missing]) -> None:
    gaps = list(missing)
    if gaps:
        screen.heading("Not known")
        categories: dict[str, list[str]] = {}
        for gap in gaps:
            categories.setdefault(gap.what, []).append(CATEGORY_LABELS[gap.category])
        screen.facts((", ".join(names), what) for what, names in categories.items())
        for fix in dict.fromkeys(gap.fix for gap in gaps if gap.fix):
            screen.say(f"To record this from now on, run: {fix}")
    if answer.problems:
        screen.heading("Problems")
        for problem in answer.problems:
            screen.say(styled(problem.message, "yellow"))
