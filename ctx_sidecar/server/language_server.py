"""The standard LSP that the server speaks: its start and end, its settings, and one command."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ctx_sidecar._version import __version__
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, decode_json
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.writing import replace_file
from ctx_sidecar.log import unexpected
from ctx_sidecar.methods import DID_CHANGE, MARKDOWN, METHODS
from ctx_sidecar.methods.setup import kernels_with_setup
from ctx_sidecar.server.connection import SidecarProtocol
from ctx_sidecar.server.progress import WorkDone
from ctx_sidecar.server.router import Router
from ctx_sidecar.server.rpc import as_rpc_error
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.subscriptions.background import in_background

SHOW_BREAKDOWN = "ctx-sidecar.showBreakdown"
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
        self._router = Router(
            self, self._sidecar, lambda change: self.protocol.send(method=DID_CHANGE, params=change)
        )
        self._feed = self._router.feed
        self._shown_usage: tuple[str, WorkDone] | None = None
        self._register()

    def leave(self, status: int = 0) -> NoReturn:
        """Everything is on disk already, and threads that wait on stdin or on files cannot be joined."""
        self._router.child.stop()
        os._exit(status)

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show a pop-up. A refused request has had its answer, and that is enough."""

    def _register(self) -> None:
        handlers: dict[str, Callable[[Any], object]] = {
            types.INITIALIZE: self._initialize,
            types.INITIALIZED: lambda _: self._show_usage_if_wanted(),
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._configure,
            types.EXIT: lambda *_: self.leave(0 if self.protocol.is_shut_down else 1),
        }
        for name, handler in handlers.items():
            self.feature(name)(_refusals()(handler))
        self.protocol.own_methods = {name: partial(self._router.answer, name) for name in METHODS}

        @self.command(SHOW_BREAKDOWN)
        async def show_breakdown(*_: Any) -> None:
            with _refusals():
                document = decode_json(bytes(await self._router.ask_child(MARKDOWN, None)))
                self._show(self._saved(document["text"]))

    def _saved(self, markdown: str) -> Path:
        path = self._sidecar.folder.cache / "breakdown.md"
        try:
            self._sidecar.folder.prepare(path)
            replace_file(path, markdown.encode())
        except OSError as error:
            raise SidecarError("storeFailed", f"Cannot write {path}: {reason(error)}") from None
        return path

    def _show(self, path: Path) -> None:
        window = self.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            self.window_show_document(types.ShowDocumentParams(path.as_uri(), take_focus=True))
        else:
            message = tr("The breakdown is in {path}", path=path)
            self.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))

    def _initialize(self, params: types.InitializeParams) -> None:
        folders = [folder.uri for folder in params.workspace_folders or ()]
        uri = params.root_uri or next(iter(folders), None)
        self._sidecar.workspace = (to_fs_path(uri) if uri else params.root_path) or os.getcwd()
        self._sidecar.settings_file.overrides = _our_section(params.initialization_options)
        self._sidecar.settings_file.choose_words(params.locale or "en")
        ours = {"version": __version__, "methods": sorted(METHODS), "setupKernels": kernels_with_setup()}
        self.protocol.experimental = {_SETTINGS_SECTION: ours}
        in_background(self._keep_house())
        self.initialized.set()

    def _configure(self, params: types.DidChangeConfigurationParams) -> None:
        if params.settings is not None:
            self._sidecar.settings_file.overrides = _our_section(params.settings)
            self._show_usage_if_wanted()
            self._feed.refresh_soon()

    def _show_usage_if_wanted(self) -> None:
        wanted = self._sidecar.settings.progress
        if wanted and self._shown_usage is None:
            progress = WorkDone(self, tr("Context"))
            # The text has the percentage with its caveats. A bare one beside it would pass for current.
            subscribed = self._feed.subscribe(None, lambda change: progress.report(change.usage.display.text))
            progress.report(subscribed.usage.display.text)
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


@contextmanager
def _refusals() -> Iterator[None]:
    """pygls would put a traceback, with local paths and perhaps prompt text, into its answer."""
    try:
        yield
    except Exception as fault:
        raise JsonRpcException(**as_rpc_error(fault)) from None
