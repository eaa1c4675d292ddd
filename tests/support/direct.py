"""The server's answers without the server, for the many small cases that do not concern the wire."""

import msgspec

from ctx_sidecar.core.job import Job
from ctx_sidecar.methods import METHODS, handler_of, signature_of
from ctx_sidecar.protocol.base import Expect, SessionRef
from ctx_sidecar.server.rpc import parse
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.dispatch import ask, usage_with_next
from ctx_sidecar.view.machine_view import MachineView
from ctx_sidecar.view.session_view import open_view


class Direct:
    """Offers what Client offers, and raises SidecarError where that raises Refused."""

    def __init__(self, workspace):
        self.sidecar = Sidecar(str(workspace))

    def ask(self, method, params=None):
        handler, params = handler_of(method), parse(params, signature_of(method)[0])
        if METHODS[method].given == "view":
            return _plain(ask(self.sidecar, handler, params))
        given = MachineView(self.sidecar, Job()) if METHODS[method].given == "machine" else self.sidecar
        return _plain(handler(given, params))

    def view(self, session=None):
        return open_view(self.sidecar, Job(), parse(session, SessionRef))

    def usage(self, session=None, expect=None):
        return _plain(self.sidecar.usage(parse(session, SessionRef), parse(expect, Expect)))

    def usage_with_next(self, session=None):
        return _plain(usage_with_next(self.sidecar, parse(session, SessionRef)))

    def breakdown(self, session=None, **params):
        return self.ask("context/breakdown", {"session": session, **params})

    def record(self, *records):
        return self.ask("context/record", {"records": list(records)})


def _plain(answer):
    return msgspec.json.decode(msgspec.json.encode(answer))


def verdict(usage):
    """The sample's size, and why it is stale."""
    return (usage["sample"] or {}).get("used"), usage["staleReasons"]


def sources_of(breakdown, text):
    """The category and group of each part that holds this text."""
    return [(part["category"], part["group"]) for part in breakdown["parts"] if text in part["text"]]


def tokens_by_category(breakdown):
    return {category["id"]: category["tokens"] for category in breakdown["categories"]}


def chat(*texts, system=None, tools=(), model="gpt-4o"):
    """The fields of a request record whose user and assistant take turns with these texts."""
    messages = [{"role": "system", "content": system}] if system else []
    messages += [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
    functions = [{"name": name, "description": about, "parameters": {}} for name, about in tools]
    body = {
        "model": model,
        "messages": messages,
        "tools": [{"type": "function", "function": f} for f in functions],
    }
    return {"api": "openai-chat", "model": model, "body": body}
