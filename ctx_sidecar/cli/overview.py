"""`ctx-sidecar overview`."""

import argparse
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from rich.text import Text

from ctx_sidecar.analysis.cost import total_cost_phrase
from ctx_sidecar.cli.arguments import add_json, open_sidecar, print_json, whole_number
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job, OnProgress
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, plural, short_count, whole_percent
from ctx_sidecar.kernels import title_of
from ctx_sidecar.methods import overview
from ctx_sidecar.protocol.overview import (
    EvidentCause,
    Intake,
    IntakeKind,
    Offer,
    OfferKind,
    Overview,
    OverviewParams,
    SetupCost,
)
from ctx_sidecar.view.machine_view import MachineView

_QUIET_SECONDS = 0.5
_OFFER_TITLES: dict[OfferKind, str] = {
    "connector": "connector",
    "tool": "tool",
    "skill": "skill's listing",
    "instructions": "instruction file",
}
_INTAKE_TITLES: dict[IntakeKind, str] = {"command": "command", "file": "file", "tool": "other results"}
_CAUSES: dict[EvidentCause, str] = {
    "idle": "after a long pause",
    "modelChange": "after a change of model",
    "compaction": "after a compaction",
    "other": "other; `timeline` names them",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", metavar="FOLDER", help="with its subfolders (default: here)")
    where.add_argument("--all", action="store_true", help="look at the sessions of every folder")
    parser.add_argument(
        "--since", metavar="WHEN", help="12h, 7d, 4w or a date (default: all that is on disk)"
    )
    parser.add_argument(
        "--top", type=whole_number, metavar="N", help="rows in each list (default: 5; in JSON, 10)"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder and os.path.isfile(arguments.folder):
        raise SidecarError("invalidParams", f"{arguments.folder} is a file; `overview` takes a folder")
    folder = None if arguments.all else os.path.abspath(arguments.folder or ".")
    top = arguments.top if arguments.top is not None else OverviewParams().top if arguments.json else 5
    with _progress_line() as on_progress:
        view = MachineView(open_sidecar(), Job(on_progress=on_progress))
        found = overview.answer(view, OverviewParams(folder, arguments.since, top))
    if arguments.json:
        print_json(found)
    else:
        _show(Screen(), found, top)
    return 0


@contextmanager
def _progress_line() -> Iterator[OnProgress | None]:
    """On a terminal's stderr, and only once the wait would be noticed."""
    quiet_until, width = time.monotonic() + _QUIET_SECONDS, 0

    def report(done: int, total: int) -> None:
        nonlocal width
        if time.monotonic() >= quiet_until:
            line = f"Reading session {done + 1:,} of {total:,}"
            width = len(line)
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield report if sys.stderr.isatty() else None
    finally:
        if width:
            print(" " * width, end="\r", file=sys.stderr, flush=True)


def _show(screen: Screen, found: Overview, top: int) -> None:
    where = f"in {_short(found.cwd)}" if found.cwd else "on this machine"
    when = f" since {_local(found.since):%Y-%m-%d %H:%M}" if found.since else ""
    screen.heading(f"{plural(found.session_count, 'session')} {where}{when}")
    if not found.session_count:
        screen.say("--all looks at every folder. `ctx-sidecar doctor` shows where it looked.")
    else:
        _show_totals(screen, found)
        _show_setups(screen, found, top)
        _show_offers(screen, found)
        _show_intake(screen, found)
        _show_losses(screen, found)
    if found.problems:
        screen.heading("Not wholly read")
        for problem in found.problems:
            screen.say(problem.message)
    if found.session_count:
        _show_savings(screen, found)


def _show_totals(screen: Screen, found: Overview) -> None:
    paid = f" They cost {total_cost_phrase(found.cost)}." if found.cost else ""
    screen.say(f"{plural(found.requests, 'request')} sent {_count(found.sent)} tokens.{paid}")
    if share := found.subagents:
        screen.say(
            f"{plural(share.count, 'subagent')} sent {whole_percent(share.sent / found.sent)} of that."
        )


def _show_setups(screen: Screen, found: Overview, top: int) -> None:
    known = sum(setup.sessions for setup in found.setups)
    screen.heading(f"What a new session pays before any work{_resting_on(known, found)}")
    if not known:
        screen.say("No session that began in this period shows it.")
        return
    shown = found.setups[:top]
    rows = [
        (
            f"~{_count(setup.tokens)}",
            _growth(setup),
            f"{setup.sessions:,}",
            _place(setup.kernel, setup.cwd, found),
        )
        for setup in shown
    ]
    screen.table("><><", rows, ("tokens", "change", "sessions", ""))
    if len(found.setups) > top:
        screen.say(f"--top {len(found.setups)} lists them all.")
    if any(setup.basis == "remainder" for setup in shown):
        screen.say(
            styled("Each is a first request's reported input, less an estimate of its messages.", "dim")
        )
    for setup in shown if found.cwd else ():
        if shares := [
            f"{CATEGORY_LABELS[each.category].lower()} ~{_count(each.tokens)}" for each in setup.known
        ]:
            screen.say(f"On record for {_place(setup.kernel, setup.cwd, found)}: {', '.join(shares)}.")


def _growth(setup: SetupCost) -> str:
    if setup.earlier is None or setup.earlier_at is None:
        return ""
    change, since = setup.tokens - setup.earlier, f"since {_local(setup.earlier_at):%Y-%m-%d}"
    if abs(change) * 50 < setup.earlier:  # within the error of the estimate
        return f"none {since}"
    return f"{'+' if change > 0 else '-'}{_count(abs(change))} {since}"


def _show_offers(screen: Screen, found: Overview) -> None:
    screen.heading(f"Carried with every request{_resting_on(found.coverage.offers, found)}")
    has_several_kernels = len({offer.kernel for offer in found.offers}) > 1
    rows: list[tuple[str, ...] | list[Text]] = []
    for kind, title in _OFFER_TITLES.items():
        if offers := [offer for offer in found.offers if offer.kind == kind]:
            rows.append(
                [styled(word, "dim") for word in ("each", "in all", "cost", "sessions", "used in", title)]
            )
            rows += [*(_offer_row(offer, has_several_kernels) for offer in offers), ("",) * 6]
    screen.table(">>>>><", rows[:-1])
    if found.coverage.offers < found.session_count or not any(offer.kind == "tool" for offer in found.offers):
        screen.say(
            styled("Many transcripts leave these out; `ctx-sidecar doctor` says how to record them.", "dim")
        )


def _offer_row(offer: Offer, with_kernel: bool) -> tuple[str, ...]:
    notes = [title_of(offer.kernel)] if with_kernel else []
    notes += [plural(offer.uses, "load" if offer.kind == "skill" else "call")] if offer.uses else []
    return (
        f"~{_count(offer.tokens)}",
        f"~{_count(offer.carried)}",
        _cents(offer.dollars, "~"),
        f"{offer.sessions:,}",
        "" if offer.used_in is None else f"{offer.used_in:,}",
        f"{offer.name} ({', '.join(notes)})" if notes else offer.name,
    )


def _show_intake(screen: Screen, found: Overview) -> None:
    if not found.intake:
        return
    screen.heading(f"What brought the most tokens{_resting_on(found.coverage.intake, found)}")
    rows: list[tuple[str, ...] | list[Text]] = []
    for kind, title in _INTAKE_TITLES.items():
        if some := [each for each in found.intake if each.kind == kind]:
            rows.append([styled(word, "dim") for word in ("tokens", "results", "sessions", title)])
            rows += [*(_intake_row(each, found) for each in some), ("",) * 4]
    screen.table(">>><", rows[:-1])


def _intake_row(each: Intake, found: Overview) -> tuple[str, ...]:
    where = f" (in {os.path.basename(each.cwd)})" if each.cwd and each.cwd != found.cwd else ""
    return f"~{_count(each.tokens)}", f"{each.results:,}", f"{each.sessions:,}", each.name + where


def _show_losses(screen: Screen, found: Overview) -> None:
    screen.heading("Compactions")
    count, sessions = found.compactions.count, found.compactions.sessions
    screen.say(
        f"{count:,}, in {sessions:,} of {plural(found.session_count, 'session')}." if count else "None."
    )
    if not found.coverage.cache:
        return
    screen.heading(f"Cache breaks{_resting_on(found.coverage.cache, found)}")
    rows = []
    for each in found.cache_breaks:
        cost = _cents(each.cost.dollars, "over " if each.cost.unpriced else "") if each.cost else ""
        rows.append((f"{each.count:,}", f"{each.sessions:,}", _count(each.lost), cost, _CAUSES[each.cause]))
    if rows:
        screen.table(">>>><", rows, ("breaks", "sessions", "tokens", "extra cost", ""))
    else:
        screen.say("None.")


def _show_savings(screen: Screen, found: Overview) -> None:
    screen.heading("What would save the most")
    if not found.savings:
        screen.say("Nothing on record stands out.")
    rows: list[tuple[str, str | Text]] = []
    for number, saving in enumerate(found.savings, start=1):
        paid = f", {_cents(saving.dollars)}" if saving.dollars else ""
        title = f"{saving.title} ({_place(saving.kernel, saving.cwd, found)})"
        rows.append((f"{number}.", styled(title, "bold")))
        rows.append(
            ("", f"{saving.evidence} Carrying that came to about {_count(saving.tokens)} tokens{paid}.")
        )
        rows.append(("", saving.step))
    screen.table("><", rows)


def _resting_on(known: int, found: Overview) -> str:
    return f" (from {known:,} of {plural(found.session_count, 'session')})"


def _place(kernel: str, cwd: str | None, found: Overview) -> str:
    return f"{title_of(kernel)} in {_last_folders(cwd)}" if cwd and cwd != found.cwd else title_of(kernel)


def _last_folders(folder: str) -> str:
    return "/".join(re.split(r"[\\/]", _short(folder))[-2:])


def _short(folder: str) -> str:
    home = os.path.expanduser("~")
    return "~" + folder.removeprefix(home) if (folder + os.sep).startswith(home + os.sep) else folder


def _count(tokens: int) -> str:
    return f"{tokens / 1e9:.2f}B" if tokens >= 999_500_000 else short_count(tokens)


def _cents(amount: float | None, mark: str = "") -> str:
    if amount is None:
        return ""
    return "<$0.01" if amount < 0.005 else f"{mark}${amount:,.2f}"


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()
