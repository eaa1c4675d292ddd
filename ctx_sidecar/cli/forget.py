"""`ctx-sidecar forget`."""

import argparse

from ctx_sidecar.cli.arguments import exact_session_ref, open_sidecar
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.files.reading import reason
from ctx_sidecar.journal.retention import forget_everything, forget_session
from ctx_sidecar.sidecar import Sidecar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("session", nargs="?", metavar="SESSION", help="a transcript's path or a session id")
    which.add_argument("--all", action="store_true", help="every session's data, and the caches")
    parser.add_argument("--kernel", metavar="NAME", help="the session's kernel, where its id is not enough")


def run(arguments: argparse.Namespace) -> int:
    sidecar = open_sidecar()
    try:
        if arguments.all:
            forget_everything(sidecar.folder)
            print(f"Removed all records, samples and caches from {one_line(str(sidecar.folder.path))}.")
        else:
            _forget_one(sidecar, arguments)
    except OSError as error:
        raise SidecarError("storeFailed", f"Cannot remove {error.filename}: {reason(error)}") from None
    print("The kernels' own transcripts are untouched.")
    return 0


def _forget_one(sidecar: Sidecar, arguments: argparse.Namespace) -> None:
    ref = exact_session_ref(arguments.session, arguments.kernel)
    if not (ref.id or ref.path):
        raise SidecarError(
            "invalidParams", "Name one session, not a folder; `ctx-sidecar sessions` lists them"
        )
    info = sidecar.library.read(ref).info
    forget_session(sidecar.folder, info.kernel, info.id)
    print(one_line(f"Removed what was stored for {info.kernel} session {info.id}."))
