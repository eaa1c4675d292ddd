"""What the input of the status line, or of the Stop hook, says that the transcript does not."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol

from ctx_sidecar.core.branch.entries import Entry, TokenUsage
from ctx_sidecar.core.branch.live_branch import HEAD_LENGTH
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_time, iso_time
from ctx_sidecar.core.model_names import is_claude, same_model
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.claude_code.compaction import Overrides, Share, read_overrides, window_in_force
from ctx_sidecar.kernels.claude_code.defaults import LONG_MARK, LONG_WINDOW, compaction_window
from ctx_sidecar.kernels.claude_code.identity import NAME
from ctx_sidecar.kernels.claude_code.rows import as_dollars
from ctx_sidecar.kernels.claude_code.thread import START
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.providers.usage import read_usage

_TICK = 0.001
# Rows reach the file a moment after the hook has run.
_UNWRITTEN_SECONDS = 5.0
_COST_INTERVAL_SECONDS = 60.0


class OwnWalk(Protocol):
    def __call__(self, leaf_id: str | None = None) -> Iterator[Entry]: ...


class Frame(NamedTuple):
    """One input. Its totals are left out, because older versions sum them over the session."""

    session_id: str
    transcript: str | None
    cwd: str | None
    prompt_id: str | None
    model: str | None
    size: int | None
    usage: TokenUsage | None  # of the last reply that the kernel has in its context
    has_no_reply: bool  # unlike usage of all zeros, which says nothing
    percent: int  # 0 if it gives none
    version: str | None
    overrides: Overrides
    has_status_line: bool
    cost: float | None  # of the whole session


class TranscriptFacts(NamedTuple):
    """What the transcript says."""

    walk: OwnWalk  # its own branch
    has_exited: bool  # the process that wrote its last row has ended
    version: str | None = None


NO_FACTS = TranscriptFacts(lambda leaf_id=None: iter(()), False)


def read_frame(data: Json, environment: Environment) -> Frame | None:
    """None if it names no session, or is a subagent's."""
    session_id, window = as_name(data.get("session_id")), as_dict(data.get("context_window"))
    if session_id is None or data.get("agent_id"):
        return None
    model = as_name(as_dict(data.get("model")).get("id")) or as_name(data.get("model")) or ""
    name = model.partition("[")[0]  # `[1m]` picks a window, and is no part of the model's name
    project = as_name(as_dict(data.get("workspace")).get("project_dir")) or as_name(data.get("cwd"))
    size = as_count(window.get("context_window_size"))
    return Frame(
        session_id=session_id,
        transcript=as_name(data.get("transcript_path")),
        cwd=project,
        prompt_id=as_name(data.get("prompt_id")),
        model=name or None,
        size=size or (LONG_WINDOW if model.endswith(LONG_MARK) else None),
        usage=read_usage(window.get("current_usage"), "anthropic-messages"),
        has_no_reply=window.get("current_usage", {}) is None,
        percent=as_count(window.get("used_percentage")),
        version=as_name(data.get("version")),
        overrides=read_overrides(
            environment, environment.variables.get("CLAUDE_PROJECT_DIR") or project, name
        ),
        has_status_line=environment.variables.get("CLAUDE_CODE_ENTRYPOINT") == "cli",
        cost=as_dollars(as_dict(data.get("cost")).get("total_cost_usd")),
    )


def states_for(
    frame: Frame, facts: TranscriptFacts, records: RecordIndex, now: float, is_hook: bool
) -> list[StateRecord]:
    """The records for what this frame adds to those that are stored. Mostly there are none."""
    walk, states = facts.walk, []
    live_model = _live_model(walk, records)
    model = frame.model or live_model
    news = dict(_news(frame._replace(model=model), facts, records, now, is_hook))
    if news or not same_model(model, live_model):
        states.append(_state(frame, now, model=model, cwd=frame.cwd, transcript=frame.transcript, **news))
    if not is_hook and (moved := _moved_leaf(frame, walk, records)):
        states.append(moved)
    if _is_cost_due(frame, walk, records, now):
        states.append(_state(frame, now, kernel_cost=frame.cost))
    return states


def _news(
    frame: Frame, facts: TranscriptFacts, records: RecordIndex, now: float, is_hook: bool
) -> Iterator[tuple[str, Any]]:
    newest = next(facts.walk(), None)
    is_resumed = facts.has_exited and frame.prompt_id is None and not is_hook
    window = records.window_state(frame.model)
    is_new_window = frame.model and frame.size and (window is None or window.size != frame.size)
    if is_new_window:
        yield "size", frame.size
    is_first_word = frame.model and newest and not frame.size and not records.latest_stating("model")
    if (is_new_window or is_first_word) and (
        is_hook or (not is_resumed and _describes_sample(frame, facts.walk, records))
    ):
        yield "since", iso_time(_turn_start(frame, facts.walk, now, is_hook))
    # The hook's input has no percentage, so it must not undo what the status line has learnt from one.
    if not (is_hook and frame.has_status_line and records.compaction_state(frame.model)):
        yield from _compaction_news(frame, facts, records)
    if is_resumed and newest and not records.stating("opened").after(newest.at):
        yield "opened", True
    # With session persistence off, the frame's figure is the only one that there is.
    stated = records.latest_stating("kernel_used")
    if newest is None and frame.usage and frame.usage.input != (stated and stated.kernel_used):
        yield "kernel_used", frame.usage.input


def _is_cost_due(frame: Frame, walk: OwnWalk, records: RecordIndex, now: float) -> bool:
    """A new total is recorded as a turn ends, and otherwise once in a while: it grows with every request."""
    stated = records.stating("kernel_cost").latest()
    if not frame.cost or (stated and stated[1].kernel_cost == frame.cost):
        return False
    if stated is None or now - stated[0] >= _COST_INTERVAL_SECONDS:
        return True
    last = next((entry for entry in islice(walk(), HEAD_LENGTH) if entry.reply), None)
    return bool(last and last.reply and last.reply.outcome != "toolUse" and last.at > stated[0])


def _live_model(walk: OwnWalk, records: RecordIndex) -> str | None:
    named = next((entry for entry in walk() if entry.model), None)
    stated = records.stating("model").latest()
    if stated and (named is None or stated[0] >= named.at):
        return stated[1].model
    return (named.reply and named.reply.requested_model) or named.model if named else None


def _state(frame: Frame, at: float, **fields: Any) -> StateRecord:
    return StateRecord(v=1, kernel=NAME, session_id=frame.session_id, at=iso_time(at), **fields)


def _describes_sample(frame: Frame, walk: OwnWalk, records: RecordIndex) -> bool:
    """Whether the frame's model and window are those of the latest sample, and were not chosen since."""
    for entry in walk():
        if entry.kind == "modelChange":
            break
        if entry.reply and entry.reply.usage:
            is_recorded = records.window_state(frame.model, entry.at)
            return not is_recorded and _may_have_asked(frame.model, entry, records)
    return False


def _may_have_asked(model: str | None, sample: Entry, records: RecordIndex) -> bool:
    """Whether this reply can be the answer to a request for this model."""
    if requested := sample.reply and sample.reply.requested_model:
        return same_model(requested, model)
    if same_model(sample.model, model):
        return True
    # With nothing else to go by, two of Claude's own names are two models. Any other may be a gateway's.
    return not records.latest_stating("model") and not (is_claude(model) and is_claude(sample.model))


def _turn_start(frame: Frame, walk: OwnWalk, now: float, is_hook: bool) -> float:
    newest, start = next(walk(), None), None
    for entry in walk():
        prompt_id = entry.handle.prompt_id
        if prompt_id and prompt_id == frame.prompt_id:
            start = entry.at
        if entry.kind == "prompt":
            # A hook can run before any row of its turn is in the file.
            is_earlier_turn = is_hook and frame.prompt_id and prompt_id
            return start or (newest.at + _TICK if newest and is_earlier_turn else entry.at)
    return start or now - _UNWRITTEN_SECONDS


def _compaction_news(frame: Frame, facts: TranscriptFacts, records: RecordIndex) -> Iterator[tuple[str, Any]]:
    if frame.size is None:
        return
    state = records.compaction_state(frame.model)
    recorded = (state.compact_at, state.compact_buffer) if state else (None, None)
    default = compaction_window(frame.model or "", frame.size, frame.version or facts.version)
    share = Share(frame.usage.input, frame.percent) if frame.usage and 0 < frame.percent < 100 else None
    is_fresh = not facts.has_exited and _has_own_reply(frame, facts.walk, as_time(state and state.at))
    window = window_in_force(frame.size, frame.overrides, default, recorded[0], share, is_fresh)
    if window is not None and (window, buffer := frame.overrides.buffer(window)) != recorded:
        yield from (("compact_at", window), ("compact_buffer", buffer))


def _has_own_reply(frame: Frame, walk: OwnWalk, since: float) -> bool:
    """Whether the frame's usage is of a reply to the frame's own prompt, and later than that time."""
    has_reply = False
    for entry in islice(walk(), HEAD_LENGTH):
        if entry.reply and entry.reply.usage and entry.at > since:
            has_reply = has_reply or _same_prompt(entry.reply.usage, frame.usage)
        if has_reply and entry.handle.prompt_id:
            return bool(entry.handle.prompt_id == frame.prompt_id)
    return False


def _moved_leaf(frame: Frame, walk: OwnWalk, records: RecordIndex) -> StateRecord | None:
    """The record of a `/rewind`, which writes no row: the frame shows an earlier reply's usage."""
    own = next((entry for entry in walk() if entry.kind != "request"), None)
    if own is None or not (frame.usage or frame.has_no_reply):
        return None
    written_at = max(own.at, own.fork.left_at if own.fork else 0.0)
    stated = records.stating("leaf_id").latest()
    in_force = stated if stated and stated[0] > written_at else None
    if in_force and _is_at(frame, walk(in_force[1].leaf_id)):
        return None  # which spares walking the abandoned branch at every refresh
    leaf_id = _leaf_for(frame, walk(), own.id)
    if leaf_id in (None, in_force[1].leaf_id if in_force else own.id):
        return None
    # It is dated just after the file's last row, so that any row still on its way overrules it.
    return _state(frame, (in_force[0] if in_force else written_at) + 2 * _TICK, leaf_id=leaf_id)


def _is_at(frame: Frame, branch: Iterator[Entry]) -> bool:
    """Whether the frame's usage is the latest on this branch."""
    for entry in islice(branch, HEAD_LENGTH):
        if entry.id == START:
            return frame.has_no_reply
        if entry.reply and entry.reply.usage:
            return _same_prompt(entry.reply.usage, frame.usage)
    return False


def _leaf_for(frame: Frame, entries: Iterator[Entry], own_leaf_id: str) -> str | None:
    """The leaf at which the frame's usage is the latest. None if the frame is only ahead or behind.

    A rewind lands just before a prompt, and gives the frame a prompt id that no row has.
    """
    landing: str | None = own_leaf_id
    prompt: Entry | None = None  # the earliest so far
    precedes_prompt = has_passed_reply = False
    for entry in entries:
        if entry.kind == "compaction":
            return None
        if precedes_prompt and has_passed_reply:
            landing = entry.id
        if precedes_prompt := entry.kind == "prompt":
            prompt = entry
            if has_passed_reply and frame.prompt_id and entry.handle.prompt_id == frame.prompt_id:
                return None
        if entry.reply and entry.reply.usage:
            if _same_prompt(entry.reply.usage, frame.usage):
                return landing
            if not has_passed_reply and entry.reply.outcome == "toolUse" and not frame.prompt_id:
                return None  # the turn goes on, and there is no id to show that the frame merely lags
            landing, has_passed_reply = None, True
    is_emptied = frame.has_no_reply and has_passed_reply
    return START if is_emptied and frame.prompt_id and prompt and prompt.handle.prompt_id else None


def _same_prompt(one: TokenUsage, other: TokenUsage | None) -> bool:
    return other is not None and (one.input, one.cache_written) == (other.input, other.cache_written)
