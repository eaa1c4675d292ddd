"""Standard work-done progress: for slow counting, and as a status item in any LSP client."""

import time
from concurrent.futures import Future
from itertools import count

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ctx_sidecar.core.text.language import tr

_QUIET_SECONDS = 0.5
_tokens = count(1)


class WorkDone:
    """Shows nothing until it is first reported to, and nothing in a client that cannot show it."""

    def __init__(self, server: LanguageServer, title: str, token: int | str | None = None) -> None:
        self._server, self._progress = server, server.work_done_progress
        self._token = f"ctx-sidecar/{next(_tokens)}" if token is None else token
        self._state = "unused" if token is None else "granted"
        self._opening = types.WorkDoneProgressBegin(title)

    def report(self, message: str | None, percentage: int | None = None) -> None:
        self._opening.message, self._opening.percentage = message, percentage
        window = self._server.client_capabilities.window
        if self._state == "begun":
            self._progress.report(
                self._token, types.WorkDoneProgressReport(message=message, percentage=percentage)
            )
        elif self._state == "granted":
            self._begin()
        elif self._state == "unused" and window and window.work_done_progress:
            self._state = "requested"
            # pygls's own `create` would log a client's refusal as a failure.
            params = types.WorkDoneProgressCreateParams(self._token)
            self._server.window_work_done_progress_create(params).add_done_callback(self._on_created)

    def end(self) -> None:
        if self._state == "begun":
            self._progress.end(self._token, types.WorkDoneProgressEnd())
        self._state = "ended"

    def _on_created(self, answer: Future[None]) -> None:
        if self._state == "requested" and not (answer.cancelled() or answer.exception()):
            self._begin()

    def _begin(self) -> None:
        self._state = "begun"
        self._progress.begin(self._token, self._opening)


class CountingProgress(WorkDone):
    def __init__(self, server: LanguageServer, token: int | str | None) -> None:
        super().__init__(server, tr("Counting tokens"), token)
        self._quiet_until = time.monotonic() + (_QUIET_SECONDS if token is None else 0)

    def counted(self, done: int, total: int) -> None:
        if time.monotonic() >= self._quiet_until:
            self.report(None, 100 * done // max(total, 1))
