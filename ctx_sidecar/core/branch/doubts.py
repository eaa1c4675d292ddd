"""Doubt counts as stale: what came after the sample, and could not be read, stored or put in order.

A doubt is a problem that keeps a figure from being called current. Those about a transcript's rows come from
its kernel's reader, and those about which session is live from `sessions/active_session.py`.
"""

from collections.abc import Iterator
from math import inf

from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.record_index import SAME_CLOCK, RecordIndex
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.protocol.base import Problem

IN_DOUBT = "inDoubt"


def doubts_since(branch: Branch, since: list[Step], measured: Exchange | None) -> Iterator[Problem]:
    yield from _unmeasured_reply(since)
    measured_at = _measured_at(branch.records, measured)
    yield from (loss.problem for loss in branch.records.losses.values() if loss.at > measured_at)
    yield from _misdated_record(branch)


def _measured_at(records: RecordIndex, measured: Exchange | None) -> float:
    if measured and measured.record and records.is_ahead(measured.record):
        return records.arrival_of(measured.record)
    return measured.at if measured else -inf


def _unmeasured_reply(since: list[Step]) -> Iterator[Problem]:
    """Only a reply that ended the turn counts: within a turn, some kernels write the usage later."""
    if any(isinstance(step, Exchange) and step.outcome == "complete" for step in since):
        yield Problem("unreadableUsage", "A later reply gives no token usage, or none in a known form")


def _misdated_record(branch: Branch) -> Iterator[Problem]:
    """A record from the future hides all that follows it, unless everything is on that same clock."""
    records, record = branch.records, branch.records.furthest
    if record is None or not records.is_ahead(record):
        return
    if (newest := branch.own_leaf) and newest.at > as_time(record.at):
        return
    hides_record = as_time(records.arrived[-1].at) < as_time(record.at) - SAME_CLOCK
    if hides_record or branch.was_written_after(records.arrival_of(record)):
        yield Problem(
            "clockAhead",
            f"A record is dated {record.at}, which is later than what was written after it. "
            "Its writer's clock is ahead, or it left out the time zone",
        )
