"""The table of the protocol's methods. Each has a module here, with one function `answer`.

A module is imported on first use, which keeps the code that counts out of the server's start and memory.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_type_hints

from ctx_sidecar.protocol.base import Wire


class Method(NamedTuple):
    module: str
    # With a view, of one session or of the machine, it runs in the child; otherwise on the event loop.
    given: Literal["feed", "sidecar", "view", "machine"]
    summary: str


METHODS = {
    "context/usage": Method("usage", "feed", "How full the context is, and whether that still holds."),
    "context/subscribe": Method("subscribe", "feed", "Usage now, and a push whenever it changes."),
    "context/unsubscribe": Method("unsubscribe", "feed", "Ends a subscription."),
    "context/ping": Method("ping", "feed", "Whether the server still answers, and so still pushes."),
    "context/record": Method("record", "sidecar", "Stores what a host knows and no transcript says."),
    "context/sessions": Method("sessions", "machine", "The sessions of a folder, or of the machine."),
    "context/overview": Method(
        "overview", "machine", "What many sessions paid for, and what would save the most."
    ),
    "context/overviewText": Method("overview_text", "machine", "The overview, as lines of plain text."),
    "context/setup": Method("setup", "sidecar", "Installs or removes a kernel's capture hook."),
    "context/breakdown": Method("breakdown", "view", "What fills one request."),
    "context/partText": Method("part_text", "view", "The text of one part."),
    "context/panel": Method("panel", "view", "All that an editor's panel shows, worded and ordered."),
    "context/timeline": Method("timeline", "view", "The live branch request by request, with its cost."),
    "context/diff": Method("diff", "view", "What differs between two requests."),
    "context/findings": Method("findings", "view", "What could be changed to free tokens."),
    "context/find": Method("find", "view", "Whether a text is in a request, or where it dropped out."),
    "context/check": Method("check", "view", "Whether a request keeps to its budgets."),
}
DID_CHANGE = "context/didChange"
# Only the server asks its child for these.
ESTIMATE, MARKDOWN = "child/estimate", "child/markdown"
_MODULES = {name: method.module for name, method in METHODS.items()} | {
    ESTIMATE: "estimate",
    MARKDOWN: "markdown",
}
# The child interrupts a job for one that stands earlier here. What is not listed stands in the place of None.
_MOST_URGENT_FIRST = (
    ("context/partText", "context/sessions"),
    ("context/breakdown", "context/check"),
    (None,),
    ("context/timeline", "context/find"),
    (ESTIMATE,),
    ("context/overview", "context/overviewText"),
)
_RANKS = {name: rank for rank, names in enumerate(_MOST_URGENT_FIRST) for name in names}


def rank_of(name: str) -> int:
    """The lower, the more urgent."""
    return _RANKS.get(name, _RANKS[None])


def handler_of(name: str) -> Callable[[Any, Any], Wire]:
    handler: Callable[[Any, Any], Wire] = import_module(f"{__name__}.{_MODULES[name]}").answer
    return handler


@cache
def signature_of(name: str) -> tuple[Any, Any]:
    """The types of the method's params and of its result."""
    hints = get_type_hints(handler_of(name))
    return hints["params"], hints["return"]
