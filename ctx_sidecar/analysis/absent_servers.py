"""The MCP servers that a request went out without. Its sizes then say too little of what the set-up costs."""

import re
from collections.abc import Iterator

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import is_configured, lacks
from ctx_sidecar.analysis.tool_use import offered_at
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import listed, one_line
from ctx_sidecar.protocol.base import Missing

# These go by what the request tells the model, so they also hold for a saved body, which has no kernel.
_NOTICE = re.compile(
    r"The following MCP servers (?P<state>are still connecting|are configured|require authentication)"
    r"[^\n]*\n(?P<lines>(?:[^\n<][^\n]*\n?)*)",
)
_STATES = Labels[str](
    {
        "are still connecting": marked("still connecting"),
        "are configured": marked("failed to connect"),
        "require authentication": marked("not logged in"),
    }
)
_REASON = re.compile(r""" \(|: ["']""")
_WAITING_TOOL = "WaitForMcpServers"  # offered only while a server is connecting


def absent_servers(request: CountedRequest, history: RequestHistory | None) -> list[Missing]:
    """A gap that names them, or nothing."""
    present = {spelling(p.group) for p in request.parts if p.category == "connectors" and is_configured(p)}
    states = {
        spelling(name): (name, state) for name, state in (*_announced(request), *_late(request, history))
    }
    names = [f"{one_line(name, 80)} ({state})" for key, (name, state) in states.items() if key not in present]
    if not names and any(b.kind == "definition" and b.tool == _WAITING_TOOL for b in request.blocks):
        names = [tr("those that were still connecting")]
    what = tr("MCP servers that this request went out without: {names}", names=listed(names))
    return [Missing("connectors", what)] if names else []


def is_opening(request: CountedRequest) -> bool:
    """Whether no work has been done yet, so that its total stands for the cost of the set-up."""
    return not any(block.role == "assistant" or block.kind == "summary" for block in request.blocks)


def spelling(name: str) -> str:
    """Kernels differ in which of a name's characters they turn into underscores."""
    return re.sub(r"\W", "_", name).casefold()


def _announced(request: CountedRequest) -> Iterator[tuple[str, str]]:
    # Attribution may have cut a notice into pieces, which join to the original.
    told = (b for b in request.blocks if b.kind == "instructions" and b.purpose in (None, "reminder"))
    for notice in _NOTICE.finditer("".join(block.text for block in told)):
        for line in notice["lines"].splitlines():
            yield _REASON.split(line)[0].strip(), _STATES[notice["state"]]


def _late(request: CountedRequest, history: RequestHistory | None) -> Iterator[tuple[str, str]]:
    if not (history and is_opening(request)) or lacks(request, "connectors"):
        return
    index, latest = history.index_of(request), len(history.requests) - 1
    if index is None or index >= latest:
        return
    # A failed request may hold nothing, so the newest measured one is looked at too.
    for later in {latest, *history.measured[-1:], *(stretch[-1] for stretch in history.stretches)}:
        if later > index:
            servers = sorted(
                name for category, name in offered_at(history, later) if category == "connectors"
            )
            yield from ((name, tr("came with a later request")) for name in servers)
