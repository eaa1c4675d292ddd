"""`ctx-sidecar timeline`."""

import argparse

from rich.text import Text

from ctx_sidecar.analysis.parts import KIND_LABELS
from ctx_sidecar.analysis.plot import plot
from ctx_sidecar.analysis.timeline_words import MARK_LABELS, shown_marks, summary
from ctx_sidecar.cli.arguments import print_json, whole_number
from ctx_sidecar.cli.screen import Screen, ScreenText, styled
from ctx_sidecar.cli.sections import absence, named, session_facts, show_gaps
from ctx_sidecar.cli.target import Target, add_target
from ctx_sidecar.core.text.wording import dollars, figure, one_line, percent, plural, short_count, signed
from ctx_sidecar.methods import timeline
from ctx_sidecar.protocol.cost import Cost
from ctx_sidecar.protocol.timeline import Carried, Timeline, TimelineParams, TimelineRequest
from ctx_sidecar.view.dispatch import ask

_REQUESTS_SHOWN = 30
_BREAKS_SHOWN = 5
_SOURCES_SHOWN = 2
# A source is worth naming when it brought this much of what a request gained.
_NOTABLE_SHARE = 0.2
_LEAST_NOTABLE = 100
# The columns that a narrow terminal does without.
_DETAILS = ("Cached", "Output", "Sum", "Of sum", "Kind")
_TEXT_COLUMNS = ("What grew", "Kind", "Part")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--top",
        type=whole_number,
        default=5,
        metavar="N",
        help="list the N parts that cost most to carry (default: 5)",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"list every request, not only the last {_REQUESTS_SHOWN}"
    )


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    line = ask(target.sidecar, timeline.answer, TimelineParams(session=target.session, top=arguments.top))
    if arguments.json:
        print_json(line)
        return 0
    screen = Screen()
    if line.requests:
        screen.facts("Summary", session_facts(line))
        show_overview(screen, line)
        _show_requests(screen, line, None if arguments.all else _REQUESTS_SHOWN)
        show_cache_breaks(screen, line, None if arguments.all else _BREAKS_SHOWN)
        _show_carried(screen, line)
    else:
        screen.say(absence(line), depth=0)
    show_gaps(screen, line)
    return 0


def show_overview(screen: Screen, line: Timeline) -> None:
    drawn = plot(line.requests, screen.width - 4)
    screen.heading("Input per request" if drawn else "Input")
    for row in drawn:
        screen.say(styled(row, "cyan"))
    if drawn:
        screen.gap()
    for sentence in summary(line):
        screen.say(sentence)


def _show_requests(screen: Screen, line: Timeline, limit: int | None) -> None:
    shown = line.requests[-limit:] if limit else line.requests
    is_cut = len(shown) < len(line.requests)
    screen.heading(f"The last {len(shown)} requests (--all lists every one)" if is_cut else "Requests")
    _show_table(screen, list(map(_request_row, shown)))
    if any(request.cost and request.cost.source != "kernel" for request in shown):
        screen.say("* is at list price: the kernel recorded no cost.")


def show_cache_breaks(screen: Screen, line: Timeline, limit: int | None) -> None:
    breaks = [
        (f"#{request.number}", request.cache_break.text) for request in line.requests if request.cache_break
    ]
    shown = breaks[-limit:] if limit else breaks
    if shown:
        screen.heading(
            "Cache breaks" if shown == breaks else f"The last {len(shown)} of {len(breaks)} cache breaks"
        )
        screen.table("><", shown)


def _show_carried(screen: Screen, line: Timeline) -> None:
    if not line.carried:
        return
    screen.heading("Carried cost: a part's tokens times the requests that resent it")
    _show_table(screen, [_carried_row(item, line.sent) for item in line.carried])
    if any(item.cost for item in line.carried):
        screen.say("* is at list price, with cached input at its own price.")
    if not all(item.exact for item in line.carried):
        screen.say("+ marks a lower bound: it is not known when the part came in.")
    if line.unexamined:
        screen.say(f"The parts of {plural(line.unexamined, 'earlier request')} were not examined.")


def _show_table(screen: Screen, rows: list[dict[str, ScreenText]]) -> None:
    """A column that is empty throughout is left out."""
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    titles = [title for title in titles if not (screen.is_narrow and title in _DETAILS)]
    layout = "".join("<" if title in _TEXT_COLUMNS else ">" for title in titles)
    screen.table(layout, ([row[title] for title in titles] for row in rows), titles)


def _carried_row(item: Carried, sent: int) -> dict[str, ScreenText]:
    return {
        "Tokens": figure(item.tokens, item.precision) + ("" if item.exact else "+"),
        "Of sum": percent(item.tokens / sent),
        "Resent": f"{item.requests:,}",
        "Cost": _cost_figure(item.cost),
        "Kind": KIND_LABELS[item.part.kind],
        "Part": named(item.part),
    }


def _request_row(request: TimelineRequest) -> dict[str, ScreenText]:
    counts = {"Input": request.input, "Cached": request.cached, "Output": request.output}
    return {
        "#": styled(str(request.number), "dim"),
        **{title: "" if count is None else f"{count:,}" for title, count in counts.items()},
        "Change": signed(request.change),
        "Sum": short_count(request.sent_so_far) if request.sent_so_far else "",
        "Cost": _cost_figure(request.cost),
        "What grew": _remarks(request),
    }


def _cost_figure(cost: Cost | None) -> str:
    return dollars(cost.dollars) + ("" if cost.source == "kernel" else "*") if cost else ""


def _remarks(request: TimelineRequest) -> Text:
    marks = [
        f"now {request.model}" if mark == "modelChange" else MARK_LABELS[mark]
        for mark in shown_marks(request)
    ]
    if request.is_copied:
        marks.append("copied")
    if request.input is None:
        marks.append("not measured" if request.state == "answered" else request.state)
    grew = request.grew or []
    least = max(_LEAST_NOTABLE, _NOTABLE_SHARE * sum(item.tokens for item in grew))
    notable = [item for item in grew[:_SOURCES_SHOWN] if item.tokens >= least]
    sources = [f"{one_line(item.group, 30)} {short_count(item.tokens)}" for item in notable]
    return Text(", ").join([*(styled(mark, "yellow") for mark in marks), *map(styled, sources)])
