"""Whether a file or phrase is in a request and, if it has gone, in which request it dropped out."""

import json
import re
from collections.abc import Iterator

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide, name_of
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import figure, one_line, plural
from ctx_sidecar.protocol.find import Loss, Match
from ctx_sidecar.protocol.timeline import BranchEvent

_EXCERPT_MARGIN = 20
_MOST_SENTENCES = 5
_CAUSES = Labels[BranchEvent](
    {
        "compaction": marked("a compaction"),
        "historyRewritten": marked("a rewrite of the history"),
    }
)


class SearchText:
    """Literal text. Case and the kind of white space do not matter."""

    def __init__(self, text: str, with_excerpts: bool = False) -> None:
        words = text.split()
        # A call's arguments are JSON, in which quotes and backslashes are escaped.
        spellings = {word: {word, json.dumps(word, ensure_ascii=False)[1:-1]} for word in words}
        choices = ("(?:{})".format("|".join(map(re.escape, spellings[word]))) for word in words)
        self._pattern = re.compile(r"(?:\s|\\[nrt])+".join(choices), re.IGNORECASE)
        self._with_excerpts = with_excerpts

    def in_request(self, request: CountedRequest) -> list[Match]:
        return list(filter(None, map(self._in_piece, request.pieces)))

    def _in_piece(self, piece: PartWithBlock) -> Match | None:
        part, text = piece.part, piece.block.text
        first = self._pattern.search(text)
        if first is None:
            # Messages are labelled by us, and "user message" is not in the context.
            is_named = part.kind not in ("message", "thinking", "summary")
            return (
                Match(part, 0) if is_named and self._pattern.search(f"{part.label}\0{part.group}") else None
            )
        occurrences = sum(1 for _ in self._pattern.finditer(text, first.start()))
        if not self._with_excerpts:
            return Match(part, occurrences)
        start, end = max(first.start() - _EXCERPT_MARGIN, 0), first.end() + _EXCERPT_MARGIN
        excerpt = (
            ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
        )
        return Match(part, occurrences, one_line(excerpt))


def losses(search: SearchText, history: RequestHistory, request: CountedRequest) -> tuple[list[Loss], int]:
    """What matched in earlier requests and is gone, and the number of requests that could not be read."""
    index = history.index_of(request)
    if not index:
        return [], 0
    found: list[Loss] = []
    seen = {match.part.id for match in search.in_request(request)}
    # An instruction file that was dropped and then read in again is there, although as another part.
    reloaded = {
        (part.category, part.group) for part, block in request.pieces if block.purpose == "instructionFile"
    }
    later, later_index = request, index
    for run in history.runs_back_from(index - 1):
        place = run[-1]
        earlier = history.look(place)
        if earlier is None:
            return found, place + 1
        gaps = gaps_beyond(later, earlier)
        absent = (
            m for m in search.in_request(earlier) if m.part.id not in seen and not may_hide(gaps, m.part)
        )
        gone = [match for match in absent if (match.part.category, match.part.group) not in reloaded]
        seen.update(match.part.id for match in gone)
        if gone:
            found += _located(search, history, gone, place, later_index, later)
        later, later_index = earlier, place
    return found, 0


def _located(
    search: SearchText,
    history: RequestHistory,
    gone: list[Match],
    held_at: int,
    gone_at: int,
    later: CountedRequest,
) -> Iterator[Loss]:
    """Nearly always the very next request lacks them. Those that it kept are followed further."""
    last_id = history.requests[held_at].exchange.id
    probe = later if held_at + 1 == gone_at else history.look(held_at + 1)
    held = search.in_request(probe) if probe else gone
    kept = {match.part.id for match in held}
    if lingering := [match for match in gone if match.part.id in kept]:
        yield Loss(lingering, last_id, None, None, None, history.number_of(last_id))
    if probe and (dropped := [match for match in gone if match.part.id not in kept]):
        events = history.events_between(held_at, held_at + 1)
        cause = next((event for event in _CAUSES if event in events), None)
        yield Loss(dropped, last_id, probe.id, history.number_of(probe.id), cause, history.number_of(last_id))


def presence_sentence(matches: list[Match], request_is_partial: bool) -> str:
    if not matches:
        return (
            tr("Not in the known parts of this request.")
            if request_is_partial
            else tr("Not in this request.")
        )
    if all(match.part.maybe_gone for match in matches):
        return tr("It was sent earlier, and may be gone: the input has since fallen with no trace on disk.")
    tokens = sum(match.part.tokens or 0 for match in matches)
    return tr(
        "In {parts} of this request, of {tokens}.",
        parts=plural(len(matches), "part"),
        tokens=plural(tokens, "token"),
    )


def loss_heading(loss: Loss) -> str:
    if loss.request_id is None:
        return (
            tr("Dropped out some time after request {number}", number=loss.last_number)
            if loss.last_number
            else tr("Dropped out")
        )
    cause = tr(", by {cause}", cause=_CAUSES[loss.cause]) if loss.cause else ""
    request = tr("request {number}", number=loss.number) if loss.number else tr("an earlier request")
    return tr("Dropped out in {request}{cause}", request=request, cause=cause)


def search_sentences(search: SearchText, history: RequestHistory, request: CountedRequest) -> Iterator[str]:
    yield presence_sentence(search.in_request(request), bool(request.missing))
    dropped, unexamined = losses(search, history, request)
    yield from map(_loss_sentence, dropped[:_MOST_SENTENCES])
    if unexamined:
        yield tr("The first {requests} could not be searched.", requests=plural(unexamined, "request"))


def _loss_sentence(loss: Loss) -> str:
    part = max(loss.matches, key=lambda match: match.part.tokens or 0).part
    others = tr(", and {count} more", count=len(loss.matches) - 1) if len(loss.matches) > 1 else ""
    return tr(
        "{loss}: {part}, {tokens} tokens{others}.",
        loss=loss_heading(loss),
        part=name_of(part),
        tokens=figure(part.tokens, part.precision),
        others=others,
    )
