"""Keeping the text inside `--json` from acting on the terminal that shows it."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, BinaryIO

# JSON lets these stand unescaped. In UTF-8: DEL, C1 controls, line separators and direction marks.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


class _Escaping(io.BufferedIOBase):
    def __init__(self, output: BinaryIO) -> None:
        self._output = output

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._output.write(_UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data))
        self._output.flush()
        return len(data)


@contextmanager
def escaped_json() -> Iterator[None]:
    """Meanwhile, such characters reach stdout as JSON's escapes, which a parser reads as the same text."""
    with io.TextIOWrapper(_Escaping(sys.stdout.buffer), "utf-8") as stream, redirect_stdout(stream):  # type: ignore[type-var]
        yield
