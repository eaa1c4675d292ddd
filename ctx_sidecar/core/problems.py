"""Things that degraded an answer without preventing it."""

from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.core import limits


class Problem(Struct, frozen=True):
    kind: str
    message: str


class Problems:
    """Collects problems during one query: each once, and no more than a person would read."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def add(self, kind: str, message: str) -> None:
        if not self.full:
            self._found[Problem(kind, message)] = None

    @property
    def full(self) -> bool:
        return len(self._found) >= limits.PROBLEMS

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)
