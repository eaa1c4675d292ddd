"""Gathering the lines that hold one response, and telling the conversation's own from a compaction's."""

from collections import deque
from collections.abc import Container, Iterable, Iterator
from itertools import count, takewhile

from msgspec import Struct

from ctx_sidecar.core.branch.entries import Outcome
from ctx_sidecar.core.json_values import as_name, as_text
from ctx_sidecar.kernels.codex.rows import Line, expects_result, texts_of

# These can be written while a response streams, and say nothing about it.
ASIDES = ("settings", "mcpCall", "unknownItem", "damage")
_INPUTS = ("prompt", "context", "result", *ASIDES)
_STOPS = ("turnEnd", "rollback", "header")


class Response(Struct):
    """A request, with whatever has come of it."""

    outputs: list[Line]  # oldest first
    usage: Line | None
    follows: Line | None  # the last line before the request went out
    outcome: Outcome | None = None  # None while it is pending

    @property
    def request_id(self) -> str:
        """Made from the id of the line before it, so that it stays the same once it is answered."""
        return f"{(self.follows or self.first).id}.request"

    @property
    def id(self) -> str:
        return self.first.id if self.outcome and (self.outputs or self.usage) else self.request_id

    @property
    def first(self) -> Line:
        line = self.outputs[0] if self.outputs else self.usage or self.follows
        assert line
        return line


class _Queue:
    def __init__(self, lines: Iterable[Line]) -> None:
        self._lines = iter(lines)
        self._ahead: deque[Line] = deque()

    def peek(self, index: int = 0) -> Line | None:
        while index >= len(self._ahead):
            if (line := next(self._lines, None)) is None:
                return None
            self._ahead.append(line)
        return self._ahead[index]

    def take(self) -> Line:
        return self._ahead.popleft()

    def run(self, kinds: Container[str], start: int = 0) -> tuple[list[Line], Line | None]:
        """The next lines of these kinds, and the one that ends them. Nothing is taken."""
        found: list[Line] = []
        while (line := self.peek(start + len(found))) and line.kind in kinds:
            found.append(line)
        return found, line


def steps(newest_first: Iterable[Line]) -> Iterator[Line | Response]:
    """The lines, newest first, with a Response in the place of those that hold one."""
    queue = _Queue(newest_first)
    later: Line | None = None  # the line, or one of the response, that comes next in time; never an aside
    while line := queue.peek():
        if line.kind in ASIDES or _notes_an_abort(line):
            yield queue.take()
        elif line.kind in ("count", "record", "output"):
            passed, response = _take_response(queue)
            yield from passed
            if not _is_side_call(response, later):
                response.outcome = _outcome(response, later)
                yield response
            elif not (later and later.kind == "compacted"):
                # Its summary has joined the history, and nothing has replaced that yet.
                yield from reversed(response.outputs)
            later = line
        else:
            if line.kind in _INPUTS and (unanswered := _unanswered(queue, later)):
                yield unanswered
            later = queue.take()
            if later.kind == "compacted" and not later.undone:
                later.summary_usage = _summary_usage(queue, later)
            yield later


def _summary_usage(queue: _Queue, compacted: Line) -> Line | None:
    """The usage of the response ahead, if that wrote this compaction's summary. Nothing is taken."""
    asides, line = queue.run(ASIDES)
    if line is None or line.kind not in ("count", "record"):
        return None
    ahead = takewhile(bool, map(queue.peek, count(len(asides))))
    _, response = _take_response(_Queue(filter(None, ahead)))
    return response.usage if _is_side_call(response, compacted) else None


def _notes_an_abort(line: Line) -> bool:
    """Codex tells the model of an interruption just before it ends the turn. No request follows."""
    return line.kind == "context" and any(
        text.startswith("<turn_aborted>") for text in texts_of(line.payload)
    )


def _take_response(queue: _Queue) -> tuple[list[Line], Response]:
    """The newest response, and the lines that stand among its own but follow it in the conversation."""
    passed: list[Line] = []
    outputs: list[Line] = []
    usage = queue.take() if (line := queue.peek()) and line.kind != "output" else None
    if usage and usage.kind == "count":
        # Some versions write the count only once the tools have run.
        between, line = queue.run(("result", "context", *ASIDES))
        only_asides = all(each.kind in ASIDES for each in between)
        if line and line.kind == "output" and (only_asides or expects_result(line.payload)):
            passed += [queue.take() for _ in between]
    while (line := queue.peek()) and line.kind in ("output", *ASIDES):
        (outputs if line.kind == "output" else passed).append(queue.take())
    # Early versions write the count before the items.
    if usage is None and line and line.kind == "count":
        before = queue.peek(1)
        if before and before.kind in ("turnContext", "prompt"):
            usage = queue.take()
    return passed, Response(outputs[::-1], usage, queue.peek())


def _outcome(response: Response, later: Line | None) -> Outcome | None:
    if response.usage is None:
        if later is None:
            return None
        if later.kind in _STOPS and (cut_short := _cut_short(later)):
            return cut_short
    return "toolUse" if any(expects_result(line.payload) for line in response.outputs) else "complete"


def _cut_short(stop: Line) -> Outcome | None:
    if stop.kind != "turnEnd" or stop.payload.get("type") == "turn_aborted":
        return "aborted"
    return "failed" if stop.payload.get("error") else None


def _unanswered(queue: _Queue, later: Line | None) -> Response | None:
    """The request that carries the inputs ahead, if one went out and left no trace of its own."""
    if later and later.kind != "turnEnd":
        return None
    inputs, before = queue.run(_INPUTS)
    prompted = any(line.kind == "prompt" for line in inputs)
    if later is None:
        results = sum(line.kind == "result" for line in inputs)
        summoned = any(line.payload.get("type") == "agent_message" for line in inputs)
        usage_lines = 1 if before and before.kind in ("count", "record") else 0
        earlier, _ = queue.run(("output", *ASIDES), len(inputs) + usage_lines)
        served = results > 0 and results >= sum(expects_result(line.payload) for line in earlier)
        return Response([], None, inputs[0]) if prompted or summoned or served else None
    # Older versions do not say that a turn failed: it just ends on its prompt.
    outcome = _cut_short(later) or "failed"
    return Response([], None, inputs[0], outcome) if prompted or later.payload.get("error") else None


def _is_side_call(response: Response, later: Line | None) -> bool:
    """Whether this is the request for a summary, whose usage is written like any other's."""
    usage, follows = response.usage, response.follows
    if usage and usage.kind == "record" and follows and follows.kind == "turnStart" and response.outputs:
        return True  # a turn of the conversation first writes its context
    if later is None or later.kind != "compacted" or later.undone:
        return False
    if usage and usage.kind == "record" and (named := as_name(later.payload.get("compaction_response_id"))):
        return usage.payload.get("response_id") == named
    if not response.outputs:
        return not (follows and follows.kind == "prompt")
    said = "".join(texts_of(response.outputs[-1].payload)).strip()
    return bool(said) and as_text(later.payload.get("message")).rstrip().endswith(said)
