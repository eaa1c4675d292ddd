"""Arguments and output that several commands share."""

import argparse
import os
import re
import sys

import msgspec

from ctx_sidecar.cli.session_ids import may_be_start, whole_id
from ctx_sidecar.core.json_values import encode_json
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sidecar import Sidecar

# JSON lets these stand unescaped, and a terminal may act on them.
# In UTF-8: DEL, C1 controls, line separators and direction marks.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the protocol's JSON")


def session_ref(name: str | None, kernel: str | None = None) -> SessionRef:
    """The start of an id will do, if only one session's id starts so."""
    ref = exact_session_ref(name, kernel)
    if ref.id and may_be_start(ref.id):
        return SessionRef(kernel, whole_id(Sidecar().library, ref.id, kernel))
    return ref


def exact_session_ref(name: str | None, kernel: str | None = None) -> SessionRef:
    if not name:
        return SessionRef(kernel)
    if os.path.isdir(name):
        return SessionRef(kernel, cwd=os.path.abspath(name))
    looks_like_path = "/" in name or os.sep in name or name.endswith((".jsonl", ".json", ".zst", ".db"))
    if looks_like_path or os.path.lexists(name):
        return SessionRef(kernel, path=os.path.abspath(name))
    return SessionRef(kernel, id=name)


def open_sidecar(workspace: str = ".") -> Sidecar:
    """Without a server, commands are the only occasion to drop the prompts that are due."""
    sidecar = Sidecar(os.path.abspath(workspace))
    expire_prompts(sidecar.folder, sidecar.settings)
    return sidecar


def print_json(answer: object) -> None:
    """Always UTF-8, whatever the console's encoding."""
    text = msgspec.json.format(encode_json(answer), indent=2)
    sys.stdout.flush()
    escaped = _UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text)
    sys.stdout.buffer.write(escaped + b"\n")


def whole_number(text: str, least: int = 0) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 16) or int(digits) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number of {least} or more, not {text!r}")
    return int(digits)
