"""Walking back to a session's sample, and remembering a long walk so that the next query can stop early."""

from typing import NamedTuple

from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.pairing import steps
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.branch.since_sample import SinceSample, StepSummary
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.memory import memory_of
from ctx_sidecar.files.stamps import Stamp, stamp
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.protocol.base import Problem, SessionRef
from ctx_sidecar.protocol.records import HintsRecord, Record, SnapshotRecord, StateRecord


class _Walk(NamedTuple):
    summary: StepSummary
    records: RecordIndex  # while the journal has only grown, this is the same object
    record_count: int
    earlier_files: list[Stamp | None]
    damage: list[Problem]  # the damaged lines that were passed


_OF_RECORDS_ALONE = Lru[SessionRef, _Walk](32)


def search_sample(transcript: Transcript, branch: Branch, problems: Problems) -> SinceSample:
    log, key = transcript.log(), transcript.info.ref
    if log is None and transcript.holds_messages:  # a later row may change any earlier entry
        return SinceSample.read(steps(branch), None)
    memory = memory_of(log.file) if log else _OF_RECORDS_ALONE
    records, earlier_files = branch.records, [stamp(path) for path in log.earlier_files] if log else []
    walk: _Walk | None = memory.get(key)
    if walk and not (walk.earlier_files == earlier_files and _still_holds(walk, records)):
        walk = None
    since = SinceSample.read(steps(branch), walk.summary if walk else None)
    summary = since.summary()
    if walk and since.earlier is walk.summary:
        summary = summary or walk.summary
        for problem in walk.damage:
            problems.add(problem.kind, problem.message)
    if summary:
        damage = [problem for problem in problems if problem.kind == "damagedLine"]
        memory[key] = _Walk(summary, records, len(records.arrived), earlier_files, damage)
    return since


def _still_holds(walk: _Walk, records: RecordIndex) -> bool:
    assert walk.summary.newest
    if records is not walk.records and walk.record_count:
        return False
    until = walk.summary.newest.at
    return not any(_reaches_back(record, records, until) for record in records.arrived[walk.record_count :])


def _reaches_back(record: Record, records: RecordIndex, moment: float) -> bool:
    """Whether this new record may change a step of that time or earlier."""
    if isinstance(record, HintsRecord | SnapshotRecord):
        return False
    if isinstance(record, StateRecord):
        # The first model that is stated after a reply tells what that reply was asked of.
        is_first_word = records.stating("model").first_after(moment) is record
        return is_first_word or any(as_time(at) <= moment for at in (record.at, record.since) if at)
    turn, ending = records.turn(record.request_id), records.ending(record.request_id)
    # A response id can tie usage to a reply of any age.
    return turn is not None and (as_time(turn.at) <= moment or bool(ending and ending.usage))
