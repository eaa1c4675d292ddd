"""Taking out of a thread's lines what does not count: repeated usage, and turns that were rolled back."""

from collections.abc import Iterable, Iterator

from ctx_sidecar.core.json_values import Json, as_count, as_dict
from ctx_sidecar.kernels.codex.rows import Line

# No response takes this many lines. It only keeps memory flat in a file that has next to no counts.
_LONGEST_WAIT = 2000


def filtered(newest_first: Iterable[Line]) -> Iterator[Line]:
    # In this order, because a count can repeat one from a turn that was rolled back.
    return _without_undone_turns(_without_old_counts(newest_first))


def usage_in(line: Line) -> Json:
    return as_dict(
        line.payload.get("usage") if line.kind == "record" else _info(line).get("last_token_usage")
    )


def window_in(line: Line) -> int | None:
    holder = _info(line) if line.kind == "count" else line.payload
    return line.window or as_count(holder.get("model_context_window")) or None


def _without_old_counts(lines: Iterable[Line]) -> Iterator[Line]:
    """Drops each count that only repeats the usage record or the count before it."""
    count: Line | None = None
    held: list[Line] = []
    for line in lines:
        if line.kind == "count" and not _info(line):
            continue
        if count and (line.kind in ("count", "record") or len(held) == _LONGEST_WAIT):
            if line.kind == "record" and _input_tokens(line) == _input_tokens(count):
                line.window = window_in(count)
            elif line.kind != "count" or _running_total(line) != _running_total(count):
                yield count
            yield from held
            count, held = None, []
        if line.kind == "count":
            # Without input it is Codex's own guess, made after a compaction, a rollback or an overflow.
            count = line if _input_tokens(line) else None
        elif count:
            held.append(line)
        else:
            yield line
    if count:
        yield count
        yield from held


def _without_undone_turns(lines: Iterable[Line]) -> Iterator[Line]:
    """Older versions append a rollback, which takes back so many prompts and all that followed them."""
    undone = 0
    preamble: list[Line] | None = None  # what led up to the oldest prompt that was taken back
    for line in lines:
        if line.kind == "rollback":
            undone += as_count(line.payload.get("num_turns"))
            preamble = None
            yield line
        elif line.kind == "settings":
            yield line
        elif line.kind == "header":
            # What came before the thread's first prompt stays.
            if not line.payload.get("history_base"):
                yield from preamble or ()
                preamble = None
            yield line
        elif preamble is not None and line.kind in ("context", "turnContext", "turnStart"):
            if line.kind == "context":
                preamble.append(line)
        elif undone:
            preamble = None
            if line.kind == "prompt":
                undone, preamble = undone - 1, []
            elif line.kind in ("compacted", "gap"):
                # Codex does not bring back what a compaction removed, so no earlier sample holds again.
                line.undone = True
                yield line
        else:
            preamble = None
            yield line


def _info(count: Line) -> Json:
    return as_dict(count.payload.get("info"))


def _input_tokens(line: Line) -> int:
    return as_count(usage_in(line).get("input_tokens"))


def _running_total(count: Line) -> Json:
    return as_dict(_info(count).get("total_token_usage")) or usage_in(count)
