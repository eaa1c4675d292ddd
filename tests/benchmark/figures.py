"""Taking times, and putting them in a table."""

import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple

HEADING = "| What | Target | Figures | Result |\n| --- | --- | --- | --- |"
_MOST_MEGABYTES = 250


class Row(NamedTuple):
    what: str
    target: str
    figures: str
    is_met: bool
    has_failed: bool = False  # there is no figure, or the answer was wrong

    def __str__(self) -> str:
        result = "**failed**" if self.has_failed else "met" if self.is_met else "**missed**"
        return f"| {self.what} | {self.target} | {self.figures} | {result} |"


class Times:
    """Seconds, by default of the wall clock, under any key. Looking a key up gives their median."""

    def __init__(self) -> None:
        self.taken: dict[Hashable, list[float]] = defaultdict(list)

    @contextmanager
    def of(self, key: Hashable, clock: Callable[[], float] = time.perf_counter) -> Iterator[None]:
        start = clock()
        yield
        self.taken[key].append(clock() - start)

    def __getitem__(self, key: Hashable) -> float:
        return median(self.taken[key])

    def by_size(self, key: Hashable, sizes: Iterable[float]) -> str:
        return ", ".join(f"{size(megabytes)} {ms(self[key, megabytes])}" for megabytes in sizes)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.001 else 1 if seconds < 0.1 else 0}f} ms"


def size(megabytes: float) -> str:
    return f"{megabytes / 1000:g} GB" if megabytes >= 1000 else f"{megabytes:g} MB"


def within(limit: float, what: str, baseline: str, ours: float, theirs: float, figures: str = "") -> Row:
    figures = figures or f"{ms(ours)} against {ms(theirs)}"
    return Row(
        what, f"within {limit}x {baseline}", f"{figures}: {ours / theirs:.2f}x", ours <= limit * theirs
    )


def faster(factor: float, what: str, baseline: str, ours: float, theirs: float, figures: str = "") -> Row:
    figures = figures or f"{ms(ours)} against {ms(theirs)}"
    target = f"{factor}x faster than {baseline}"
    return Row(what, target, f"{figures}: {theirs / ours:.1f}x faster", ours * factor <= theirs)


def memory(what: str, megabytes: float) -> Row:
    return Row(what, f"{_MOST_MEGABYTES} MB", f"{megabytes:.0f} MB at the peak", megabytes <= _MOST_MEGABYTES)


def guarded(what: str, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows. If making them breaks, a row that says so ends them, and the benchmark goes on."""
    try:
        yield from rows
    except Exception as error:
        traceback.print_exc()
        cause = repr(error)[:120].replace("|", "/")
        yield Row(what, "a right answer", cause, is_met=False, has_failed=True)
