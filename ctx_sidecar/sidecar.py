"""The sidecar without its server: sessions, settings and counting, wired together."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctx_sidecar.core.branch.freshness import Assessment, require
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.settings import Settings, for_model
from ctx_sidecar.core.text.display import NO_SESSION, StatusFacts, display
from ctx_sidecar.core.window import Capacity, Defaults, capacity_of
from ctx_sidecar.counting.catalog import Catalog
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.kernels import kernel_named, title_of
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.protocol.base import Expect, Problem, SessionRef
from ctx_sidecar.protocol.records import Record
from ctx_sidecar.protocol.usage import ActiveSession, Next, Usage
from ctx_sidecar.sessions.library import Library
from ctx_sidecar.sessions.open_session import Reading
from ctx_sidecar.settings_file import SettingsFile, settings_path

if TYPE_CHECKING:
    from ctx_sidecar.counting.counter import Counter
    from ctx_sidecar.queries.inspection import Inspection

# A kernel that was killed leaves a turn open for ever. After this long it is no longer called working.
_SILENCE_SECONDS = 10 * 60


class Observation(NamedTuple):
    reading: Reading | None  # None where a workspace has no session
    others: list[ActiveSession]
    doubts: Sequence[Problem] = ()  # those that the session's own files do not show

    @property
    def assessment(self) -> Assessment | None:
        return self.reading.assessment.doubted(self.doubts) if self.reading else None


class Sidecar:
    def __init__(self, workspace: str | None = None, variables: Mapping[str, str] = os.environ) -> None:
        self.workspace = workspace  # the folder of a query that names none
        self.environment = Environment(variables, Path.home(), lambda: self.settings)
        self.folder = DataFolder.from_variables(variables)
        self.library = Library(self.environment, self.folder)
        self.settings_file = SettingsFile(settings_path(variables, self.folder))
        self.revision = 0  # what answers carry; only a server has more than one to give
        self.known_doubts: list[Problem] = []  # what a server knows, for the child that answers in its name
        self.on_progress: Callable[[int, int], None] | None = None
        self.counting_problems = Problems()  # of the inspection at hand
        self._catalog: tuple[Settings, Catalog] | None = None
        self._counter: tuple[Settings, Counter] | None = None

    @property
    def settings(self) -> Settings:
        return self.settings_file.current()[0]

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None or self._catalog[0] != self.settings:
            self._catalog = self.settings, Catalog(self.settings, self._cache_folder())
        return self._catalog[1]

    @property
    def counter(self) -> "Counter":
        from ctx_sidecar.counting.counter import Counter

        if self._counter is None or self._counter[0].tokenizers != self.settings.tokenizers:
            self._counter = self.settings, Counter(self.settings, self._cache_folder())
        return self._counter[1]

    def record(self, records: list[Record]) -> None:
        try:
            self.library.journal.append(records)
        except SidecarError:
            self.library.drop_cached()  # the loss may have changed no file
            raise

    def observe(self, session: SessionRef | None, expect: Expect | None = None) -> Observation:
        chosen, others, doubts = self.library.choose(session or SessionRef(), self.workspace)
        reading = self.library.read(chosen) if chosen else None
        require(expect, reading.assessment if reading else None)
        return Observation(reading, others, doubts)

    def observe_or_await(self, session: SessionRef | None) -> Observation:
        """For a subscriber. A host knows a new session's kernel and id before anything of it is written."""
        try:
            return self.observe(session)
        except SidecarError as error:
            if error.kind == "sessionNotFound" and session and session.kernel and session.id:
                return Observation(None, [])
            raise

    def usage(self, session: SessionRef | None, expect: Expect | None = None) -> Usage:
        """Without `next`, so it never waits for a tokenizer. `inspect(...).usage` has it."""
        return self.usage_of(self.observe(session, expect), None)

    def usage_of(
        self, observation: Observation, next_used: int | None, *extra: Problem, outgrown_estimate: int = 0
    ) -> Usage:
        settings, settings_problems = self.settings_file.current()
        reading, others, assessment = observation.reading, observation.others, observation.assessment
        found = [*assessment.doubts, *reading.problems] if reading and assessment else observation.doubts
        problems = list(dict.fromkeys([*found, *settings_problems, *extra]))
        if reading is None or assessment is None:
            return Usage(
                None,
                self.revision,
                "none",
                [],
                "unknown",
                problems,
                None,
                None,
                None,
                None,
                None,
                [],
                NO_SESSION,
            )
        capacity = self.capacity(reading)
        problems += _contradicted_setting(assessment, settings)
        is_silent = assessment.activity == "working" and time.time() - reading.modified > _SILENCE_SECONDS
        facts = StatusFacts(
            assessment=assessment,
            activity="unknown" if is_silent else assessment.activity,
            kernel_title=title_of(reading.info.kernel),
            capacity=capacity,
            next_used=next_used,
            outgrown_estimate=outgrown_estimate,
            window_command=self._window_command(reading),
            other_active=others,
            problems=problems,
        )
        return Usage(
            identity=assessment.identity,
            revision=self.revision,
            status="none"
            if assessment.sample is None
            else "stale"
            if assessment.stale_reasons
            else "current",
            stale_reasons=assessment.stale_reasons,
            activity=facts.activity,
            problems=problems,
            sample=assessment.sample,
            assumed=capacity.assumed,
            compact_at=capacity.compact_at,
            assumed_compact_at=capacity.assumed_compact_at,
            next=None if next_used is None else Next(next_used),
            latest_request=assessment.latest_request,
            other_active=others,
            display=display(facts, settings),
        )

    def capacity(self, reading: Reading) -> Capacity:
        kernel = kernel_named(reading.info.kernel)
        return capacity_of(
            reading.assessment,
            lambda model: kernel.defaults(model, reading.info.version) if kernel else Defaults(),
            lambda model: self.catalog.window(model.name, model.provider),
        )

    @contextmanager
    def inspect(self, session: SessionRef | None, expect: Expect | None = None) -> Iterator["Inspection"]:
        from ctx_sidecar.queries.inspection import Inspection

        self.counting_problems = Problems()
        chosen, others, found = self.library.choose(session or SessionRef(), self.workspace)
        doubts = [*self.known_doubts, *found]
        if chosen is None:
            require(expect, None)
            yield Inspection(self, None, others, doubts)
            return
        with self.library.open(chosen) as opened:
            require(expect, opened.assessment)
            yield Inspection(self, opened, others, doubts)

    def count_body(self, body: Json, model: str | None = None) -> CountedRequest:
        """A saved request body of any of the four APIs. A Gemini body does not name its model."""
        from ctx_sidecar.queries.counting import count_saved_body

        return count_saved_body(self, body, model)

    def _cache_folder(self) -> Path:
        with suppress(OSError):  # a cache that cannot be written only costs time
            self.folder.make_private()
        return self.folder.cache

    def _window_command(self, reading: Reading) -> str | None:
        """The setup that would record this session's missing window, unless it has been run."""
        kernel, assessment = kernel_named(reading.info.kernel), reading.assessment
        is_missing = assessment.sample and not (assessment.sample.size or assessment.live_size)
        if not (is_missing and kernel and kernel.setup_records_window):
            return None
        if reading.info.parent_id and not kernel.setup_reaches_subagents:
            return None
        installer = kernel.installer()
        is_done = installer and installer.is_installed(self.environment)
        return None if is_done else f"ctx-sidecar setup {kernel.name}"


def _contradicted_setting(assessment: Assessment, settings: Settings) -> list[Problem]:
    sample = assessment.sample
    size = for_model(settings.windows, sample.model) if sample and not sample.size else None
    if sample and size and (largest := assessment.largest_request(sample.model)) > size:
        message = f"The settings' window of {size:,} tokens is wrong: a request of {largest:,} was measured"
        return [Problem("windowContradicted", message)]
    return []
