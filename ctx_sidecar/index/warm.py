"""What a process keeps of a session between queries, and how much of that still holds."""

import time
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.request_log import RequestLog
from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.language import voice
from ctx_sidecar.files.checksums import Checksums
from ctx_sidecar.files.data_folder import DataFolder, pack_beside
from ctx_sidecar.files.stamps import settled_before, stamp
from ctx_sidecar.index import store
from ctx_sidecar.index.late_records import SeenRecords, contents_unsettled_from, steps_unsettled_from
from ctx_sidecar.index.store import Known
from ctx_sidecar.index.walk import READ_AHEAD, offset_of, with_steps
from ctx_sidecar.kernels.base import Log
from ctx_sidecar.sessions.kept_bodies import ReadBody
from ctx_sidecar.sessions.open_session import OpenSession

if TYPE_CHECKING:
    from ctx_sidecar.counting.request import Tally


class WarmIndex(Struct, frozen=True):
    """What a process keeps of a session. No query changes what another reads, so they may overlap."""

    known: Known
    records: RecordIndex | None = None  # while the journal has only grown, this is the same object
    unsaved: int = 0
    log: RequestLog | None = None  # good for a branch that still begins with its steps
    derived: dict[str, Any] = {}  # from that log
    derived_for: object = None
    prompts: list[tuple[Entry, Prompt]] = []
    bodies: list[ReadBody] = []
    tallies: "list[Tally]" = []
    calm: Exchange | None = None  # a request up to which its stretch's input never dropped by much


def checked(
    warm: WarmIndex | None, session: OpenSession, folder: DataFolder, settings: Settings
) -> WarmIndex:
    """As much of the index, in memory or else on disk, as the files and the records leave standing."""
    records, log = session.records, session.transcript.log()
    basis = _basis(session, log, folder, settings)
    if warm is None or warm.known.basis != basis:
        path = store.path_of(folder, session.info)
        known = store.load(path, basis, log.handle_type if log else int, records)
        warm = WarmIndex(known) if known else None
    if warm and log:
        warm = _after_growth(warm, log)
    if warm and warm.records is not records:
        seen = warm.known.records
        warm = warm if seen == SeenRecords().with_more(records.arrived[: seen.count]) else None
    nothing = WarmIndex(Known(basis, Checksums.of_nothing(log.file) if log else None))
    return _after_new_records(warm or nothing, records)


def _basis(session: OpenSession, log: Log | None, folder: DataFolder, settings: Settings) -> str:
    stamps = [stamp(path) for path in (log.earlier_files if log else session.transcript.files())]
    now = time.time_ns()
    # Without checksums, a file that was written this very moment cannot be told from its next state.
    unsettled_at = None if settled_before(stamps, now) else now
    has_bodies = pack_beside(folder.records_of(session.info.kernel, session.info.id)).exists()
    about = (
        session.info.path,
        session.info.cwd,
        session.records.ancestors,
        has_bodies,
        session.is_from_store,
    )
    return ascii((store.BUILD, settings.tokenizers, voice().key, about, stamps, unsettled_at))


def _after_growth(warm: WarmIndex, log: Log) -> WarmIndex | None:
    """None if the file has changed other than by growing."""
    known, start = warm.known, warm.known.live_start
    live_from = max(offset_of(log, known.steps[start]) - READ_AHEAD, 0) if start else 0
    is_from_disk = warm.records is None
    checksums = known.checksums and known.checksums.renewed(log.file, None if is_from_disk else live_from)
    return replace(warm, known=replace(known, checksums=checksums)) if checksums else None


def _after_new_records(warm: WarmIndex, records: RecordIndex) -> WarmIndex:
    """Without the steps and facts that records which came since may have changed."""
    known = warm.known
    new = records.arrived[known.records.count :]
    if not new:
        return warm
    contents_from = contents_unsettled_from(new, records, known.steps)
    since = steps_unsettled_from(new, records, contents_from)
    kept = next((place for place, step in enumerate(known.steps) if step.at >= since), len(known.steps))
    facts = {key: fact for key, fact in known.facts.items() if fact.at < contents_from}
    known = replace(
        with_steps(known, known.steps[:kept], kept), records=known.records.with_more(new), facts=facts
    )
    log = warm.log if warm.log and all(step.at < contents_from for step in warm.log.steps) else None
    return replace(warm, known=known, log=log, calm=warm.calm if warm.calm and warm.calm.at < since else None)
