"""One session at one moment: its files opened, and the rules applied."""

import os
import time
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import KernelCost, SessionInfo, TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.freshness import Assessment, assess
from ctx_sidecar.core.branch.live_branch import HEAD_LENGTH, Branch
from ctx_sidecar.core.branch.pairing import steps
from ctx_sidecar.core.branch.recorded_branch import RecordedBranch
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.stamps import Stamp, last_modified, stamp
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.sessions.resolver import Resolved
from ctx_sidecar.sessions.sample_search import search_sample
from ctx_sidecar.sessions.samples import SampleStore, StoredSample, samples_in

# A kernel may say that it is idle just before its last rows reach the file: Claude Code takes about 0.1 s.
_WRITING_SECONDS = 0.5


class Reading(Struct, frozen=True):
    """What is left of a session once its files are closed."""

    info: SessionInfo
    assessment: Assessment
    problems: list[Problem]
    files: list[Path]  # it holds for as long as these are unchanged
    transcript_stamps: list[Stamp]
    modified: float
    expires_at: float | None = None  # it changes at this time even if no file does


class OpenSession:
    """Good only while its transcript is open. It writes nothing."""

    def __init__(
        self, resolved: Resolved, folder: DataFolder, samples: SampleStore, problems: Problems
    ) -> None:
        self.info, self.transcript, self.records = resolved
        self.problems = problems
        self._folder, self._samples_file = folder, folder.samples_of(self.info.kernel, self.info.id)
        has_messages = self.transcript.holds_messages
        branch_type = Branch if has_messages else RecordedBranch
        self.branch = branch_type(self.transcript, self.records, self._written_at)
        self._stored = samples.latest(self.info.kernel, self.info.id, problems)
        self.is_from_store = False
        self._path_read = self.info.path if has_messages else None
        mark = self._stored.lineage if self._stored and self._stored.path == self._path_read else None
        since = search_sample(self.transcript, self.branch, problems)
        self.assessment = assess(self.info, self.branch, since, mark, problems)
        self._expires_at = self._given_up_at()
        if self._expires_at and self._expires_at <= time.time():
            self.assessment, self._expires_at = replace(self.assessment, activity="idle"), None
        if self._has_lost_transcript():
            self.assessment = self._as_last_served()

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self._stored_steps() if self.is_from_store else steps(self.branch)

    def kernel_cost(self) -> KernelCost | None:
        """The later of the totals that the kernel wrote and that it stated."""
        found = [self.transcript.kernel_cost()]
        if stated := self.records.stating("kernel_cost").latest():
            found.append(KernelCost(stated.record.kernel_cost or 0.0, stated.at))
        return max(filter(None, found), key=attrgetter("at"), default=None)

    def reading(self) -> Reading:
        own = [self._folder.records_of(self.info.kernel, self.info.id)]
        files = self.transcript.files()
        if not self.transcript.holds_messages:
            own.append(self._samples_file)
        written = [found for path in files if os.path.isfile(path) and (found := stamp(path))]
        modified = last_modified([*written, stamp(own[0])])
        if self.transcript.is_held_open and (leaf := self.branch.leaf):
            modified = max(modified, min(leaf.at, time.time()))
        own += [self._folder.records_of(self.info.kernel, each.id) for each in self.records.ancestors]
        return Reading(
            self.info, self.assessment, list(self.problems), files + own, written, modified, self._expires_at
        )

    def _written_at(self) -> float:
        return last_modified(map(stamp, filter(os.path.isfile, self.transcript.files())))

    def _as_last_served(self) -> Assessment:
        """For a deleted transcript: the last stored sample, unless a request has been recorded since."""
        assessment, stored = self.assessment, self._stored
        is_last_word = stored and (stored.last_recorded == self._last_recorded() or assessment.sample is None)
        if stored and stored.sample and stored.path and is_last_word:
            self.is_from_store = (
                not assessment.sample or assessment.sample.request_id != stored.sample.request_id
            )
            assessment = Assessment(
                stored.identity, stored.sample, {}, leaf_ids=[stored.identity.leaf_id or ""]
            )
        return replace(assessment, events=assessment.events | {"transcriptGone": "gone"}, activity="idle")

    def _given_up_at(self) -> float | None:
        """From when a turn that the transcript leaves open counts as over, if the kernel has stopped."""
        if self.assessment.activity != "working":
            return None
        idle_since, newest = self.transcript.idle_since(), next(steps(self.branch), None)
        return idle_since + _WRITING_SECONDS if idle_since and newest and idle_since >= newest.at else None

    def _has_lost_transcript(self) -> bool:
        """A kernel may name its file before it writes it, but has written it by the first reply."""
        sample = self.assessment.sample
        was_there = (self._stored and self._stored.path) or (sample and sample.source == "provider")
        return bool(was_there and self.info.path and not self.transcript.holds_messages)

    def sample_to_store(self) -> StoredSample | None:
        """None if the stored sample says the same."""
        assessment, stored, search = self.assessment, self._stored, self.assessment.search
        if search is None or self._has_lost_transcript():
            return None
        latest = StoredSample(
            v=1,
            identity=assessment.identity,
            sample=assessment.sample,
            lineage=search.mark,
            path=self._path_read,
            cwd=self.info.cwd,
            parent_id=self.info.parent_id,
            last_recorded=self._last_recorded(),
        )
        is_news = latest.gist != stored.gist if stored else latest.sample is not None
        # A long walk is remembered too, so that the next query need not repeat it.
        is_far = search.walked >= HEAD_LENGTH and not (stored and stored.lineage == search.mark)
        return latest if is_news or is_far else None

    def _last_recorded(self) -> str | None:
        turn = self.records.turns.latest()
        return turn.record.request_id if turn else None

    def _stored_steps(self) -> Iterator[Step]:
        seen, branch_id = set(), self.assessment.identity.branch_id
        for stored in samples_in(self._samples_file, Problems()):
            sample = stored.sample if stored.identity.branch_id == branch_id else None
            if sample and sample.request_id and sample.request_id not in seen:
                seen.add(sample.request_id)
                at, usage = as_time(sample.sampled_at), TokenUsage(sample.used)
                yield Exchange(sample.request_id, sample.model, at, at, "complete", usage, sample.size)
