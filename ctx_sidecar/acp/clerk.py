"""The tap's slow work, off the conversation's threads: storing records, and having a breakdown made."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from ctx_sidecar.analysis.markdown import escaped
from ctx_sidecar.core.json_values import decode_json
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.log import as_refusal, logger
from ctx_sidecar.methods import MARKDOWN
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.server.child import Child
from ctx_sidecar.server.child_protocol import ChildParams
from ctx_sidecar.sidecar import Sidecar

_PATIENCE_SECONDS = 2  # for records to be stored


class Clerk:
    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[Sidecar], object]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def record(self, state: StateRecord) -> None:
        self._tasks.put(partial(Sidecar.record, records=[state]))

    def catch_up(self) -> None:
        is_done = threading.Event()
        self._tasks.put(lambda _: is_done.set())
        is_done.wait(_PATIENCE_SECONDS)

    def explain(self, session: SessionRef, deliver: Callable[[str], None]) -> None:
        """Delivers the breakdown as Markdown, or else why there is none."""
        threading.Thread(target=lambda: deliver(self._explanation(session)), daemon=True).start()

    def _explanation(self, session: SessionRef) -> str:
        self.catch_up()
        try:
            return asyncio.run(_markdown_of(session))
        except Exception as fault:
            return tr("There is no breakdown: {cause}", cause=escaped(one_line(str(as_refusal(fault)))))

    def _work(self) -> None:
        sidecar, said = Sidecar(), set()
        sidecar.settings_file.choose_words()
        while True:
            try:
                self._tasks.get()(sidecar)
            except Exception as fault:
                if (cause := str(as_refusal(fault))) not in said:
                    said.add(cause)
                    logger.warning("%s", cause)


async def _markdown_of(session: SessionRef) -> str:
    """In a process of its own, so that a tokenizer neither slows the relay nor stays in memory."""
    child = Child()
    try:
        answer = await child.ask(
            MARKDOWN, ChildParams({"session": session, "isBrief": True}, None, {}, locale="en")
        )
    finally:
        await child.close()
    return str(decode_json(bytes(answer))["text"])
