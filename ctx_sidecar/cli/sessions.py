"""`ctx-sidecar sessions`."""

import argparse
from datetime import datetime
from functools import partial

from ctx_sidecar.cli.arguments import add_json, open_sidecar, print_json, session_ref, whole_number
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.protocol.sessions import SessionSummary
from ctx_sidecar.sessions.listing import family_of, list_sessions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session",
        nargs="?",
        metavar="WHERE",
        help="a folder (default: here), or a session's path or id, to list it with its subagents",
    )
    parser.add_argument("--all", action="store_true", help="list the sessions of every folder")
    parser.add_argument(
        "--limit",
        type=partial(whole_number, least=1),
        default=50,
        metavar="N",
        help="list at most N (default: 50)",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    sidecar, ref = open_sidecar(), session_ref(arguments.session)
    if ref.id or ref.path:
        page = family_of(sidecar.library, ref)
    else:
        folder = None if arguments.all else ref.cwd or sidecar.workspace
        page = list_sessions(sidecar.library, folder, arguments.limit, None)
    if arguments.json:
        print_json(page)
    elif not page.sessions:
        print("No sessions found. `ctx-sidecar doctor` shows where it looked.")
    else:
        print(*(_describe(session, with_folder=arguments.all) for session in page.sessions), sep="\n")
        if page.cursor:
            print("There are more; raise --limit to see them.")
    return 0


def _describe(session: SessionSummary, with_folder: bool) -> str:
    """The id gets room of its own: it is there to be copied, so it must not be cut or wrapped."""
    updated = datetime.fromisoformat(session.updated_at).astimezone()
    facts = [
        session.model or "no model yet",
        session.parent_id and f"subagent of {session.parent_id}",
        session.title,
        session.cwd if with_folder else None,
    ]
    heading = one_line(f"{updated:%Y-%m-%d %H:%M}  {session.kernel:<11}  {session.id}")
    return f"{heading}\n{'':18}{one_line(', '.join(filter(None, facts)), 200)}"
