"""Passing over the turns that a rollback took back, without reading them at every query."""

from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.files.memory import WORTH_REMEMBERING, memory_of
from ctx_sidecar.kernels.codex.chain import RolloutChain
from ctx_sidecar.kernels.codex.filters import filtered
from ctx_sidecar.kernels.codex.rows import Line

_MOST_LINES_KEPT = 2000


def live_lines(chain: RolloutChain) -> Iterator[Line]:
    """The same as `filtered(chain.lines())`.

    What is remembered of a rollback is the lines from it back to the first usage that stands. At that line
    the filters hold nothing back, so they can start afresh before it.
    """
    memory, lines = memory_of(chain.live_file), filtered(chain.lines())
    passed: list[Line] = []  # from a rollback on
    while line := next(lines, None):
        is_rollback = line.kind == "rollback" and not line.start.depth
        if is_rollback and not passed and (known := memory.get(line.start)):
            yield from map(replace, known)  # a walk changes its lines
            lines = filtered(chain.lines(known[-1].start))
            continue
        if (passed or is_rollback) and len(passed) < _MOST_LINES_KEPT:
            passed.append(_as_kept(line))
        if passed and line.kind in ("count", "record"):
            is_whole = len(passed) < _MOST_LINES_KEPT and not line.start.depth
            if is_whole and passed[0].end - line.end >= WORTH_REMEMBERING:
                memory[passed[0].start] = passed
            passed = []
        yield line


def _as_kept(line: Line) -> Line:
    """A copy. Of a compaction that was undone only the time is used, and it holds a whole history."""
    if line.undone:
        return replace(line, payload={}, row={"timestamp": line.row.get("timestamp")})
    return replace(line)
