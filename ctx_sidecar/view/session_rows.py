"""A session as a list shows it: its title, its figure, and whether it is active."""

import time
from contextlib import suppress

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_time, iso_time
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.kernels import title_of
from ctx_sidecar.protocol.sessions import SessionSummary
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.sessions.active_session import ACTIVE_SECONDS
from ctx_sidecar.sessions.glance import glance
from ctx_sidecar.sessions.listing import Listed
from ctx_sidecar.sessions.open_session import Reading
from ctx_sidecar.sessions.titles import title_from_records, title_from_transcript
from ctx_sidecar.sidecar import Observation, Sidecar


class SessionRows:
    """It stores no sample, since it serves no usage."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar, self._index = sidecar, sidecar.machine_index
        self._basis = ascii(sidecar.settings)

    def of_listed(self, listed: Listed) -> SessionSummary:
        return replace(self.of(listed.info, listed.modified), depth=len(listed.position) - 1)

    def of(self, info: SessionInfo, modified: float) -> SessionSummary:
        row = self._index.rows.get(info, self._basis) or self._read(info)
        is_active = row.active and _is_recent(as_time(row.updated_at))
        return replace(
            row,
            title=row.title or self._prompt_title(info) or None,
            updated_at=iso_time(modified),
            active=is_active and not glance(info, lambda transcript: transcript.is_closed()),
        )

    def _read(self, info: SessionInfo) -> SessionSummary:
        """With the kernel's own title or none, and active unless its own files show that it has ended."""
        opened_ns = time.time_ns()
        with suppress(SidecarError), self._sidecar.library.open(info.ref) as session:
            reading = session.reading()
            row = self._with_figure(reading)
            # The mere passing of time changes the figure of a turn that is under way.
            if not (reading.assessment.activity == "working" and _is_recent(reading.modified)):
                self._index.rows.put(info, self._basis, row, session, opened_ns)
            return row
        return _without_figure(info)

    def _with_figure(self, reading: Reading) -> SessionSummary:
        usage, info = self._sidecar.usage_of(Observation(reading, []), None), reading.info
        # Nobody types in a subagent, so one that has stopped is over.
        has_ended = "transcriptGone" in usage.stale_reasons or (info.parent_id and usage.activity == "idle")
        row = replace(_without_figure(info), updated_at=iso_time(reading.modified), active=not has_ended)
        return with_usage(row, usage)

    def _prompt_title(self, info: SessionInfo) -> str | None:
        key = info, stamp(info.path) if info.path else None
        title = self._index.titles.get(key)
        if title is None:
            title = glance(info, title_from_transcript)
        if title is not None:
            self._index.titles[key] = title
            return title
        # Records can be forgotten or expire, so such a title is not kept.
        with suppress(SidecarError), self._sidecar.library.open(info.ref) as session:
            return title_from_records(session, self._sidecar.library.journal)
        return None


def with_usage(row: SessionSummary, usage: Usage) -> SessionSummary:
    return replace(
        row,
        model=usage.identity.model if usage.identity else None,
        sample=usage.sample,
        status=usage.status,
        stale_reasons=usage.stale_reasons,
        figure=usage.display.text.removeprefix(f"{title_of(row.kernel)} "),
        level=usage.display.level,
    )


def _is_recent(modified: float) -> bool:
    return modified > time.time() - ACTIVE_SECONDS


def _without_figure(info: SessionInfo) -> SessionSummary:
    return SessionSummary(
        kernel=info.kernel,
        id=info.id,
        parent_id=info.parent_id,
        path=info.path,
        title=one_line(info.title) if info.title else None,
        cwd=info.cwd,
        model=None,
        updated_at="",
        sample=None,
        status="none",
        stale_reasons=[],
        figure="cannot be read",
        level="ok",
        active=False,
        depth=0,
    )
