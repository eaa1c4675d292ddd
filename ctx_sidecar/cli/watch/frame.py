"""A scene as lines that fit a width and a height."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.text import Text

from ctx_sidecar.cli.screen import styled
from ctx_sidecar.cli.watch.gauge import MARK, limits_of
from ctx_sidecar.cli.watch.lines import (
    cut,
    filling_heading,
    folded,
    session_in_brief,
    session_in_full,
    short_folder,
    source_lines,
    spread,
)
from ctx_sidecar.cli.watch.scene import Scene, Watched
from ctx_sidecar.core.text.wording import plural
from ctx_sidecar.kernels import title_of

_WIDEST = 120
_MOST_PROBLEMS = 3
_ID_TAIL = 6
_KEY, _SHORT_KEY = f"{MARK} is where the kernel compacts.", f"{MARK} compaction"
_NONE_ACTIVE = "No session is active. One appears here as soon as its agent writes to it."


class _Density(NamedTuple):
    in_full: Literal["all", "sessions", "followed", "none"]
    is_roomy: bool = False  # with blank lines, a top line, and notes that may take several lines
    most_sources: int | None = None


# The first that fits the height is taken.
_DENSITIES = (
    _Density("all", is_roomy=True),
    _Density("sessions", is_roomy=True),
    _Density("sessions"),
    _Density("followed"),
    _Density("followed", most_sources=3),
    _Density("none", most_sources=3),
    _Density("followed", most_sources=0),
    _Density("none", most_sources=0),
)


def frame(scene: Scene, width: int, height: int) -> list[Text]:
    width, names = min(width, _WIDEST), _names(scene.sessions)
    for density in _DENSITIES:
        if len(lines := list(_lines(scene, names, width, density))) <= height:
            return lines
    return _crowded(scene, names, width, height) if scene.sessions else lines[:height]


def _lines(scene: Scene, names: list[str], width: int, density: _Density) -> Iterator[Text]:
    gap = [Text()] if density.is_roomy else []
    if density.is_roomy:
        yield _top_line(scene, width)
    for session, name in zip(scene.sessions, names, strict=True):
        is_lead = not session.row.depth
        yield from gap if is_lead else ()
        wanted = {"all": True, "sessions": is_lead, "followed": session.is_followed, "none": False}
        if wanted[density.in_full]:
            yield from session_in_full(session, name, width, with_folder=scene.folder is None)
        else:
            yield session_in_brief(session, name, width)
    if not scene.sessions:
        yield from gap + folded(Text(_NONE_ACTIVE if density.is_roomy else "No active session"), width)
    if density.most_sources != 0:
        if filling := _filling(scene, names, width, density.most_sources):
            yield from gap + filling
        if notes := list(_notes(scene, width)):
            yield from gap
        for note in notes:
            yield from folded(note, width) if density.is_roomy else [cut(note, width)]


def _crowded(scene: Scene, names: list[str], width: int, height: int) -> list[Text]:
    """The followed session stays, then the other sessions, and subagents only as room is left."""
    sessions = scene.sessions
    places = sorted(
        range(len(sessions)), key=lambda at: (not sessions[at].is_followed, sessions[at].row.depth)
    )
    kept = sorted(places[: max(height - 1, 1)])
    lines = [session_in_brief(sessions[at], names[at], width) for at in kept]
    more = f"  and {len(sessions) - len(kept)} more"
    return [*lines, Text(more if len(more) <= width else "…", "dim")][:height]


def _top_line(scene: Scene, width: int) -> Text:
    subagents = sum(bool(session.row.parent_id) for session in scene.sessions)
    counts = {"session": len(scene.sessions) - subagents, "subagent": subagents}
    tally = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    right = Text(tally if 2 * len(tally) < width else "", "dim")
    room = width - right.cell_len - (2 if right else 0)
    return spread(
        short_folder(scene.folder, room) if scene.folder else Text("All folders", "dim"), right, width
    )


def _filling(scene: Scene, names: list[str], width: int, most_sources: int | None) -> list[Text]:
    filling, followed = scene.filling, scene.followed
    if filling is None or followed is None:
        return []
    whose = names[scene.sessions.index(followed)] if len(names) > 1 else ""
    sources = source_lines(filling._replace(sources=filling.sources[:most_sources]), width)
    return (
        [filling_heading(filling, followed.usage, whose, width), *sources]
        if sources or filling.is_counting
        else []
    )


def _notes(scene: Scene, width: int) -> Iterator[Text]:
    followed = scene.followed
    if scene.filling and scene.filling.failure:
        yield styled(f"What fills it could not be counted: {scene.filling.failure}", "red")
    problems = [*(followed.usage.problems if followed else ()), *scene.problems]
    yield from (styled(problem.message, "red") for problem in problems[:_MOST_PROBLEMS])
    limits = (limits_of(session.usage).nearest for session in scene.sessions if session.usage.sample)
    if any(limit and limit.is_compaction for limit in limits):
        yield Text(_KEY if len(_KEY) <= width else _SHORT_KEY, "dim")


def _names(sessions: list[Watched]) -> list[str]:
    """Namesakes get the end of their ids, in front, where it is not cut off."""
    titles = [each.row.title or f"untitled {title_of(each.row.kernel)} session" for each in sessions]
    counts = Counter(titles)
    return [
        f"[{session.row.id[-_ID_TAIL:]}] {title}" if counts[title] > 1 else title
        for session, title in zip(sessions, titles, strict=True)
    ]
