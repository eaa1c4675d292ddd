"""Standard work-done progress: for slow counting, and as a status item in any LSP client."""

import time
from concurrent.futures import Future
from itertools import count

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ctx_sidecar.protocol.usage import Usage

_QUIET_SECONDS = 0.5
_tokens = count(1)


class _WorkDone:
    """Shows nothing until it is first reported to, and nothing in a client that cannot show it."""

    def __init__(self, server: LanguageServer, title: str, token: int | str | None = None) -> None:
        self._server, self._title = server, title
        self._token, self._given_token = token, token is not None
        self._state = "unused"
        self._latest: tuple[str | None, int | None] = (None, None)

    def report(self, message: str | None, percentage: int | None) -> None:
        self._latest = message, percentage
        if self._state == "begun":
            self._send(types.WorkDoneProgressReport(message=message, percentage=percentage))
        elif self._state == "unused" and self._given_token:
            self._begin()
        elif self._state == "unused" and self._client_can_show():
            self._state, self._token = "requested", f"ctx-sidecar/{next(_tokens)}"
            params = types.WorkDoneProgressCreateParams(self._token)
            created = self._server.window_work_done_progress_create(params)
            created.add_done_callback(self._on_created)

    def end(self) -> None:
        if self._state == "begun":
            self._send(types.WorkDoneProgressEnd())
        self._state = "ended"

    def _on_created(self, answer: Future[None]) -> None:
        if not (answer.cancelled() or answer.exception()):
            self._begin()

    def _begin(self) -> None:
        if self._state != "ended":
            self._state, (message, percentage) = "begun", self._latest
            self._send(types.WorkDoneProgressBegin(self._title, message=message, percentage=percentage))

    def _send(self, value: object) -> None:
        assert self._token is not None
        self._server.progress(types.ProgressParams(self._token, value))

    def _client_can_show(self) -> bool:
        capabilities = getattr(self._server.protocol, "client_capabilities", None)
        return bool(capabilities and capabilities.window and capabilities.window.work_done_progress)


class CountingProgress(_WorkDone):
    def __init__(self, server: LanguageServer, token: int | str | None) -> None:
        super().__init__(server, "Counting tokens", token)
        self._quiet_until = time.monotonic() + (_QUIET_SECONDS if token is None else 0)

    def counted(self, done: int, total: int) -> None:
        if time.monotonic() >= self._quiet_until:
            self.report(None, 100 * done // max(total, 1))


class UsageProgress(_WorkDone):
    def __init__(self, server: LanguageServer) -> None:
        super().__init__(server, "Context")

    def show(self, usage: Usage) -> None:
        # The text has the percentage with its caveats. A bare one beside it would pass for current.
        self.report(usage.display.text, None)
