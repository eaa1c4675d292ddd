"""Naming a branch after its latest fork, without walking back to that fork every time."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.live_branch import HEAD_LENGTH, Branch
from ctx_sidecar.core.hashes import blake2b

# How far to look for a fork in a session that was never seen before. Nobody can hold an id for it yet.
_FIRST_SEARCH_LENGTH = 256


class BranchMark(Struct, frozen=True, rename="camel"):
    """Remembers that an entry lies on a branch, so that the next walk can stop there."""

    entry_id: str
    at: float
    branch_id: str
    peaks: dict[str, int] = {}  # the largest request that each model is known to have taken


class BranchSearch(Struct, frozen=True):
    branch_id: str  # named after the branch's latest fork
    peaks: dict[str, int]
    mark: BranchMark | None  # to remember for the next time
    walked: int  # how many entries it took


def find_branch(branch: Branch, session_id: str, known: BranchMark | None) -> BranchSearch:
    peaks, walked = dict(known.peaks) if known else {}, 0

    def noting() -> Iterator[Entry]:
        nonlocal walked
        for entry in branch.entries():
            walked += 1
            usage = entry.reply.usage if entry.reply and entry.reply.outcome != "failed" else None
            if entry.model and usage and not usage.is_sum:
                peaks[entry.model] = max(peaks.get(entry.model, 0), usage.input)
            yield entry

    if known:
        branch_id = _since(known, noting(), session_id)
    else:
        forks = (entry.fork.key for entry in islice(noting(), _FIRST_SEARCH_LENGTH) if entry.fork)
        branch_id = _branch_id(session_id, next(forks, ""))
    leaf = branch.leaf
    # The leaf that a rewind landed on also lies on the branch that was left, so it stands for neither.
    mark = known if leaf is None or leaf.fork else BranchMark(leaf.id, leaf.at, branch_id, peaks)
    return BranchSearch(branch_id, peaks, mark, walked)


def _since(known: BranchMark, entries: Iterator[Entry], session_id: str) -> str:
    older: list[Entry] = []  # rows are not in strict order of time, so the search goes on a little
    for entry in entries:
        if entry.fork and not older:
            return _branch_id(session_id, entry.fork.key)
        if entry.id == known.entry_id:
            return known.branch_id
        if entry.at < known.at:
            older.append(entry)
        if len(older) == HEAD_LENGTH:
            break
    # Some kernels delete what they rewind, which leaves no fork to find.
    return _branch_id(session_id, f"{older[0].id if older else None}<{known.entry_id}")


def _branch_id(session_id: str, fork_key: str) -> str:
    return blake2b(f"{session_id}\0{fork_key}".encode(), digest_size=6).hexdigest()
