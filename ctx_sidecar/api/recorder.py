"""Writing one session's records, from any thread and from a finalizer."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from ctx_sidecar.api import chains
from ctx_sidecar.api.responses import ProviderReply
from ctx_sidecar.api.warning import warn_without_raising
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name, iso_time
from ctx_sidecar.core.model_names import UNKNOWN_MODEL
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.protocol.base import Api, SessionRef
from ctx_sidecar.protocol.records import Record, SourceHint
from ctx_sidecar.providers.usage import read_usage
from ctx_sidecar.sidecar import Sidecar

CallPurpose = Literal["turn", "side"]


class Recorder:
    def __init__(self) -> None:
        self._sidecar = Sidecar()
        self._lock, self._is_in_use = threading.RLock(), False
        self._unwritten: deque[Record] = deque()
        expire_prompts(self._sidecar.folder, self._sidecar.settings)

    @contextmanager
    def sidecar(self) -> Iterator[Sidecar]:
        """For one thread at a time. What is recorded meanwhile is written at the end."""
        with self._lock:
            # The collector may end a dropped stream in the middle of this very thread's reading or writing.
            was_in_use, self._is_in_use = self._is_in_use, True
            try:
                yield self._sidecar
                while self._unwritten and not was_in_use:
                    self._write(self._unwritten.popleft())
            finally:
                self._is_in_use = was_in_use

    def record(self, session: SessionRef, kind: str, **fields: Any) -> None:
        data: Json = {"v": 1, "type": kind, "kernel": session.kernel, "sessionId": session.id}
        try:
            record = msgspec.convert(data | {"at": iso_time(time.time())} | fields, Record)
        except msgspec.ValidationError as error:
            raise SidecarError("invalidParams", str(error)) from None
        with self.sidecar():
            self._unwritten.append(record)

    def _write(self, record: Record) -> None:
        try:
            self._sidecar.record([record])
        except SidecarError as error:
            warn_without_raising(str(error))


class OpenRequest:
    """A request that is on record as pending, until `answer` or `end`."""

    def __init__(
        self,
        recorder: Recorder,
        session: SessionRef,
        api: Api,
        body: Json,
        *,
        window: int | None,
        purpose: CallPurpose,
        sources: Sequence[SourceHint] = (),
    ) -> None:
        self.id, self._recorder, self._session = uuid.uuid4().hex, recorder, session
        self._is_chained = api == "openai-responses"
        self._body = chains.whole(body) if self._is_chained else body
        model = as_name(body.get("model")) or as_name(body.get("modelId")) or UNKNOWN_MODEL
        # A side call often goes to another model, whose window this is not.
        kind = {"size": window} if purpose == "turn" else {"purpose": purpose}
        self._fields: Json = {"api": api, "model": model, **kind}
        hints = msgspec.to_builtins(sources) or None
        recorder.record(session, "request", requestId=self.id, body=self._body, sources=hints, **self._fields)

    def answer(self, replies: list[ProviderReply]) -> bool:
        """Returns whether the last reply gave a total."""
        replies, request_id = replies or [ProviderReply({}, None)], self.id
        if self._is_chained and len(replies) == 1:
            chains.remember(self._body, replies[0])
        for place, reply in enumerate(replies):
            if place:  # a framework's run made further requests, of which only the totals are known
                request_id = uuid.uuid4().hex
                self._record("request", requestId=request_id, body={}, **self._fields)
            self._record("usage", requestId=request_id, responseId=reply.response_id, usage=reply.usage)
        return read_usage(replies[-1].usage) is not None

    def end(self, error: BaseException | None) -> None:
        """It failed, or else it was given up: cancelled, interrupted, or left unread."""
        self._record(
            "end", requestId=self.id, outcome="failed" if isinstance(error, Exception) else "aborted"
        )

    def _record(self, kind: str, **fields: Any) -> None:
        self._recorder.record(self._session, kind, **fields)
