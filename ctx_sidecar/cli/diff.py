"""`ctx-sidecar diff`."""

import argparse
from collections.abc import Iterator

from ctx_sidecar.analysis.diff import compaction_sentence
from ctx_sidecar.analysis.parts import KIND_LABELS, by_size
from ctx_sidecar.cli.arguments import print_json, session_ref
from ctx_sidecar.cli.screen import Screen, ScreenText, styled
from ctx_sidecar.cli.sections import named, request_phrase, show_gaps, show_messages, tokens_of
from ctx_sidecar.cli.target import REQUEST_HELP, Target, add_target
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, figure, plural, signed
from ctx_sidecar.kernels import title_of
from ctx_sidecar.methods.diff import answer
from ctx_sidecar.protocol.diff import Diff, DiffParams, Side
from ctx_sidecar.view.dispatch import ask

_PARTS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "other", nargs="?", metavar="OTHER", help="a second session: compare from SESSION to OTHER"
    )
    parser.add_argument("--to", default="last", metavar="WHICH", help=REQUEST_HELP)
    parser.add_argument(
        "--from",
        dest="start",
        metavar="WHICH",
        help="default: the request before; with OTHER, SESSION's last",
    )
    parser.add_argument("--all", action="store_true", help="list every part that differs")


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    second = session_ref(arguments.other, arguments.kernel) if arguments.other else target.session
    params = DiffParams(
        session=second,
        request=target.request(arguments.to, second),
        base_session=target.session if arguments.other else None,
        base_request=target.request(arguments.start) if arguments.start else None,
        include_text=not arguments.json,  # to quote the user's own messages
    )
    diff = ask(target.sidecar, answer, params)
    if arguments.json:
        print_json(diff)
    else:
        screen = Screen()
        screen.facts("Summary", _facts(diff))
        _show_categories(screen, diff)
        _show_parts(screen, diff, None if arguments.all else _PARTS_SHOWN)
        show_gaps(screen, diff, diff.missing)
    return 0


def _show_categories(screen: Screen, diff: Diff) -> None:
    rows = [
        (
            CATEGORY_LABELS[item.id],
            figure(item.before, item.precision),
            figure(item.after, item.precision),
            signed(item.change),
        )
        for item in diff.categories
    ]
    before, after = diff.before.total, diff.after.total
    change = "" if before is None or after is None else signed(after - before)
    rows.append(("Provider's total", figure(before), figure(after), change))
    screen.heading("By category")
    screen.table("<>>>", rows, ("", "From", "To", "Change"))


def _show_parts(screen: Screen, diff: Diff, limit: int | None) -> None:
    own = diff.compaction.user_messages if diff.compaction else []
    if own:
        screen.heading(f"Dropped: {plural(len(own), 'message')} of yours")
        show_messages(screen, own, None)
    quoted = {part.id for part in own}
    removed = [part for part in diff.removed if part.id not in quoted]
    changed = sorted(diff.changed, key=lambda change: -abs(change.tokens or 0))
    resized = [(f"{tokens_of(each.before)} to {tokens_of(each.after)}", each.after) for each in changed]
    sections = (
        ("Added", "green", [(tokens_of(part), part) for part in by_size(diff.added)]),
        ("Removed", "red", [(tokens_of(part), part) for part in by_size(removed)]),
        ("Changed", "yellow", resized),
    )
    for title, colour, entries in sections:
        if entries:
            screen.heading(f"{title}: {plural(len(entries), 'part')}")
            rows = [
                (styled(size, colour), KIND_LABELS[part.kind], named(part)) for size, part in entries[:limit]
            ]
            screen.table("><<", rows)
            screen.say_left_out(len(entries) - len(rows))


def _facts(diff: Diff) -> Iterator[tuple[str, ScreenText]]:
    is_one_session = _session(diff.before) == _session(diff.after)
    if is_one_session:
        yield "Session", _session(diff.after)
    for label, side in (("From", diff.before), ("To", diff.after)):
        noun = "" if side.request.state == "projected" else "request "
        place = "" if is_one_session else f", in {_session(side)}"
        yield label, noun + request_phrase(side.request) + place
    counts = f"{len(diff.added):,} added, {len(diff.removed):,} removed, {len(diff.changed):,} changed"
    yield "Parts", f"{counts}, {diff.unchanged:,} the same"
    if diff.before.request.origin != diff.after.request.origin:
        yield "Note", "The two were read from different sources, so a part may differ only in its wrapping."
    if diff.compaction:
        yield "Dropped", compaction_sentence(diff.compaction)
    if diff.cache_break:
        yield "Cache", diff.cache_break.text


def _session(side: Side) -> str:
    return f"{title_of(side.kernel)} {side.session_id}"
