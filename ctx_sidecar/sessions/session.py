"""One session at one moment: its files opened, and the rules applied."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.branch import Branch
from ctx_sidecar.core.entries import SessionInfo, TokenUsage
from ctx_sidecar.core.exchanges import Exchange, Step
from ctx_sidecar.core.loose import as_time
from ctx_sidecar.core.pairing import steps
from ctx_sidecar.core.problems import Problem, Problems
from ctx_sidecar.core.standing import Standing, assess
from ctx_sidecar.journal.folder import DataFolder
from ctx_sidecar.sessions.locating import Located
from ctx_sidecar.sessions.samples import SampleStore, StoredSample


class Reading(Struct, frozen=True):
    """What is left of a session once its files are closed."""

    info: SessionInfo
    standing: Standing
    problems: list[Problem]
    files: list[Path]  # it holds for as long as these are unchanged
    modified: float

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.info.kernel, self.info.id, self.info.path)


class Session:
    def __init__(
        self, located: Located, folder: DataFolder, samples: SampleStore, problems: Problems
    ) -> None:
        self.info, self.transcript, self.ledger = located
        self.problems = problems
        self._folder, self._samples = folder, samples
        self.branch = Branch(self.transcript.walk if self.transcript else None, self.ledger)
        self._stored = samples.latest(self.info.kernel, self.info.id, problems)
        self._from_store = False
        self._path_read = self.info.path if self.transcript else None
        self.standing = assess(
            self.info,
            self.branch,
            self._stored.lineage if self._stored and self._stored.path == self._path_read else None,
            self.transcript.rewritten_since if self.transcript else lambda _: None,
            problems,
        )
        if self._has_lost_transcript():
            self.standing = self._as_history()
        else:
            self._store()

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self._stored_steps() if self._from_store else steps(self.branch)

    def reading(self) -> Reading:
        own = [self._folder.records_of(self.info.kernel, self.info.id)]
        if self.transcript:
            files = self.transcript.files()
        else:
            files = [Path(self.info.path)] if self.info.path else []
            own.append(self._folder.samples_of(self.info.kernel, self.info.id))
        modified = max((os.path.getmtime(p) for p in [*files, own[0]] if os.path.isfile(p)), default=0.0)
        return Reading(self.info, self.standing, list(self.problems), files + own, modified)

    def _has_lost_transcript(self) -> bool:
        if self.transcript or not self.info.path:
            return False
        if self._stored and self._stored.path == self.info.path:
            return True
        # oh-my-pi first writes its file with the first reply, just after a hook has recorded the usage.
        sample, state = self.standing.sample, self.ledger.states.latest()
        return bool(
            sample and sample.source == "provider" and state and state[0] > as_time(sample.sampled_at)
        )

    def _as_history(self) -> Standing:
        standing, stored = self.standing, self._stored
        newest_recorded = as_time(standing.sample.sampled_at) if standing.sample else 0.0
        if stored and stored.sample:
            same_request = standing.sample and standing.sample.request_id == stored.sample.request_id
            if same_request or as_time(stored.sample.sampled_at) >= newest_recorded:
                self._from_store = not same_request
                standing = Standing(
                    stored.identity, stored.sample, {}, leaf_ids=[stored.identity.leaf_id or ""]
                )
        return replace(standing, events=standing.events | {"transcriptGone": "gone"}, activity="idle")

    def _store(self) -> None:
        standing, stored, path = self.standing, self._stored, self._path_read
        if stored:
            remembered = stored.lineage.entry_id if stored.lineage else None
            is_near = stored.lineage == standing.lineage or any(e.id == remembered for e in self.branch.head)
            before = (stored.sample, stored.identity.branch_id, stored.path)
            if is_near and before == (standing.sample, standing.identity.branch_id, path):
                return
        elif standing.sample is None and self.branch.is_short:
            return
        info = self.info
        entry = StoredSample(
            1, standing.identity, standing.sample, standing.lineage, path, info.cwd, info.parent_id
        )
        self._samples.add(entry, self.problems)

    def _stored_steps(self) -> Iterator[Step]:
        seen = set()
        for stored in self._samples.history(self.info.kernel, self.info.id):
            sample, branch_id = stored.sample, stored.identity.branch_id
            if sample and sample.request_id and branch_id == self.standing.identity.branch_id:
                if sample.request_id not in seen:
                    at, usage = as_time(sample.sampled_at), TokenUsage(sample.used)
                    yield Exchange(sample.request_id, sample.model, at, at, "complete", usage, sample.size)
                seen.add(sample.request_id)
