"""The session, request or saved request body that a command's arguments name."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.cli.arguments import add_json, open_sidecar, session_ref
from ctx_sidecar.cli.bodies import STDIN, GivenBody, body_on_stdin, given_body
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.usage import BLANK_HEADER, Header
from ctx_sidecar.core.window import Defaults, Limits, window_for
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.protocol.base import RequestChoice, RequestId, SessionRef
from ctx_sidecar.view.saved_body import count_saved_body
from ctx_sidecar.view.session_view import SessionView, open_view

REQUEST_HELP = "first, last, answered, next, a request's id, or its number in the timeline (default: last)"
RECENT_REQUESTS = ("last", "answered", "next")  # these follow the end of the branch
_NAMED: dict[str, RequestChoice] = {
    "first": "first",
    "last": "latest",
    "answered": "answered",
    "next": "next",
}


def add_target(parser: argparse.ArgumentParser, *, request: bool = False, saved_body: bool = False) -> None:
    about = "a transcript's path, a session id or its start, or a folder (default: the current folder)"
    parser.add_argument("session", nargs="?", metavar="SESSION", help=about)
    parser.add_argument("--kernel", metavar="NAME", help="consider only this kernel's sessions")
    if request:
        parser.add_argument("--request", default="last", metavar="WHICH", help=REQUEST_HELP)
    if saved_body:
        parser.add_argument("--model", metavar="NAME", help="the model to count a saved request body for")
    add_json(parser)


class OpenTarget(NamedTuple):
    request: CountedRequest | None
    limits: Limits
    view: SessionView | None  # None for a saved body
    header: Callable[[], Header]  # to be called last, since reading adds to the problems


class Target:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._is_piped = arguments, arguments.session == STDIN
        if self._is_piped and "model" not in arguments:
            raise SidecarError("invalidParams", "Only `report` and `check` read stdin; name a session")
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

    @cached_property
    def saved_body(self) -> GivenBody | None:
        """The request body on stdin or in the named file. None for a session, which a JSON file may be."""
        if self._is_piped:
            body: GivenBody | None = body_on_stdin()
        else:
            body = self._body_in(self.session.path) if self.session.path else None
        if body is None and self._arguments.model:
            raise SidecarError(
                "invalidParams", "--model is for a saved request body; a session names its own"
            )
        if body is not None and self._arguments.request != "last":
            raise SidecarError("invalidParams", "--request is for a session; a saved body is one request")
        return body

    @contextmanager
    def opened(self) -> Iterator[OpenTarget]:
        """For a command that takes both a request and a saved body."""
        if given := self.saved_body:
            job = Job()
            body = count_saved_body(self.sidecar, job, given.body, self._arguments.model)
            window = window_for(self.sidecar.catalog.window(body.model), Defaults())
            header = BLANK_HEADER | {"problems": [*self.sidecar.settings_file.current()[1], *job.problems]}
            limits = Limits(assumed_size=window.size if window else None)
            yield OpenTarget(
                replace(body, missing=[*body.missing, *given.gaps]), limits, None, lambda: header
            )
            return
        choice = self.request(self._arguments.request)
        with open_view(self.sidecar, Job(), self.session) as view:
            request = view.counted(choice)
            yield OpenTarget(
                request, view.capacity.limits_for(request) if request else Limits(), view, view.header
            )

    def _body_in(self, path: str) -> GivenBody | None:
        try:
            self.sidecar.library.read(self.session)
        except SidecarError as error:
            if error.kind != "unreadableSession":
                raise
            try:
                return given_body(read_json(Path(path)), path)
            except ValueError as fault:
                if not path.endswith(".json"):
                    raise error from None
                raise SidecarError("unreadableSession", f"{path} is not valid JSON: {fault}") from None
        return None
