"""Recording a home-grown agent's requests, and reading them back, with no server."""

import os
import threading
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from ctx_sidecar.core.answers import Breakdown, RequestId, SessionRef, Usage
from ctx_sidecar.core.breakdown import describe
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import Json, as_dict, as_name, iso_time, without_surrogates
from ctx_sidecar.core.prompt import Api
from ctx_sidecar.core.records import Record
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.providers import detect_api
from ctx_sidecar.queries.sidecar import Sidecar

__all__ = ["Breakdown", "Call", "Session", "SidecarError", "Usage"]

# The SDKs take these beside a request's own fields. They are not sent to the model, and may hold a key.
_CLIENT_OPTIONS = ("extra_headers", "extra_query", "extra_body", "timeout")
_UNSET_TYPES = ("NotGiven", "Omit")


class Call:
    """One request in flight. Set `response` to what the provider answered."""

    def __init__(self, request_id: str) -> None:
        self.request_id = request_id
        self.response: Any = None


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
        sent = _plain({key: value for key, value in body.items() if key not in _CLIENT_OPTIONS})
        sent |= as_dict(_plain(body.get("extra_body")))
        api = self._api or detect_api(sent)
        if api is None:
            raise SidecarError(
                "invalidParams", "Expected `messages`, `input` or `contents` among the arguments"
            )
        call = Call(uuid.uuid4().hex)
        self._record(
            "request",
            requestId=call.request_id,
            api=api,
            model=sent.get("model"),
            body=sent,
            size=self.window,
        )
        try:
            yield call
        except BaseException as error:
            if call.response is not None:  # the request itself went well
                self._record_usage(call)
            else:
                outcome = "failed" if isinstance(error, Exception) else "aborted"
                self._record("end", requestId=call.request_id, outcome=outcome)
            raise
        self._record_usage(call)

    def usage(self) -> Usage:
        with self._lock, self._sidecar.inspect(SessionRef(self.kernel, self.session_id)) as inspection:
            return inspection.usage

    def breakdown(
        self,
        request: Literal["latest", "answered", "first", "next"] | Call = "latest",
        *,
        include_text: bool = False,
    ) -> Breakdown:
        with self._lock, self._sidecar.inspect(SessionRef(self.kernel, self.session_id)) as inspection:
            counted = inspection.counted(
                RequestId(request.request_id) if isinstance(request, Call) else request
            )
            return describe(inspection.header(), counted, include_text=include_text)

    def _record_usage(self, call: Call) -> None:
        fields = (_field(call.response, name) for name in ("usage", "usage_metadata", "usageMetadata"))
        usage = as_dict(_plain(next((value for value in fields if value is not None), None)))
        self._record(
            "usage", requestId=call.request_id, responseId=as_name(_field(call.response, "id")), usage=usage
        )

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
            # A meter that cannot write must not stop the agent that it measures.
            warnings.warn(str(error), RuntimeWarning, stacklevel=2)


def _field(response: object, name: str) -> object:
    return response.get(name) if isinstance(response, Mapping) else getattr(response, name, None)


def _plain(value: Any) -> Any:
    """The JSON that an SDK would send for its own objects. Nothing is consumed, so iterators are left out."""
    if isinstance(value, str):
        return value if value.isascii() else without_surrogates(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {
            str(key): _plain(inner)
            for key, inner in value.items()
            if type(inner).__name__ not in _UNSET_TYPES
        }
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if hasattr(value, "model_dump"):
        return _plain(value.model_dump(mode="json", by_alias=True, exclude_none=True))
    return None
