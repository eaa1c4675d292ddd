"""The part of a session's digest that takes rebuilding its first request, and the last of each stretch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.analysis.arrivals import arrivals
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.overview.commands import command_name
from ctx_sidecar.analysis.overview.digest import Contents, FirstRequest, Offered, OfferName, Results, Uses
from ctx_sidecar.analysis.overview.spending import is_own
from ctx_sidecar.analysis.parts import is_users_own
from ctx_sidecar.analysis.tool_use import ToolUse, joined_use, tool_use
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.labels import short_path
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.overview import IntakeKind, OfferKind

_KINDS: dict[Category, OfferKind] = {"connectors": "connector", "tools": "tool", "skills": "skill"}
_LONGEST_NAME = 120
# These may come with no definition: a server can send instructions alone.
_UNDEFINED = ("instructions", "connector")
# The wording round a list of skills or servers is none of them, and cannot be switched off.
_LISTINGS = {("skill", "skill listing"), ("connector", "MCP listing")}


class _Used(NamedTuple):
    at: float
    kind: OfferKind
    name: str


class _TakenIn(NamedTuple):
    at: float
    kind: IntakeKind
    name: str
    tokens: int


class _Examined(Struct, frozen=True):
    """One stretch. Uses and intake go by their parts' ids, since a compaction may keep some for the next."""

    offered: list[Offered]
    used: dict[str, list[_Used]]
    intake: dict[str, _TakenIn | None]
    tool_use: ToolUse
    has_messages: bool


def contents_of(history: RequestHistory) -> Contents:
    first = _first_request(history)
    stretches = [_examined(history, stretch) for stretch in history.stretches]
    used: dict[str, list[_Used]] = {}
    intake: dict[str, _TakenIn | None] = {}
    for stretch in reversed(stretches):  # so that a part's first arrival stands
        used |= stretch.used
        intake |= stretch.intake
    return Contents(
        first=first,
        offered=[offered for stretch in stretches for offered in stretch.offered],
        used=_as_uses(use for uses in used.values() for use in uses),
        intake=_as_results(filter(None, intake.values())),
        tool_use=joined_use([stretch.tool_use for stretch in stretches]),
        has_messages=any(stretch.has_messages for stretch in stretches),
    )


def _as_uses(used: Iterable[_Used]) -> list[Uses]:
    found: dict[OfferName, Uses] = {}
    for at, kind, name in sorted(used):
        found.setdefault((kind, name), Uses(kind, name)).times.append(at)
    return list(found.values())


def _as_results(intake: Iterable[_TakenIn]) -> list[Results]:
    found: dict[tuple[IntakeKind, str], Results] = {}
    for at, kind, name, tokens in sorted(intake):
        results = found.setdefault((kind, name), Results(kind, name))
        results.times.append(at)
        results.sizes.append(tokens)
    return list(found.values())


def _first_request(history: RequestHistory) -> FirstRequest | None:
    """None for a fork, and where neither the set-up nor the first messages are wholly known."""
    index = next(
        (place for place, sent in enumerate(history.requests) if sent.exchange.state != "failed"), None
    )
    if index is None or not is_own(exchange := history.requests[index].exchange):
        return None
    if (request := history.look(index)) is None:
        return None
    known: Counter[Category] = Counter()
    messages = []
    for part, block in request.pieces:
        if part.fixed or block.purpose == "reminder":
            known[part.category] += part.tokens or 0
        else:
            messages.append(part)
    # The remainder comes first: it holds the framing too, and is the same with and without capture.
    if (
        request.total
        and any(map(is_users_own, messages))
        and all(part.tokens is not None for part in messages)
    ):
        remainder = request.total - sum(part.tokens or 0 for part in messages)
        # Beside larger messages, the error in their estimate would drown it.
        if remainder >= request.total / 3:
            return FirstRequest(exchange.sent_at, remainder, "remainder", dict(known))
    is_complete = request.parts and all(gap.category == "conversation" for gap in request.missing)
    return FirstRequest(exchange.sent_at, known.total(), "parts", dict(known)) if is_complete else None


def _examined(history: RequestHistory, stretch: range) -> _Examined:
    answered = (index for index in reversed(stretch) if history.requests[index].exchange.state == "answered")
    last = next(answered, stretch[-1])
    if stretch.stop == len(history.requests):
        return _examine(history, last)
    exchange = history.requests[last].exchange
    return history.facts.remembered("contents", exchange, _Examined, partial(_examine, history, last))


def _examine(history: RequestHistory, last: int) -> _Examined:
    request = history.look(last)
    if request is None:
        return _Examined([], {}, {}, tool_use([]), has_messages=False)
    stretch = _RebuiltStretch(history, request, last)
    has_messages = any(part.category == "conversation" for part in request.parts)
    return _Examined(stretch.offered(), stretch.used(), stretch.intake(), stretch.tool_use, has_messages)


class _RebuiltStretch:
    def __init__(self, history: RequestHistory, request: CountedRequest, last: int) -> None:
        self._history, self._workspace, self._last = history, request.workspace, last
        self._pieces = [piece for piece in request.pieces if _is_of_interest(piece)]
        found = arrivals(history, request, last, [piece.part for piece in self._pieces])
        self._arrivals = {arrival.part.id: arrival.latest for arrival in found}
        self.tool_use = tool_use(request.blocks)

    def offered(self) -> list[Offered]:
        named = [(name, piece) for piece in self._pieces if (name := self._offer_name(piece))]
        real = {name for name, piece in named if piece.part.kind == "definition" or name[0] in _UNDEFINED}
        sizes: dict[int, Counter[OfferName]] = defaultdict(Counter)
        for name, piece in named:
            if name in real and name not in _LISTINGS and piece.size:
                sizes[self._arrivals[piece.part.id]][name] += piece.size
        last_at = self._sent_at(self._last)
        return [
            Offered(self._sent_at(index), last_at, [(*name, tokens) for name, tokens in some.items()])
            for index, some in sorted(sizes.items())
        ]

    def used(self) -> dict[str, list[_Used]]:
        uses = list(self._uses())
        # What was called and has no call of its own was called from a script, at least once.
        called = {(_KINDS[category], _shown(name)) for category, name in self.tool_use.called}
        scripted = called.difference(*(names for _, _, names in uses))
        found = {}
        for key, index, names in [*uses, (f"scripts {self._last}", self._last, scripted)]:
            at = self._own_time(index)
            found[key] = [] if at is None else [_Used(at, *name) for name in sorted(names)]
        return found

    def intake(self) -> dict[str, _TakenIn | None]:
        """None stands for a part that came in before a fork."""
        found: dict[str, _TakenIn | None] = {}
        for piece in self._pieces:
            if piece.part.kind in ("toolResult", "file") and piece.size:
                at = self._own_time(self._arrivals[piece.part.id])
                found[piece.part.id] = (
                    None if at is None else _TakenIn(at, *self._intake_name(piece), piece.size)
                )
        return found

    def _uses(self) -> Iterator[tuple[str, int, set[OfferName]]]:
        """A part's id, the request that first sent it, and what it shows to have been used."""
        owners = {piece.block.tool: self._offer_name(piece) for piece in self._pieces if piece.part.fixed}
        loads = set()
        for part, block in self._pieces:
            index, names = self._arrivals[part.id], set[OfferName]()
            if part.kind == "toolCall" and part.category != "skills":
                names.add(("connector" if part.category == "connectors" else "tool", _shown(part.group)))
            if part.kind == "toolCall" and block.tool and (owner := owners.get(block.tool)):
                names.add(owner)
            # One loading may bring a call, a result and the skill's body.
            if part.category == "skills" and not part.fixed and (part.group, index) not in loads:
                loads.add((part.group, index))
                names.add(("skill", _shown(part.group)))
            if names:
                yield part.id, index, names

    def _offer_name(self, piece: PartWithBlock) -> OfferName | None:
        part, block = piece
        if block.purpose == "instructionFile" and part.fixed:
            return "instructions", _shown(short_path(part.group, self._workspace))
        if not part.fixed or part.category not in _KINDS or block.purpose == "loadedSkill":
            return None
        return _KINDS[part.category], _shown(part.group)

    def _intake_name(self, piece: PartWithBlock) -> tuple[IntakeKind, str]:
        subject = piece.block.subject if piece.part.category != "connectors" else None
        if subject and subject.kind == "file":
            return "file", _shown(short_path(subject.text, self._workspace))
        if subject and subject.kind == "command" and (name := command_name(subject.text)):
            return "command", name
        return "tool", _shown(piece.part.group)

    def _sent_at(self, index: int) -> float:
        return self._history.requests[index].exchange.sent_at

    def _own_time(self, index: int) -> float | None:
        """When the request was sent. None if a fork copied it."""
        return self._sent_at(index) if is_own(self._history.requests[index].exchange) else None


def _is_of_interest(piece: PartWithBlock) -> bool:
    part, block = piece
    is_traffic = part.kind in ("toolCall", "toolResult", "file")
    return is_traffic or part.category in _KINDS or block.purpose == "instructionFile"


def _shown(name: str) -> str:
    return one_line(name, _LONGEST_NAME)
