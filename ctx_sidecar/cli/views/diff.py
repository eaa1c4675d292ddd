"""The diff's sections."""

from collections.abc import Iterator

from ctx_sidecar.analysis.diff import compaction_sentence
from ctx_sidecar.analysis.parts import KIND_LABELS, by_size
from ctx_sidecar.cli.views.common import named, request_phrase, show_messages, tokens_of
from ctx_sidecar.cli.views.screen import Screen, ScreenText, styled
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, figure, plural, signed
from ctx_sidecar.kernels import title_of
from ctx_sidecar.protocol.diff import Diff, PartChange, Side


def show_overview(screen: Screen, diff: Diff) -> None:
    screen.heading("Summary")
    screen.facts(_facts(diff))
    rows = [
        (
            CATEGORY_LABELS[item.id],
            figure(item.before, item.precision),
            figure(item.after, item.precision),
            "" if item.change is None else signed(item.change),
        )
        for item in diff.categories
    ]
    before, after = diff.before.total, diff.after.total
    change = "" if before is None or after is None else signed(after - before)
    rows.append(("Provider's total", figure(before), figure(after), change))
    screen.heading("By category")
    screen.table("<>>>", ("", "From", "To", "Change"), rows)


def show_parts(screen: Screen, diff: Diff, limit: int | None) -> None:
    own = diff.compaction.user_messages if diff.compaction else []
    if own:
        screen.heading(f"Dropped: {plural(len(own), 'message')} of yours")
        show_messages(screen, own, None)
    quoted = {part.id for part in own}
    changed = sorted(diff.changed, key=lambda change: -abs(change.tokens or 0))
    sections = (
        ("Added", "green", [(tokens_of(part), part) for part in by_size(diff.added)]),
        (
            "Removed",
            "red",
            [(tokens_of(part), part) for part in by_size(diff.removed) if part.id not in quoted],
        ),
        ("Changed", "yellow", [(_resized(change), change.after) for change in changed]),
    )
    for title, colour, entries in sections:
        if entries:
            screen.heading(f"{title}: {plural(len(entries), 'part')}")
            rows = [
                (styled(size, colour), KIND_LABELS[part.kind], named(part)) for size, part in entries[:limit]
            ]
            screen.table("><<", None, rows)
            if len(rows) < len(entries):
                screen.say(f"--all lists {len(entries) - len(rows):,} more.")


def _facts(diff: Diff) -> Iterator[tuple[str, ScreenText]]:
    is_one_session = _session(diff.before) == _session(diff.after)
    if is_one_session:
        yield "Session", _session(diff.after)
    for label, side in (("From", diff.before), ("To", diff.after)):
        yield (
            label,
            ("request " if side.request.state != "projected" else "")
            + request_phrase(side.request)
            + ("" if is_one_session else f", in {_session(side)}"),
        )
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


def _resized(change: PartChange) -> str:
    return f"{tokens_of(change.before)} to {tokens_of(change.after)}"
