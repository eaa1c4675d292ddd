"""Arguments that the explorer's commands share: a request, a saved body, a number."""

import argparse
from pathlib import Path

from ctx_sidecar.core.answers import RequestChoice, RequestId, SessionRef
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.exchanges import Exchange
from ctx_sidecar.core.loose import Json, as_dict
from ctx_sidecar.files.jsonl import read_json
from ctx_sidecar.providers import detect_api
from ctx_sidecar.queries.sidecar import Sidecar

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
    with sidecar.inspect(session) as inspection:
        ids = [step.id for step in inspection.steps() if isinstance(step, Exchange)][::-1]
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
        sidecar.observe(session)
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
