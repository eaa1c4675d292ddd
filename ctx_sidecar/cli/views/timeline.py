"""The timeline's sections."""

from rich.text import Text

from ctx_sidecar.analysis.cost import cost_figure
from ctx_sidecar.analysis.parts import KIND_LABELS
from ctx_sidecar.analysis.phrases import percent, plural, signed
from ctx_sidecar.analysis.plot import plot
from ctx_sidecar.analysis.timeline import MARK_LABELS, Timeline, TimelineRequest, summary
from ctx_sidecar.cli.views.common import named
from ctx_sidecar.cli.views.screen import Cell, Screen, styled
from ctx_sidecar.core.wording import one_line, short_count

_SOURCES_SHOWN = 2
# A source is worth naming when it brought this much of what a request gained.
_NOTABLE_SHARE = 0.2
_LEAST_NOTABLE = 100


def show_overview(screen: Screen, line: Timeline) -> None:
    screen.heading("Input per request")
    drawn = plot(line.requests, screen.width - 4)
    for row in drawn:
        screen.say(styled(row, "cyan"))
    if drawn:
        screen.gap()
    for sentence in summary(line):
        screen.say(sentence)


def show_requests(screen: Screen, line: Timeline, limit: int | None) -> None:
    shown = line.requests[-limit:] if limit else line.requests
    is_cut = len(shown) < len(line.requests)
    screen.heading(f"The last {len(shown)} requests (--all lists every one)" if is_cut else "Requests")
    titles = [
        "#",
        "Input",
        "Cached",
        "Output",
        "Change",
        "Sum",
        *(["Cost"] if line.cost else []),
        "What grew",
    ]
    rows = [[*_figures(request, with_cost=line.cost is not None), _remarks(request)] for request in shown]
    screen.table(">" * (len(titles) - 1) + "<", titles, rows)
    if any(request.cost and request.cost.source != "kernel" for request in shown):
        screen.say("* is worked out from a price list: the kernel recorded no cost.")


def show_cache_breaks(screen: Screen, line: Timeline, limit: int | None) -> None:
    breaks = [
        (f"#{request.number}", request.cache_break.text) for request in line.requests if request.cache_break
    ]
    shown = breaks[-limit:] if limit else breaks
    if shown:
        screen.heading(
            "Cache breaks" if shown == breaks else f"The last {len(shown)} of {len(breaks)} cache breaks"
        )
        screen.table("><", None, shown)


def show_carried(screen: Screen, line: Timeline) -> None:
    if not line.carried:
        return
    screen.heading("Carried cost: a part's tokens times the requests that sent it")
    rows = [
        (
            f"{'~' if item.part.precision == 'estimate' else ''}{item.tokens:,}{'' if item.exact else '+'}",
            percent(item.tokens / line.sent),
            f"{item.requests:,}",
            KIND_LABELS[item.part.kind],
            named(item.part),
        )
        for item in line.carried
    ]
    screen.table(">>><<", ("Tokens", "Of sum", "Requests", "Kind", "Part"), rows)
    if not all(item.exact for item in line.carried):
        screen.say("+ marks a lower bound: it is not known when the part came in.")
    if line.unexamined:
        screen.say(f"The parts of {plural(line.unexamined, 'earlier request')} were not examined.")


def _figures(request: TimelineRequest, with_cost: bool) -> list[Cell]:
    counts = [
        "" if count is None else f"{count:,}" for count in (request.input, request.cached, request.output)
    ]
    change = "" if request.change is None else signed(request.change)
    cost = [cost_figure(request.cost, "*") if request.cost else ""] if with_cost else []
    return [styled(str(request.number), "dim"), *counts, change, short_count(request.sent_so_far), *cost]


def _remarks(request: TimelineRequest) -> Text:
    marks = [f"now {request.model}" if mark == "modelChange" else MARK_LABELS[mark] for mark in request.marks]
    if request.input is None:
        marks.append("not measured" if request.state == "answered" else request.state)
    grew = request.grew or []
    least = max(_LEAST_NOTABLE, _NOTABLE_SHARE * sum(item.tokens for item in grew))
    notable = [item for item in grew[:_SOURCES_SHOWN] if item.tokens >= least]
    sources = [f"{one_line(item.group, 30)} {short_count(item.tokens)}" for item in notable]
    return Text(", ").join([*(styled(mark, "yellow") for mark in marks), *map(styled, sources)])
