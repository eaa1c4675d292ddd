"""A fork's records together with those of the sessions whose requests it took over."""

from typing import NamedTuple

from ctx_sidecar.core.branch.entries import Ancestor, SessionInfo
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.journal.store import Journal

_MOST_KEPT = 64


class _Joined(NamedTuple):
    records: RecordIndex
    sources: list[RecordIndex]  # the fork's own, then each ancestor's
    taken: list[int]  # how many records of each it holds


class Inheritance:
    """Remembers what it has joined, so that one more record does not cost as much as all of them."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._joined = Lru[tuple[str, str], _Joined](_MOST_KEPT)

    def records(self, info: SessionInfo, ancestors: list[Ancestor], problems: Problems) -> RecordIndex:
        own = self._journal.records(info.kernel, info.id, problems)
        if not ancestors:
            return own
        sources = [own, *(self._journal.records(info.kernel, each.id, problems) for each in ancestors)]
        joined = self._joined.get((info.kernel, info.id))
        if joined is None or (joined.sources, joined.records.ancestors) != (sources, ancestors):
            joined = _Joined(RecordIndex(own.read_usage, ancestors), sources, [0] * len(sources))
        for place, source in enumerate(sources):
            for record in source.arrived[joined.taken[place] :]:
                if place == 0:
                    joined.records.add(record)
                else:
                    joined.records.inherit(record, ancestors[place - 1].left_at)
            joined.taken[place] = len(source.arrived)
        joined.records.losses = dict(own.losses)
        joined.records.written_at = max(
            source.written_at for source in sources if source.arrived or source is own
        )
        self._joined[info.kernel, info.id] = joined
        return joined.records
