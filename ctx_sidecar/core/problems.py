"""Things that degraded an answer without preventing it."""

from collections.abc import Iterator
from itertools import chain

from ctx_sidecar.core import limits
from ctx_sidecar.protocol.base import Problem


class Problems:
    """Collects problems during one query: each once, and no more than a person would read."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self._included: list[Problems] = []

    def include(self, other: "Problems") -> None:
        """Take in what another collection holds now, and what it gains later."""
        self._included.append(other)

    def add(self, kind: str, message: str) -> None:
        if not self.full:
            self._found[Problem(kind, message)] = None

    @property
    def full(self) -> bool:
        return len(self._found) >= limits.PROBLEMS

    def __iter__(self) -> Iterator[Problem]:
        return iter(dict.fromkeys(chain(self._found, *self._included)))
