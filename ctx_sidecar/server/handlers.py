"""The server's methods, each a thin step from params to a query."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ctx_sidecar._version import __version__
from ctx_sidecar.core.json_values import Json, as_dict
from ctx_sidecar.protocol.base import Nothing, SessionParams, SessionRef
from ctx_sidecar.protocol.usage import Subscribed, UnsubscribeParams, Usage
from ctx_sidecar.queries.method import Method
from ctx_sidecar.queries.quick_methods import QUICK_METHODS
from ctx_sidecar.server.background import in_background
from ctx_sidecar.server.counting_process import CountingProcess
from ctx_sidecar.server.estimates import Estimates
from ctx_sidecar.server.faults import as_refusal, unexpected
from ctx_sidecar.server.feed import Feed
from ctx_sidecar.server.jobs import ESTIMATE, MARKDOWN, SLOW_METHOD_NAMES, Job
from ctx_sidecar.server.params import parse
from ctx_sidecar.server.progress import CountingProgress, UsageProgress
from ctx_sidecar.server.protocol import SidecarProtocol, as_rpc_error
from ctx_sidecar.sidecar import Sidecar

DID_CHANGE = "context/didChange"
SHOW_BREAKDOWN = "ctx-sidecar.showBreakdown"
METHOD_NAMES = sorted(
    ["context/usage", "context/subscribe", "context/unsubscribe", *QUICK_METHODS, *SLOW_METHOD_NAMES]
)
_SETTINGS_SECTION = "ctxSidecar"
# Time alone changes some answers, and some file systems send no events.
_TICK_SECONDS = 15
_TICKS_BETWEEN_EXPIRIES = 40


class SidecarServer(LanguageServer):
    protocol: SidecarProtocol

    def __init__(self) -> None:
        super().__init__(
            "ctx-sidecar", __version__, types.TextDocumentSyncKind.None_, protocol_cls=SidecarProtocol
        )
        self.initialized = asyncio.Event()
        self._sidecar = Sidecar()
        self._counting = CountingProcess()
        self._feed: Feed = Feed(self._sidecar, Estimates(self._estimate, lambda: self._feed.refresh_soon()))
        self._shown_usage: tuple[str, UsageProgress] | None = None
        self._housekeeping: asyncio.Task[None] | None = None
        self._register()

    def leave(self, status: int = 0) -> NoReturn:
        """Everything is on disk already, and threads that wait on stdin or on files cannot be joined."""
        self._counting.stop()
        os._exit(status)

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show a pop-up. A refused request has had its answer, and that is enough."""

    def _register(self) -> None:
        handlers: dict[str, Callable[[Any], object]] = {
            types.INITIALIZE: self._initialize,
            types.INITIALIZED: lambda _: self._show_usage_if_wanted(),
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._configure,
            types.EXIT: lambda _: self.leave(0 if self.protocol._shutdown else 1),
            "context/usage": self._usage,
            "context/subscribe": self._subscribe,
            "context/unsubscribe": self._unsubscribe,
        }
        handlers |= {name: self._quick(method) for name, method in QUICK_METHODS.items()}
        for name, handler in handlers.items():
            self.feature(name)(_guarded(handler))
        for name in SLOW_METHOD_NAMES:
            self.feature(name)(self._slow(name))

        @self.command(SHOW_BREAKDOWN)
        async def show_breakdown(*_: Any) -> None:
            with _refusals():
                path = msgspec.json.decode(await self._in_child(MARKDOWN, None))["path"]
                self._show(Path(path))

    def _show(self, path: Path) -> None:
        window = self.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            self.window_show_document(types.ShowDocumentParams(path.as_uri(), take_focus=True))
        else:
            message = f"The breakdown is in {path}"
            self.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))

    def _initialize(self, params: types.InitializeParams) -> None:
        folders = [folder.uri for folder in params.workspace_folders or ()]
        uri = params.root_uri or next(iter(folders), None)
        self._sidecar.workspace = (to_fs_path(uri) if uri else params.root_path) or os.getcwd()
        self._sidecar.settings_file.overrides = _our_section(params.initialization_options)
        self.protocol.experimental = {_SETTINGS_SECTION: {"version": __version__, "methods": METHOD_NAMES}}
        self._housekeeping = self._housekeeping or in_background(self._keep_house())
        self.initialized.set()

    def _configure(self, params: types.DidChangeConfigurationParams) -> None:
        if params.settings is not None:
            self._sidecar.settings_file.overrides = _our_section(params.settings)
            self._show_usage_if_wanted()
            self._feed.refresh_soon()

    def _usage(self, given: object) -> Usage:
        params = parse(given, SessionParams)
        return self._feed.usage(params.session, params.expect)

    def _subscribe(self, given: object) -> Subscribed:
        session = parse(given, SessionParams).session
        return self._feed.subscribe(session, lambda change: self.protocol.push(DID_CHANGE, change))

    def _unsubscribe(self, given: object) -> Nothing:
        self._feed.unsubscribe(parse(given, UnsubscribeParams).subscription_id)
        return Nothing()

    def _quick(self, method: Method) -> Callable[[object], object]:
        def handle(given: object) -> object:
            self._feed.refresh_soon()  # a record that is refused changes answers too
            return method.run(self._sidecar, parse(given, method.params))

        return handle

    def _slow(self, name: str) -> Callable[[object], Awaitable[msgspec.Raw]]:
        # Not `object`: pygls would take that as a wish to be passed the server.
        async def handle(given: Any) -> msgspec.Raw:
            with _refusals():
                return await self._in_child(name, given)

        return handle

    async def _in_child(self, name: str, given: object) -> msgspec.Raw:
        """The session is chosen here, so that the answer is of the one whose revision it carries."""
        params, token = parse(given, SessionParams), as_dict(given).get("workDoneToken")
        observation = self._sidecar.observe(params.session, params.expect)
        session = observation.reading.ref if observation.reading else params.session
        job = self._job(name, as_dict(given), session, self._feed.usage_of(observation).revision)
        if assessment := observation.assessment:
            job = msgspec.structs.replace(job, doubts=assessment.doubts)
        progress = CountingProgress(self, token if isinstance(token, int | str) else None)
        try:
            return await self._counting.run(job, progress.counted)
        finally:
            progress.end()

    async def _estimate(self, session: SessionRef) -> int | None:
        result = await self._counting.run(self._job(ESTIMATE, {}, session, 0))
        return msgspec.json.decode(result, type=dict[str, int]).get("used")

    def _job(self, name: str, params: Json, session: SessionRef | None, revision: int) -> Job:
        sidecar, pinned = self._sidecar, params | {"session": msgspec.to_builtins(session)}
        return Job(name, pinned, sidecar.workspace, sidecar.settings_file.overrides, revision)

    def _show_usage_if_wanted(self) -> None:
        wanted = self._sidecar.settings.progress
        if wanted and self._shown_usage is None:
            progress = UsageProgress(self)
            subscribed = self._feed.subscribe(None, lambda change: progress.show(change.usage))
            progress.show(subscribed.usage)
            self._shown_usage = subscribed.subscription_id, progress
        elif self._shown_usage and not wanted:
            self._feed.unsubscribe(self._shown_usage[0])
            self._shown_usage[1].end()
            self._shown_usage = None

    async def _keep_house(self) -> None:
        await asyncio.sleep(1)  # the first answers go first
        from ctx_sidecar.journal.retention import expire_prompts

        while True:
            try:
                await asyncio.to_thread(expire_prompts, self._sidecar.folder, self._sidecar.settings)
            except Exception as fault:  # the ticks must go on
                unexpected(fault)
            for _ in range(_TICKS_BETWEEN_EXPIRIES):
                await asyncio.sleep(_TICK_SECONDS)
                self._feed.refresh_soon()


def _our_section(settings: object) -> Json:
    """Some clients send our settings under their section's name, and some send them bare."""
    return as_dict(as_dict(settings).get(_SETTINGS_SECTION, settings))


def _guarded(handler: Callable[[Any], object]) -> Callable[[Any], object]:
    def guarded(params: Any = None) -> object:
        with _refusals():
            return handler(params)

    return guarded


@contextmanager
def _refusals() -> Iterator[None]:
    """pygls would put a traceback, with local paths and perhaps prompt text, into its answer."""
    try:
        yield
    except Exception as fault:
        raise as_rpc_error(as_refusal(fault)) from None
