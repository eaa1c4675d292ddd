"""A thread's rows, newest first, through the files that it continues from."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_count, as_dict, as_name
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.kernels.codex.discovery import RolloutFinder
from ctx_sidecar.kernels.codex.rollout import Rollout, open_rows, read_rollout
from ctx_sidecar.kernels.codex.rows import Line, Point, kind_of, payload_of, unknown_type
from ctx_sidecar.kernels.unread import unread_lines
from ctx_sidecar.protocol.base import Problem

# A long chain must not use up the process's file descriptors.
_KEPT_OPEN = 8


class RolloutChain:
    """The live rollout and its bases. A revert or fork copies nothing: its header points into a base."""

    def __init__(self, live: Rollout, finder: RolloutFinder, problems: Problems) -> None:
        self._finder = finder
        self._problems = problems
        self._files: dict[int, JsonlFile] = {}
        self.rollouts = [live]
        while base := self._base_of(self.rollouts[-1]):
            self.rollouts.append(base)

    @property
    def live_file(self) -> JsonlFile:
        if 0 not in self._files:
            self._files[0] = open_rows(self.rollouts[0].path, self._problems)
        return self._files[0]

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def lines(self, before: Point | None = None) -> Iterator[Line]:
        for depth in range(before.depth if before else 0, len(self.rollouts)):
            with self._opened(depth) as file:
                if before and depth == before.depth:
                    end, whole = before.offset, True
                else:
                    end, whole = self._inherited_end(file, depth) if depth else (file.size, True)
                if not whole:
                    self._report_gap(
                        depth - 1, marked("{path} continues from a file that is shorter than it was")
                    )
                    yield self._gap(depth, end)
                yield from self._lines_of(file, depth, end)
        if self.rollouts[-1].base:
            yield self._gap(len(self.rollouts) - 1, 0)

    def unread_after(self, place: Point | None) -> Iterator[Problem]:
        """Only the live file is looked at: what it inherited was whole when Codex read it."""
        with self._opened(0) as file:
            yield from unread_lines(file, place.offset if place and not place.depth else 0, unknown_type)

    def search(self, row_type: str, before: Point, reach: int) -> JsonRow | None:
        """The nearest row or event of this type in the same file. It parses nothing else on the way."""
        with self._opened(before.depth) as file:
            for row in file.backward(before.offset, before.offset - reach, f'"{row_type}"'.encode()):
                if row_type in (row.data.get("type"), payload_of(row).get("type")):
                    return row
        return None

    def _lines_of(self, file: JsonlFile, depth: int, end: int) -> Iterator[Line]:
        prefix, later = self.rollouts[depth].id, None
        for row in file.backward(end):
            if later and later.offset != row.end and _lacks_rows_between(file, row, later):
                yield Line("damage", f"{prefix}@{row.end}", {}, row.data, Point(depth, row.end), later.offset)
            later, payload = row, as_dict(row.data.get("payload"))
            if kind := kind_of(row.data, payload):
                ordinal = _ordinal(row)
                line_id = f"{prefix}@{row.offset}" if ordinal is None else f"{prefix}:{ordinal}"
                yield Line(kind, line_id, payload, row.data, Point(depth, row.offset), row.end)

    def _inherited_end(self, file: JsonlFile, depth: int) -> tuple[int, bool]:
        """The offset up to which the next rollout uses this base, and whether all of that is there."""
        pointer = self.rollouts[depth - 1].base
        offset = as_count(pointer.get("end_byte_offset"))
        count = as_count(pointer.get("end_ordinal_exclusive"))
        last = next(file.backward(offset), None)
        if last and _ordinal(last) is None:
            return offset, offset <= file.size
        if last and _ordinal(last) == count - 1:
            return last.end, True
        # The bytes have shifted, as when line ends are converted. The rows' numbers have not.
        for row in file.backward():
            if (ordinal := _ordinal(row)) is not None and ordinal < count:
                return row.end, ordinal == count - 1
        return 0, True

    def _base_of(self, heir: Rollout) -> Rollout | None:
        if not heir.base:
            return None
        base_id = as_name(heir.base.get("thread_id"))
        if any(rollout.id == base_id for rollout in self.rollouts):
            self._report_gap(-1, marked("{path} continues from a file that in turn continues from it"))
            return None
        if len(self.rollouts) == limits.CHAINED_FILES:
            message = tr(
                "{path} continues from more than {most} files",
                path=self.rollouts[0].path,
                most=limits.CHAINED_FILES,
            )
            raise SidecarError("limitExceeded", message)
        with suppress(SidecarError):
            if base_id and (path := self._finder.rollout(base_id)) and (base := read_rollout(path)):
                return base
        self._report_gap(-1, marked("{path} continues from a file that is gone or cannot be read"))
        return None

    def _report_gap(self, heir_depth: int, message: str) -> None:
        self._problems.add("missingHistory", tr(message, path=self.rollouts[heir_depth].path))

    def _gap(self, depth: int, offset: int) -> Line:
        rollout = self.rollouts[depth]
        return Line("gap", f"{rollout.id}@{offset}.gap", {}, rollout.header, Point(depth, offset), offset)

    @contextmanager
    def _opened(self, depth: int) -> Iterator[JsonlFile]:
        if depth not in self._files and len(self._files) < _KEPT_OPEN:
            self._files[depth] = open_rows(self.rollouts[depth].path, self._problems)
        if depth in self._files:
            yield self._files[depth]
        else:
            with open_rows(self.rollouts[depth].path, self._problems) as file:
                yield file


def _ordinal(row: JsonRow) -> int | None:
    ordinal = row.data.get("ordinal")
    return ordinal if type(ordinal) is int else None


def _lacks_rows_between(file: JsonlFile, earlier: JsonRow, later: JsonRow) -> bool:
    ordinal = _ordinal(earlier)
    if ordinal is not None and _ordinal(later) == ordinal + 1:
        return False
    return bool(file.read(earlier.end, min(later.offset - earlier.end, 1024)).strip())
