"""`watch` where there is no terminal to draw in: each change is appended."""

import json
import sys

from msgspec import to_builtins
from msgspec.structs import asdict, replace
from rich.text import Text

from ctx_sidecar.cli.screen import TextConsole
from ctx_sidecar.cli.watch.frame import frame
from ctx_sidecar.cli.watch.scene import Scene, Watched
from ctx_sidecar.cli.writing import writing
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.usage import BLANK_HEADER, usage_of
from ctx_sidecar.protocol.base import Activity
from ctx_sidecar.protocol.sessions import SessionSummary
from ctx_sidecar.protocol.usage import Usage

_NONE_ACTIVE = "no active session"


class LineSession(SessionSummary, frozen=True, kw_only=True):
    activity: Activity


class WatchLine(Usage, frozen=True, kw_only=True):
    """The usage of the followed session, and a list of all. docs/watch.md promises this shape."""

    sessions: list[LineSession]


class JsonLines:
    def __init__(self, with_prompt_titles: bool) -> None:
        self._with_prompt_titles = with_prompt_titles
        self._last: WatchLine | None = None

    def show(self, scene: Scene) -> None:
        usage = scene.followed.usage if scene.followed else _no_usage()
        usage = replace(usage, problems=[*usage.problems, *scene.problems])
        line = WatchLine(**asdict(usage), sessions=list(map(self._listed, scene.sessions)))
        # A kernel's bookkeeping is no news, nor is an estimate that changes neither words nor level.
        sessions = [replace(each, updated_at="") for each in line.sessions]
        gist = replace(
            line, sessions=sessions, revision=0, next=None, display=replace(line.display, tooltip="")
        )
        if gist != self._last:
            self._last = gist
            # In ASCII, so that no character in it ends a line or acts on a terminal.
            text = json.dumps(to_builtins(line), separators=(",", ":"))
            with writing():
                sys.stdout.buffer.write(f"{text}\n".encode())
                sys.stdout.buffer.flush()

    def _listed(self, session: Watched) -> LineSession:
        title = session.row.title if session.has_own_title or self._with_prompt_titles else None
        return LineSession(**asdict(replace(session.row, title=title)), activity=session.usage.activity)


class PlainFrames:
    def __init__(self, console: TextConsole) -> None:
        self._console = console
        self._last: list[Text] = []

    def show(self, scene: Scene) -> None:
        lines = frame(scene, self._console.width, sys.maxsize)
        if lines != self._last:
            self._last = lines
            with writing(), self._console:
                for line in [*lines, Text(), Text()]:  # a frame has single blank lines of its own
                    self._console.print_line(line)


def _no_usage() -> Usage:
    usage = usage_of(BLANK_HEADER, None, Settings())
    return replace(usage, display=replace(usage.display, text=_NONE_ACTIVE, tooltip="No session is active."))
