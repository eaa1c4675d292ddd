"""Text for transcripts: code and prose from Python's own library, and made-up test logs."""

import random
import sysconfig
from base64 import b64encode
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

from tests.providers.pictures import png

_LONGEST_OUTPUT = 600  # lines


@cache
def _listings() -> list[tuple[str, list[str]]]:
    """Each file's lines, numbered as an agent's read tool does it."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = {path.name: path.read_text("utf-8", "replace").splitlines() for path in files}
    return [
        (name, [f"{number}\t{line}" for number, line in enumerate(text, 1)])
        for name, text in lines.items()
        if len(text) > _LONGEST_OUTPUT
    ]


@cache
def _words() -> list[str]:
    return " ".join(topics.values()).split()


@cache
def _log() -> list[str]:
    rng, names = random.Random(0), [word for word in _words() if word.isalpha()]
    return [
        f"tests/test_{rng.choice(names)}.py::test_{'_'.join(rng.sample(names, 3))} ok {rng.random():.3f}s"
        for _ in range(20_000)
    ]


class Screenshot(NamedTuple):
    data: bytes

    @property
    def encoded(self) -> str:
        return b64encode(self.data).decode()

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{self.encoded}"


class Material:
    """Every text bears a number of its own, so that none is ever found in the count cache."""

    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)

    def prose(self, words: int) -> str:
        return f"({self._tag()}) {' '.join(self._run_of(_words(), words))}"

    def tool_use(self) -> tuple[str, str]:
        """A command and its output. Most outputs are short and a few are long: 50 lines on average."""
        lines = min(1 + int(self._rng.lognormvariate(3.3, 1.2)), _LONGEST_OUTPUT)
        if self._rng.random() < 0.2:
            command, output = "pytest -v", self._run_of(_log(), lines)
        else:
            name, listing = self._rng.choice(_listings())
            command, output = f"cat -n src/{name}", self._run_of(listing, lines)
        return f"{command} # {self._tag()}", "\n".join([f"process {self._tag()}", *output])

    def screenshot(self, megabytes: float) -> Screenshot:
        """A PNG's header, and noise."""
        return Screenshot(png(1280, 800) + self._rng.randbytes(round(megabytes * 1e6)))

    def _run_of(self, items: list[str], length: int) -> list[str]:
        start = self._rng.randrange(len(items) - length)
        return items[start : start + length]

    def _tag(self) -> str:
        return f"{self._rng.getrandbits(40):x}"
