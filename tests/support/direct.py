"""The server's answers without the server, for the many small cases that do not concern the wire."""

import msgspec

from ctx_sidecar.protocol.base import Expect, SessionRef
from ctx_sidecar.queries.quick_methods import QUICK_METHODS
from ctx_sidecar.queries.slow_methods import SLOW_METHODS
from ctx_sidecar.server.params import parse
from ctx_sidecar.sidecar import Sidecar


class Direct:
    """Offers what Client offers, and raises SidecarError where that raises Refused."""

    def __init__(self, workspace):
        self.sidecar = Sidecar(str(workspace))

    def ask(self, method, params=None):
        known = (QUICK_METHODS | SLOW_METHODS)[method]
        return _plain(known.run(self.sidecar, parse(params, known.params)))

    def usage(self, session=None, expect=None):
        return _plain(self.sidecar.usage(parse(session, SessionRef), parse(expect, Expect)))

    def usage_with_next(self, session=None):
        with self.sidecar.inspect(parse(session, SessionRef)) as inspection:
            return _plain(inspection.usage)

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
