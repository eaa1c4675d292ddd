"""`Session` and `Call`: what the user's loop holds."""

import os
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from ctx_sidecar.api.bodies import body_of
from ctx_sidecar.api.responses import ProviderReply, answers_in
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_list, as_name, iso_time
from ctx_sidecar.core.model_names import UNKNOWN_MODEL
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.journal.allow_list import UNREADABLE
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.protocol.base import Api, RequestId, SessionParams, SessionRef
from ctx_sidecar.protocol.breakdown import Breakdown
from ctx_sidecar.protocol.records import Record
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.providers import detect_api
from ctx_sidecar.providers.usage import read_usage
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.dispatch import ask, usage_with_next

_PROMPT_FIELDS = {"messages", "input", "contents", "prompt", "promptVariables", "body"}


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


class Session:
    """One conversation of an agent called `kernel`. Editors open on `cwd` follow it like any other.

    Pass the `session_id` of an earlier session to go on with it. `window` is the model's limit on input.
    `api` is needed only where a body does not show which API it is for.
    """

    def __init__(
        self,
        kernel: str,
        session_id: str | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        window: int | None = None,
        api: Api | None = None,
    ) -> None:
        self.kernel, self.session_id = kernel, session_id or str(uuid.uuid4())
        self.window = window
        self._api = api
        self._sidecar = Sidecar()
        self._lock = threading.Lock()
        expire_prompts(self._sidecar.folder, self._sidecar.settings)
        self._record("state", cwd=os.path.abspath(cwd or "."))

    @contextmanager
    def request(self, /, **body: Any) -> Iterator[Call]:
        """Record a request, given as the keyword arguments of the SDK's call, and then how it ended."""
        sent = body_of(body)
        api = self._api or detect_api(sent)
        if api is None and not _PROMPT_FIELDS & (sent.keys() | body.keys()):
            raise SidecarError(
                "invalidParams", "Expected `messages`, `input` or `contents` among the arguments"
            )
        if api is None:  # a request, but of an API that we cannot read
            api, sent = "openai-chat", sent | {"messages": [*as_list(sent.get("messages")), UNREADABLE]}
        model = as_name(sent.get("model")) or as_name(sent.get("modelId")) or UNKNOWN_MODEL
        call, request = Call(uuid.uuid4().hex), {"api": api, "model": model, "size": self.window}
        self._record("request", requestId=call.request_id, body=sent, **request)
        try:
            yield call
        except BaseException as error:
            if call.response is not None:  # the request itself went well
                self._record_answers(call, request)
            else:
                outcome = "failed" if isinstance(error, Exception) else "aborted"
                self._record("end", requestId=call.request_id, outcome=outcome)
            raise
        if not self._record_answers(call, request):
            _warn(
                f"No input total was found in `call.response` ({type(call.response).__name__}). "
                "Set it to the response, or to each event of a stream that reports usage"
            )

    def usage(self) -> Usage:
        with self._lock:
            return usage_with_next(self._sidecar, SessionRef(self.kernel, self.session_id))

    def breakdown(
        self,
        request: Literal["latest", "answered", "first", "next"] | Call = "latest",
        *,
        include_text: bool = False,
    ) -> Breakdown:
        choice = RequestId(request.request_id) if isinstance(request, Call) else request
        params = SessionParams(session=SessionRef(self.kernel, self.session_id))
        with self._lock:
            return ask(
                self._sidecar,
                lambda view, _: describe(view.counted(choice), include_text=include_text),
                params,
            )

    def _record_answers(self, call: Call, request: Json) -> bool:
        """Returns whether the last answer gave a total."""
        events = call.response if isinstance(call.response, list | tuple) else call._responses
        answers = answers_in(events) or [ProviderReply({}, None)]
        request_id = call.request_id
        for place, answer in enumerate(answers):
            if place:  # a framework's run made further requests, of which only the totals are known
                request_id = uuid.uuid4().hex
                self._record("request", requestId=request_id, body={}, **request)
            self._record("usage", requestId=request_id, responseId=answer.response_id, usage=answer.usage)
        return read_usage(answers[-1].usage) is not None

    def _record(self, kind: str, **fields: Any) -> None:
        data: Json = {"v": 1, "type": kind, "kernel": self.kernel, "sessionId": self.session_id}
        try:
            record = msgspec.convert(data | {"at": iso_time(time.time())} | fields, Record)
        except msgspec.ValidationError as error:
            raise SidecarError("invalidParams", str(error)) from None
        try:
            with self._lock:
                self._sidecar.record([record])
        except SidecarError as error:
            _warn(str(error))


def _warn(message: str) -> None:
    """A meter that cannot measure must not stop the agent."""
    warnings.warn(f"ctx-sidecar: {message}", RuntimeWarning, stacklevel=4)
