"""Taking each of our methods to where it runs: the event loop, or the child process."""

from collections.abc import Awaitable, Callable

import msgspec
from pygls.lsp.server import LanguageServer

from ctx_sidecar.core.json_values import as_dict
from ctx_sidecar.core.text.language import voice
from ctx_sidecar.methods import ESTIMATE, METHODS, handler_of, signature_of
from ctx_sidecar.protocol.base import SessionParams, SessionRef, Wire
from ctx_sidecar.protocol.usage import DidChange
from ctx_sidecar.server.child import Child
from ctx_sidecar.server.child_protocol import ChildParams
from ctx_sidecar.server.progress import CountingProgress
from ctx_sidecar.server.rpc import parse
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.subscriptions.feed import Feed


class Router:
    def __init__(self, server: LanguageServer, sidecar: Sidecar, push: Callable[[DidChange], None]) -> None:
        self._server, self._sidecar = server, sidecar
        self.child, self._words = Child(), voice().key
        self.feed = Feed(sidecar, self._count_next, push)

    def answer(self, name: str, given: object) -> Wire | Awaitable[msgspec.Raw]:
        if METHODS[name].given == "view":
            return self.ask_child(name, given)
        if METHODS[name].given == "machine":
            return self._with_progress(name, self._for_child(given))
        params = parse(given, signature_of(name)[0])
        if METHODS[name].given == "feed":
            return handler_of(name)(self.feed, params)
        self.feed.refresh_soon()  # also a record that is refused changes answers
        return handler_of(name)(self._sidecar, params)

    async def ask_child(self, name: str, given: object) -> msgspec.Raw:
        """The session is chosen here, so that the answer is of the one whose revision it carries."""
        params = parse(given, SessionParams)
        observation = self._sidecar.observe(params.session, params.expect)
        session = observation.reading.info.ref if observation.reading else params.session
        asked = msgspec.structs.replace(
            self._for_child(as_dict(given) | {"session": msgspec.to_builtins(session)}),
            revision=self.feed.usage_of(observation).revision,
            doubts=observation.assessment.doubts if observation.assessment else [],
        )
        return await self._with_progress(name, asked)

    async def _with_progress(self, name: str, asked: ChildParams) -> msgspec.Raw:
        token = as_dict(asked.params).get("workDoneToken")
        progress = CountingProgress(self._server, token if isinstance(token, int | str) else None)
        try:
            return await self.child.ask(name, asked, progress.counted)
        finally:
            progress.end()

    async def _count_next(self, session: SessionRef) -> int | None:
        result = await self.child.ask(ESTIMATE, self._for_child({"session": session}))
        return msgspec.json.decode(result, type=dict[str, int]).get("used")

    def _for_child(self, params: object) -> ChildParams:
        self._notice_new_words()
        settings = self._sidecar.settings_file
        return ChildParams(params, self._sidecar.workspace, settings.overrides, settings.client_locale)

    def _notice_new_words(self) -> None:
        """What the child remembers is in the old ones."""
        self._sidecar.settings_file.current()
        if voice().key != self._words:
            self._words = voice().key
            self.child.stop()
            self._sidecar.library.drop_cached()
