"""The phrases and sections that several commands show."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from ctx_sidecar.analysis.parts import arrival_of, excerpt
from ctx_sidecar.analysis.unknowns import unsized_sentence
from ctx_sidecar.cli.screen import Screen, ScreenText, styled
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, figure, status_phrase
from ctx_sidecar.kernels import title_of
from ctx_sidecar.protocol.base import Answer, Missing
from ctx_sidecar.protocol.breakdown import Part, RequestInfo

_SHORTEST_RULE = 12  # characters
_ORIGINS = {
    "recorded": "as recorded",
    "transcript": "rebuilt from the transcript",
    "snapshot": "from a snapshot",
}


def session_facts(answer: Answer, with_status: bool = True) -> Iterator[tuple[str, ScreenText]]:
    """The status is the latest sample's: beside an earlier request, "current" would mislead."""
    if identity := answer.identity:
        yield "Session", f"{title_of(identity.kernel)} {identity.session_id}"
    if identity and with_status:
        yield "Status", styled(status_phrase(answer), "yellow" if answer.status == "stale" else "")


def request_phrase(request: RequestInfo) -> str:
    if request.state == "projected":
        return f"a projection of the next one, on {request.model}"
    return f"{request.number or request.id} on {request.model}, {request.state}, {_ORIGINS[request.origin]}"


def absence(answer: Answer) -> str:
    if answer.identity is None:
        return "No agent session was found for this folder. `ctx-sidecar doctor` shows where it looked."
    return "This branch has no such request yet."


def tokens_of(part: Part) -> str:
    return figure(part.tokens, part.precision)


def named(part: Part) -> Text:
    """The part's label, whose it is and when it came."""
    has_owner = part.category in ("connectors", "skills") and part.group not in part.label
    notes = [part.group if has_owner else "", arrival_of(part), "may be gone" if part.maybe_gone else ""]
    remark = ", ".join(filter(None, notes))
    return styled(part.label) + styled(f" ({remark})" if remark else "", "dim")


def show_messages(screen: Screen, messages: list[Part], limit: int | None) -> None:
    """Quotes the messages, which must have their text. A long list loses its shortest, then its middle."""
    shown = messages
    if limit is not None and len(shown) > limit:
        shown = [part for part in shown if len(part.text or "") >= _SHORTEST_RULE]
        if len(shown) > limit:
            half = limit // 2
            shown = shown[:half] + shown[-half:]
    width = screen.width - len("request 1000") - 8
    rows = [
        (styled(arrival_of(part), "dim"), styled(excerpt(part.text or "", width), "cyan")) for part in shown
    ]
    screen.table("><", rows)
    screen.say_left_out(len(messages) - len(shown))


def show_gaps(
    screen: Screen, answer: Answer, gaps: Sequence[Missing] = (), parts: Iterable[Part] = ()
) -> None:
    sizes = unsized_sentence(parts)
    if gaps or sizes:
        categories: dict[str, list[str]] = {}
        for gap in gaps:
            categories.setdefault(gap.what, []).append(CATEGORY_LABELS[gap.category])
        rows = [(", ".join(names), what) for what, names in categories.items()]
        screen.facts("Not known", [*rows, ("Sizes", sizes)] if sizes else rows)
        for fix in dict.fromkeys(gap.fix for gap in gaps if gap.fix):
            screen.say(f"To record this from now on, run: {fix}")
    if answer.problems:
        screen.heading("Problems")
        for problem in answer.problems:
            screen.say(styled(problem.message, "yellow"))
