"""`ctx-sidecar sessions`."""

import argparse
from datetime import datetime
from functools import partial

from ctx_sidecar.cli.arguments import add_json, open_sidecar, print_json, session_ref, whole_number
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.text.wording import listed
from ctx_sidecar.kernels import NAMES
from ctx_sidecar.methods import sessions
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.sessions import SessionPage, SessionsParams, SessionSummary
from ctx_sidecar.sessions.listing import subagents_of
from ctx_sidecar.view.machine_view import MachineView
from ctx_sidecar.view.session_rows import SessionRows

_LEVEL_STYLES = {"ok": "", "warning": "yellow", "critical": "red"}
_DEEPEST_INDENT = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session",
        nargs="?",
        metavar="WHERE",
        help="a folder (default: here), or a session's path or id, to list it with its subagents",
    )
    parser.add_argument("--all", action="store_true", help="list the sessions of every folder")
    parser.add_argument("--kernel", metavar="NAME", help="list only this kernel's sessions")
    parser.add_argument(
        "--limit",
        type=partial(whole_number, least=1),
        default=50,
        metavar="N",
        help="list at most N (default: 50)",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    view, ref = MachineView(open_sidecar(), Job()), session_ref(arguments.session, arguments.kernel)
    if ref.id or ref.path:
        page = family_of(view, ref)
    else:
        folder = None if arguments.all else ref.cwd or view.sidecar.workspace
        page = sessions.of_kernel(view, SessionsParams(folder, arguments.limit), arguments.kernel or None)
    if arguments.json:
        print_json(page)
    elif not page.sessions:
        print(_absence(arguments.kernel))
    else:
        screen = Screen()
        for session in page.sessions:
            _show(screen, session, with_folder=arguments.all and not session.depth)
        if page.cursor:
            screen.gap()
            screen.say("There are more; raise --limit to see them.", depth=0)
    return 0


def family_of(view: MachineView, ref: SessionRef) -> SessionPage:
    """One session and its subagents."""
    reading, rows = view.sidecar.library.read(ref), SessionRows(view.sidecar)
    subagents = subagents_of(view.discovery, reading.info, view.job.checkpoint)
    return SessionPage([rows.of(reading.info, reading.modified), *map(rows.of_listed, subagents)])


def _absence(kernel: str | None) -> str:
    """Any name is taken, since an agent that only records chooses its own."""
    if kernel and kernel not in NAMES:
        return f"No sessions found of a kernel named {kernel!r}. Those built in are {listed(NAMES)}."
    return "No sessions found. `ctx-sidecar doctor` shows where it looked."


def _show(screen: Screen, session: SessionSummary, with_folder: bool) -> None:
    """The id is there to be copied, so it stands where it is not cut."""
    updated, depth = (
        datetime.fromisoformat(session.updated_at).astimezone(),
        2 * min(session.depth, _DEEPEST_INDENT),
    )
    if not depth:
        screen.gap()
    heading = styled(session.title or "(no title)", "" if depth else "bold")
    screen.say(heading + styled("  active", "green") if session.active else heading, depth)
    figure = styled(session.figure, _LEVEL_STYLES[session.level])
    screen.say(figure + styled(f"  {session.model}" if session.model else ""), depth + 1)
    screen.say(styled(f"{updated:%Y-%m-%d %H:%M}  {session.kernel}  {session.id}", "dim"), depth + 1)
    if session.parent_id:
        screen.say(styled(f"subagent of {session.parent_id}", "dim"), depth + 1)
    if with_folder and session.cwd:
        screen.say(styled(session.cwd, "dim"), depth + 1)
