"""Arguments and output that several commands share."""

import argparse
import os
import re
import sys
from pathlib import Path

import msgspec

from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import Json, as_dict, encode_json
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.protocol.base import RequestChoice, RequestId, SessionRef
from ctx_sidecar.providers import detect_api
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.session_view import open_view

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


def open_sidecar(workspace: str = ".") -> Sidecar:
    """Without a server, commands are the only occasion to drop the prompts that are due."""
    sidecar = Sidecar(os.path.abspath(workspace))
    expire_prompts(sidecar.folder, sidecar.settings)
    return sidecar


def print_json(answer: object) -> None:
    """Always UTF-8, whatever the console's encoding."""
    text = msgspec.json.format(encode_json(answer), indent=2)
    sys.stdout.flush()
    sys.stdout.buffer.write(_UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text) + b"\n")


REQUEST_HELP = "first, last, answered, next, a request's id, or its number in the timeline"
_NAMED: dict[str, RequestChoice] = {
    "first": "first",
    "last": "latest",
    "answered": "answered",
    "next": "next",
}


def add_request(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--request", default="last", metavar="WHICH", help=f"{REQUEST_HELP} (default: last)")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="the model to count a saved request body for")


def is_recent(word: str) -> bool:
    """Whether `--request` follows the end of the branch."""
    return word in ("last", "answered", "next")


def request_choice(sidecar: Sidecar, session: SessionRef, word: str) -> RequestChoice:
    """Digits are an id where some request has that id, and else a number in the timeline."""
    if not (word.isascii() and word.isdecimal()):
        return _NAMED.get(word) or RequestId(word)
    with open_view(sidecar, Job(), session) as view:
        ids = [step.id for step in view.steps() if isinstance(step, Exchange)][::-1]
    numbered = {str(number): request_id for number, request_id in enumerate(ids, start=1)}
    if word not in ids and word not in numbered:
        raise SidecarError("requestNotFound", f"There is no request {word}: the live branch has {len(ids)}")
    return RequestId(word if word in ids else numbered[word])


def saved_body(sidecar: Sidecar, session: SessionRef, arguments: argparse.Namespace) -> Json | None:
    """The request body in the named file. None if it names a session, as some JSON files do."""
    body = _body_in(sidecar, session) if session.path else None
    if body is None and arguments.model:
        raise SidecarError("invalidParams", "--model is for a saved request body; a session names its own")
    if body is not None and arguments.request != "last":
        raise SidecarError("invalidParams", "--request is for a session; a saved body is one request")
    return body


def whole_number(text: str, least: int = 0) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 16) or int(digits) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number of {least} or more, not {text!r}")
    return int(digits)


def _body_in(sidecar: Sidecar, session: SessionRef) -> Json | None:
    assert session.path
    try:
        sidecar.library.read(session)
    except SidecarError as error:
        if error.kind != "unreadableSession":
            raise
        try:
            body = as_dict(read_json(Path(session.path)))
        except ValueError as fault:
            if not session.path.endswith(".json"):
                raise error from None
            raise SidecarError("unreadableSession", f"{session.path} is not valid JSON: {fault}") from None
        if detect_api(body) is None:
            message = (
                f"{session.path} is no transcript, nor a request body with `messages`, `input` or `contents`"
            )
            raise SidecarError("unreadableSession", message) from None
        return body
    return None
