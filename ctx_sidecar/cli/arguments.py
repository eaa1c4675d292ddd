"""Arguments and output that several commands share."""

import argparse
import os
import re
import sys

import msgspec

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.loose import encode_json
from ctx_sidecar.queries.sidecar import Sidecar

# JSON lets these stand unescaped, and a terminal may act on them.
# In UTF-8: DEL, C1 controls, line separators and direction marks.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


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
    text = msgspec.json.format(encode_json(answer), indent=2)
    sys.stdout.flush()
    sys.stdout.buffer.write(_UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text) + b"\n")
