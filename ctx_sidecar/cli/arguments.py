"""Arguments and output that several commands share."""

import argparse
import os
import sys

import msgspec

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.loose import encode_json
from ctx_sidecar.queries.sidecar import Sidecar


def add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session",
        nargs="?",
        metavar="SESSION",
        help="a transcript's path, a session id or a folder (default: the current folder)",
    )
    parser.add_argument("--kernel", metavar="NAME", help="consider only this kernel's sessions")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the protocol's JSON")


def session_ref(name: str | None, kernel: str | None = None) -> SessionRef:
    if not name:
        return SessionRef(kernel)
    if os.path.isdir(name):
        return SessionRef(kernel, cwd=os.path.abspath(name))
    looks_like_path = "/" in name or os.sep in name or name.endswith((".jsonl", ".json", ".zst", ".db"))
    if looks_like_path or os.path.lexists(name):
        return SessionRef(kernel, path=os.path.abspath(name))
    return SessionRef(kernel, id=name)


def open_sidecar() -> Sidecar:
    """Without a server, commands are the only occasion to drop the prompts that are due."""
    from ctx_sidecar.journal.retention import expire_prompts

    sidecar = Sidecar(os.getcwd())
    expire_prompts(sidecar.folder, sidecar.settings)
    return sidecar


def print_json(answer: object) -> None:
    """Always UTF-8, whatever the console's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(encode_json(answer), indent=2) + b"\n")
