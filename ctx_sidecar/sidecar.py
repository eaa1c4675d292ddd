"""What lives as long as a process does: the sessions, the settings and the catalogue, wired together."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctx_sidecar.core.branch.expectations import require
from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.display import SessionName, StatusFacts, setup_offer
from ctx_sidecar.core.usage import Header, header_of, usage_of
from ctx_sidecar.core.window import Capacity, Defaults, capacity_of
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.kernels import kernel_named, title_of
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.protocol.base import Expect, Problem, SessionRef
from ctx_sidecar.protocol.records import Record
from ctx_sidecar.protocol.usage import ActiveSession, SetupOffer, Usage
from ctx_sidecar.sessions.library import Library
from ctx_sidecar.sessions.open_session import Reading
from ctx_sidecar.settings_file import SettingsFile, settings_path

if TYPE_CHECKING:
    from ctx_sidecar.counting.catalog import Catalog
    from ctx_sidecar.counting.counter import Counter
    from ctx_sidecar.index.machine_index import MachineIndex
    from ctx_sidecar.index.warm import WarmIndex
    from ctx_sidecar.sessions.titles import LiveTitles

# Each holds the text of its latest requests.
_WARM_SESSIONS = 4


class Observation(NamedTuple):
    """A session's reading, with what was learnt in choosing that session."""

    reading: Reading | None  # None where a workspace has no session
    others: list[ActiveSession]
    doubts: Sequence[Problem] = ()  # those that the session's own files do not show

    @property
    def assessment(self) -> Assessment | None:
        return self.reading.assessment.doubted(self.doubts) if self.reading else None


class Sidecar:
    def __init__(
        self,
        workspace: str | None = None,
        variables: Mapping[str, str] = os.environ,
        overrides: Json | None = None,
    ) -> None:
        self.workspace = workspace  # the folder of a query that names none
        self.environment = Environment(variables, Path.home(), lambda: self.settings)
        self.folder = DataFolder.from_variables(variables)
        self.library = Library(self.environment, self.folder)
        self.settings_file = SettingsFile(settings_path(variables, self.folder))
        self.settings_file.overrides = overrides or {}
        self.warm_indexes: Lru[tuple[str, str], WarmIndex] = Lru(_WARM_SESSIONS)  # by kernel and id
        self._catalog: tuple[Settings, Catalog] | None = None
        self._counter: tuple[Settings, Counter] | None = None

    @property
    def settings(self) -> Settings:
        return self.settings_file.current()[0]

    @property
    def catalog(self) -> "Catalog":
        from ctx_sidecar.counting.catalog import Catalog

        if self._catalog is None or self._catalog[0] != self.settings:
            self._catalog = self.settings, Catalog(self.settings)
        return self._catalog[1]

    @property
    def counter(self) -> "Counter":
        from ctx_sidecar.counting.counter import Counter

        if self._counter is None or self._counter[0].tokenizers != self.settings.tokenizers:
            self._counter = self.settings, Counter(self.settings, self._cache_folder())
        return self._counter[1]

    @cached_property
    def machine_index(self) -> "MachineIndex":
        from ctx_sidecar.index.machine_index import MachineIndex

        return MachineIndex(self.environment, self.folder)

    @cached_property
    def _titles(self) -> "LiveTitles":
        from ctx_sidecar.sessions.titles import LiveTitles

        return LiveTitles(self.library)

    def name_of(self, reading: Reading, *, with_title: bool) -> SessionName:
        """A title can be prompt text, so it is given only to a client that asks."""
        info, title = reading.info, self._titles.of(reading) if with_title else None
        return SessionName(title_of(info.kernel), info.parent_id is not None, title)

    def record(self, records: list[Record]) -> None:
        try:
            self.library.journal.append(records)
        except SidecarError:
            self.library.drop_cached()  # the loss may have changed no file
            raise

    def observe(self, session: SessionRef | None, expect: Expect | None = None) -> Observation:
        """The session as usage is served from it. Its sample is stored."""
        chosen, others, doubts = self.library.choose(session or SessionRef(), self.workspace)
        reading = self.library.serve(chosen) if chosen else None
        require(expect, reading.assessment if reading else None)
        return Observation(reading, others, doubts)

    def observe_or_await(self, session: SessionRef | None) -> Observation:
        """Like `observe`, but empty for a kernel and id that are not on disk yet: a host knows them first."""
        try:
            return self.observe(session)
        except SidecarError as error:
            if error.kind == "sessionNotFound" and session and session.kernel and session.id:
                return Observation(None, [])
            raise

    def usage(self, session: SessionRef | None, expect: Expect | None = None) -> Usage:
        """Without `next`, so it never waits for a tokenizer. `view.dispatch.usage_with_next` has it."""
        return self.usage_of(self.observe(session, expect), None)

    def header_of(self, observation: Observation, *extra: Problem) -> Header:
        settings, settings_problems = self.settings_file.current()
        reading, assessment = observation.reading, observation.assessment
        found = [*assessment.doubts, *reading.problems] if reading and assessment else observation.doubts
        modified = reading.modified if reading else 0.0
        return header_of(assessment, modified, [*found, *settings_problems, *extra], settings)

    def usage_of(
        self, observation: Observation, next_used: int | None, *extra: Problem, outgrown_estimate: int = 0
    ) -> Usage:
        header, reading, assessment = (
            self.header_of(observation, *extra),
            observation.reading,
            observation.assessment,
        )
        if reading is None or assessment is None:
            return usage_of(header, None, self.settings)
        facts = StatusFacts(
            assessment=assessment,
            activity=header["activity"],
            kernel_title=title_of(reading.info.kernel),
            capacity=self.capacity(reading),
            next_used=next_used,
            outgrown_estimate=outgrown_estimate,
            setup=self._setup_offer(reading),
            other_active=observation.others,
            problems=header["problems"],
        )
        return usage_of(header, facts, self.settings)

    def capacity(self, reading: Reading) -> Capacity:
        kernel = kernel_named(reading.info.kernel)
        return capacity_of(
            reading.assessment,
            lambda model: kernel.defaults(model, reading.info.version) if kernel else Defaults(),
            lambda model: self.catalog.window(model.name, model.provider),
        )

    def _cache_folder(self) -> Path:
        with suppress(OSError):  # a cache that cannot be written only costs time
            self.folder.make_private()
        return self.folder.cache

    def _setup_offer(self, reading: Reading) -> SetupOffer | None:
        """The setup that would record this session's missing window, unless it has been run."""
        kernel, assessment = kernel_named(reading.info.kernel), reading.assessment
        is_missing = assessment.sample and not (assessment.sample.size or assessment.live_size)
        if not (is_missing and kernel and kernel.setup_records_window):
            return None
        if reading.info.parent_id and not kernel.setup_reaches_subagents:
            return None
        installer = kernel.installer()
        is_done = installer and installer.is_installed(self.environment)
        return None if is_done else setup_offer(kernel.name, kernel.title)
