"""The session, request or saved request body that a command's arguments name."""

import argparse
from pathlib import Path

from ctx_sidecar.cli.arguments import add_json, open_sidecar, session_ref
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import Json, as_dict
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.protocol.base import RequestChoice, RequestId, SessionRef
from ctx_sidecar.providers import detect_api
from ctx_sidecar.view.session_view import open_view

REQUEST_HELP = "first, last, answered, next, a request's id, or its number in the timeline (default: last)"
RECENT_REQUESTS = ("last", "answered", "next")  # these follow the end of the branch
_NAMED: dict[str, RequestChoice] = {
    "first": "first",
    "last": "latest",
    "answered": "answered",
    "next": "next",
}


def add_target(parser: argparse.ArgumentParser, *, request: bool = False, saved_body: bool = False) -> None:
    about = "a transcript's path, a session id or a folder (default: the current folder)"
    parser.add_argument("session", nargs="?", metavar="SESSION", help=about)
    parser.add_argument("--kernel", metavar="NAME", help="consider only this kernel's sessions")
    if request:
        parser.add_argument("--request", default="last", metavar="WHICH", help=REQUEST_HELP)
    if saved_body:
        parser.add_argument("--model", metavar="NAME", help="the model to count a saved request body for")
    add_json(parser)


class Target:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.sidecar, self.session = open_sidecar(), session_ref(arguments.session, arguments.kernel)

    def request(self, word: str, session: SessionRef | None = None) -> RequestChoice:
        """Digits are an id where some request has that id, and else a number in the timeline."""
        if not (word.isascii() and word.isdecimal()):
            return _NAMED.get(word) or RequestId(word)
        with open_view(self.sidecar, Job(), session or self.session) as view:
            ids = [step.id for step in view.steps() if isinstance(step, Exchange)][::-1]
        if word in ids:
            return RequestId(word)
        numbered = {str(number): request_id for number, request_id in enumerate(ids, start=1)}
        if word not in numbered:
            raise SidecarError(
                "requestNotFound", f"There is no request {word}: the live branch has {len(ids)}"
            )
        return RequestId(numbered[word])

    def saved_body(self) -> Json | None:
        """The request body in the named file. None if it names a session, as some JSON files do."""
        body = self._body_in(self.session.path) if self.session.path else None
        if body is None and self._arguments.model:
            raise SidecarError(
                "invalidParams", "--model is for a saved request body; a session names its own"
            )
        if body is not None and self._arguments.request != "last":
            raise SidecarError("invalidParams", "--request is for a session; a saved body is one request")
        return body

    def _body_in(self, path: str) -> Json | None:
        try:
            self.sidecar.library.read(self.session)
        except SidecarError as error:
            if error.kind != "unreadableSession":
                raise
            try:
                body = as_dict(read_json(Path(path)))
            except ValueError as fault:
                if not path.endswith(".json"):
                    raise error from None
                raise SidecarError("unreadableSession", f"{path} is not valid JSON: {fault}") from None
            if detect_api(body) is None:
                message = (
                    f"{path} is no transcript, nor a request body with `messages`, `input` or `contents`"
                )
                raise SidecarError("unreadableSession", message) from None
            return body
        return None
