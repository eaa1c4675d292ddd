"""A thread, opened by any of its files."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.json_values import as_dict, as_name, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.base import Log, Transcript, from_leaf
from ctx_sidecar.kernels.codex.chain import RolloutChain
from ctx_sidecar.kernels.codex.discovery import RolloutFinder, parse_name
from ctx_sidecar.kernels.codex.entries import Extent, Translator, with_model_changes
from ctx_sidecar.kernels.codex.rollout import Rollout, read_rollout
from ctx_sidecar.kernels.codex.rows import INJECTED, Point, kind_of, payload_of, texts_of
from ctx_sidecar.protocol.base import Problem

_AFTER_EDITORS_CONTEXT = "## My request for Codex:"


class CodexTranscript(Transcript):
    """Opening reads one line, since discovery opens thousands.

    The thread's other files are looked for on first use, and from then on `info.path` is the live one.
    """

    is_held_open = True

    def __init__(self, opened: Rollout, problems: Problems) -> None:
        self.info = _describe(opened)
        self._opened = opened
        self._problems = problems

    def files(self) -> list[Path]:
        chain = [rollout.path for rollout in self._chain.rollouts]
        return list(dict.fromkeys([*chain, *self._candidates, *self._finder.searched]))

    def log(self) -> Log:
        earlier = [rollout.path for rollout in self._chain.rollouts[1:]]
        return Log(
            self._chain.live_file, Extent, lambda at: 0 if at.before.depth else at.before.offset, earlier
        )

    def typed_prompts(self) -> Iterator[str]:
        for row in self._chain.live_file.forward(end=limits.TITLE_REACH, containing=b'"user"'):
            if kind_of(row.data, payload := payload_of(row)) == "prompt":
                typed = (text for text in texts_of(payload) if not INJECTED.match(text))
                yield "\n".join(typed).rpartition(_AFTER_EDITORS_CONTEXT)[2]

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        entries = with_model_changes(Translator(self._chain).entries())
        if leaf_id is None:
            return entries
        # An id of another shape is not worth reading the whole thread for.
        ours = leaf_id.startswith(tuple(rollout.id for rollout in self._chain.rollouts))
        return from_leaf(entries, leaf_id) if ours else iter(())

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        return self._chain.unread_after(entry.handle.after if entry else None)

    def sent_with(self, entry: Entry) -> Prompt:
        return self._request_at(entry.handle.before)

    def next_after(self, leaf: Entry) -> Prompt:
        return self._request_at(leaf.handle.after)

    def continued(self, reply: Entry, sent: Prompt, entry: Entry, *, is_next: bool) -> Prompt | None:
        from ctx_sidecar.kernels.codex.request import continued

        return continued(self._chain, reply, sent, entry.handle.after if is_next else entry.handle.before)

    def close(self) -> None:
        if "_chain" in vars(self):
            self._chain.close()

    def _request_at(self, place: Point) -> Prompt:
        from ctx_sidecar.kernels.codex.request import rebuild

        return rebuild(self._chain, place)

    @cached_property
    def _finder(self) -> RolloutFinder:
        return RolloutFinder(self._opened.path.absolute())

    @cached_property
    def _candidates(self) -> list[Path]:
        name = parse_name(self._opened.path)
        return self._finder.of_thread(name) if name else []

    @cached_property
    def _chain(self) -> RolloutChain:
        # A revert's file is empty for a moment, and until then the revert has not happened.
        rollouts = (
            self._opened if path == self._opened.path else read_rollout(path) for path in self._candidates
        )
        live = _first_of(self.info.id, rollouts) or self._opened
        self.info = replace(self.info, path=str(live.path))
        return RolloutChain(live, self._finder, self._problems)


def open_thread(path: Path, problems: Problems) -> CodexTranscript | None:
    name = parse_name(path)
    if path.suffix == ".zst" and not path.name.endswith(".jsonl.zst"):
        return None
    rollout = read_rollout(path) if name is None or os.path.exists(path) else None
    if name and rollout is None:
        # It has been compressed or archived, or it is a revert that is still being written.
        others = RolloutFinder(path.absolute()).of_thread(name)
        rollout = _first_of(name.thread_id, map(read_rollout, others or [path]))
    return CodexTranscript(rollout, problems) if rollout else None


def _first_of(thread_id: str, rollouts: Iterator[Rollout | None]) -> Rollout | None:
    """The first rollout whose header names this thread. A file's name may be wrong."""
    return next((rollout for rollout in rollouts if rollout and rollout.thread_id == thread_id), None)


def _describe(rollout: Rollout) -> SessionInfo:
    header = rollout.header
    source = header.get("source")
    spawn = as_dict(as_dict(as_dict(source).get("subagent")).get("thread_spawn"))
    parent_id = as_name(header.get("parent_thread_id")) or as_name(spawn.get("parent_thread_id"))
    # Codex also starts threads for its own chores, such as reviews and memories, and names no parent.
    chore = parent_id is None and bool(as_dict(source).keys() & {"subagent", "internal"})
    return SessionInfo(
        kernel="codex",
        id=rollout.thread_id,
        path=str(rollout.path),
        cwd=as_name(header.get("cwd")),
        parent_id=parent_id,
        title=as_name(header.get("agent_nickname")),
        headless=source == "exec" or chore,
        started_at=as_time(header.get("timestamp")),
        version=as_name(header.get("cli_version")),
    )
