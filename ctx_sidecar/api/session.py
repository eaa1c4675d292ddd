"""`Session`, `Call` and `capture`: what the user's loop holds."""

import os
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args

import msgspec

from ctx_sidecar.api.bodies import body_of
from ctx_sidecar.api.http_hook import watching
from ctx_sidecar.api.recorder import CallPurpose, OpenRequest, Recorder
from ctx_sidecar.api.responses import answers_in
from ctx_sidecar.api.warning import warn
from ctx_sidecar.api.with_blocks import with_block
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_list, iso_time
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.journal.allow_list import UNREADABLE
from ctx_sidecar.protocol.base import Api, Category, Kind, Positive, RequestId, SessionParams, SessionRef
from ctx_sidecar.protocol.breakdown import Breakdown
from ctx_sidecar.protocol.records import SourceHint
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.providers import detect_api
from ctx_sidecar.view.dispatch import ask, usage_with_next

_PROMPT_FIELDS = {"messages", "input", "contents", "prompt", "promptVariables", "body"}
# No SDK takes these, so whoever passes one to `request` means it for us.
_MISPLACED = {
    **dict.fromkeys(("kernel", "session_id", "cwd", "window", "api"), "it is an argument of `Session`"),
    **dict.fromkeys(("hint", "hints", "source"), "pass `sources`, or call `hint`"),
    **dict.fromkeys(("parent", "parent_id", "subagent"), "record it in the session that `subagent` gives"),
    "side": 'pass purpose="side"',
}


class Call:
    """One request in flight. Set `response` to what the provider answered, or to each event of its stream."""

    def __init__(self, request_id: str) -> None:
        self.request_id = request_id
        self._responses: list[Any] = []

    @property
    def response(self) -> Any:
        return self._responses[-1] if self._responses else None

    @response.setter
    def response(self, response: Any) -> None:
        self._responses.append(response)

    def _events(self) -> Sequence[Any]:
        return self.response if isinstance(self.response, list | tuple) else self._responses


class Session:
    """One conversation of an agent called `kernel`. Editors open on `cwd` follow it like any other.

    Pass the `session_id` of an earlier session to go on with it. `window` is the model's limit on input.
    `api` is needed only where a body does not show which API it is for. `parent_id` makes it a subagent.
    """

    def __init__(
        self,
        kernel: str,
        session_id: str | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        window: int | None = None,
        api: Api | None = None,
        parent_id: str | None = None,
    ) -> None:
        self.kernel, self.session_id = kernel, session_id or str(uuid.uuid4())
        self.window = window
        self._api, self._cwd = api, os.path.abspath(cwd or ".")
        self._hints: dict[tuple[str | None, str | None], SourceHint] = {}  # by text and tool
        self._hinted_at = 0.0
        self._recorder = Recorder()
        self._recorder.record(self._ref, "state", cwd=self._cwd, parentId=parent_id)

    @with_block
    def capture(self, *, purpose: CallPurpose = "turn") -> Iterator["Session"]:
        """Record each model call that is made in this block, and in the tasks that it starts."""
        _check(purpose, CallPurpose, "purpose")
        _check(self.window, Positive | None, "window")
        with watching(partial(self._open, purpose=purpose)):
            yield self

    @with_block
    def request(
        self, /, *, purpose: CallPurpose = "turn", sources: Sequence[Mapping[str, str]] = (), **body: Any
    ) -> Iterator[Call]:
        """Record a request, given as the keyword arguments of the SDK's call, and then how it ended.

        `sources` are hints for this request alone, each with the arguments of `hint`.
        """
        for name in sorted(_MISPLACED.keys() & body.keys()):
            warn(f"`{name}` is ignored here: {_MISPLACED[name]}")
        request = self._open(*self._as_sent(body), _purpose_of(purpose), _usable_hints(sources))
        call = Call(request.id)
        try:
            with watching(None):  # a capture around this block would record it again
                yield call
        except BaseException as error:
            if call.response is not None:  # the request itself went well
                request.answer(answers_in(call._events()))
            else:
                request.end(error)
            raise
        if not request.answer(answers_in(call._events())):
            warn(
                f"No input total was found in `call.response` ({type(call.response).__name__}). "
                "Set it to the response, or to each event of a stream that reports usage"
            )

    def subagent(self, session_id: str | None = None, *, window: int | None = None) -> "Session":
        """A conversation of its own, which is listed under this one and leaves its figure alone."""
        return Session(
            self.kernel, session_id, cwd=self._cwd, window=window, api=self._api, parent_id=self.session_id
        )

    def hint(
        self,
        category: Category,
        group: str,
        *,
        text: str | None = None,
        tool: str | None = None,
        kind: Kind | None = None,
        label: str | None = None,
    ) -> None:
        """Say whose a stretch of text, or a tool, is. It holds for all requests, earlier ones too."""
        fields = {
            "category": category,
            "group": group,
            "text": text,
            "tool": tool,
            "kind": kind,
            "label": label,
        }
        if (hint := _as_hint(fields)) != self._hints.get((text, tool)):
            self._hints[text, tool] = hint
            # A record that equals another of the same millisecond is taken for a copy of it.
            self._hinted_at = max(time.time(), self._hinted_at + 0.002)
            sources = msgspec.to_builtins([hint])
            self._recorder.record(self._ref, "hints", sources=sources, at=iso_time(self._hinted_at))

    def usage(self) -> Usage:
        with self._recorder.sidecar() as sidecar:
            return usage_with_next(sidecar, self._ref)

    def breakdown(
        self,
        request: Literal["latest", "answered", "first", "next"] | Call = "latest",
        *,
        include_text: bool = False,
    ) -> Breakdown:
        choice = RequestId(request.request_id) if isinstance(request, Call) else request
        with self._recorder.sidecar() as sidecar:
            return ask(
                sidecar,
                lambda view, _: describe(view.counted(choice), include_text=include_text),
                SessionParams(session=self._ref),
            )

    @property
    def _ref(self) -> SessionRef:
        return SessionRef(self.kernel, self.session_id)

    def _as_sent(self, arguments: Json) -> tuple[Api, Json]:
        sent = body_of(arguments)
        if api := self._api or detect_api(sent):
            return api, sent
        if not _PROMPT_FIELDS & (sent.keys() | arguments.keys()):
            raise SidecarError(
                "invalidParams", "Expected `messages`, `input` or `contents` among the arguments"
            )
        # A request, but of an API that we cannot read.
        return "openai-chat", sent | {"messages": [*as_list(sent.get("messages")), UNREADABLE]}

    def _open(
        self, api: Api, body: Json, purpose: CallPurpose, sources: Sequence[SourceHint] = ()
    ) -> OpenRequest:
        return OpenRequest(
            self._recorder, self._ref, api, body, window=self.window, purpose=purpose, sources=sources
        )


@with_block
def capture(
    kernel: str,
    session_id: str | None = None,
    *,
    cwd: str | os.PathLike[str] | None = None,
    window: int | None = None,
) -> Iterator[Session]:
    """Record each model call that is made in this block, as one conversation. It gives their `Session`."""
    with Session(kernel, session_id, cwd=cwd, window=window).capture() as session:
        yield session


def _check(value: object, shape: Any, name: str) -> None:
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise SidecarError("invalidParams", f"`{name}`: {error}") from None


def _as_hint(fields: Mapping[str, object]) -> SourceHint:
    try:
        hint = msgspec.convert(fields, SourceHint)
    except msgspec.ValidationError as error:
        raise SidecarError("invalidParams", f"Not a hint: {error}") from None
    if unknown := sorted(fields.keys() - set(SourceHint.__struct_fields__)):
        raise SidecarError("invalidParams", f"Not a hint: it has no `{unknown[0]}`")
    return hint


# The first release ignored any `purpose` and `sources`, so `request` only warns of bad ones.
def _purpose_of(given: CallPurpose | None) -> CallPurpose:
    if given is not None and given not in get_args(CallPurpose):
        warn(f'purpose={given!r} is taken for "side": the only other is "turn"')
    return "turn" if given in ("turn", None) else "side"


def _usable_hints(sources: Sequence[Mapping[str, str]]) -> list[SourceHint]:
    try:
        _check(sources, list[dict[str, Any]] | None, "sources")
        return list(map(_as_hint, sources or ()))
    except SidecarError as error:
        warn(f"`sources` is ignored. {error}")
        return []
