"""Listing folders that may vanish meanwhile, and comparing the paths that kernels record."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_MOST_WATCHED = 32
_WINDOWS_PATH = re.compile(r"[A-Za-z]:(?:[\\/].*)?|\\\\.+")
_LONG_SHARE, _LONG_PATH = "\\\\?\\UNC\\", "\\\\?\\"


def children(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def subfolders(folder: Path | str) -> list[Path]:
    return [Path(entry.path) for entry in children(folder) if entry.is_dir()]


def newest(parents: Iterable[Path]) -> list[Path]:
    """As many of their subfolders as are worth watching: those whose listings changed last."""
    dated = []
    for entry in (entry for parent in parents for entry in children(parent)):
        with suppress(OSError):
            dated += [(entry.stat().st_mtime, entry.path)] if entry.is_dir() else []
    return [Path(path) for _, path in sorted(dated)[-_MOST_WATCHED:]]


def files_in(folder: Path | str, suffixes: str | tuple[str, ...]) -> Iterator[tuple[str, float]]:
    """Each regular file's path and time of last change. Paths stay strings: there may be thousands."""
    for entry in children(folder):
        try:
            if entry.name.endswith(suffixes) and entry.is_file():
                yield entry.path, entry.stat().st_mtime
        except OSError:
            continue


def with_times(paths: Iterable[str]) -> Iterator[tuple[str, float]]:
    """Like `files_in`, for these paths."""
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            yield path, status.st_mtime


def comparable(path: str) -> str:
    """One spelling for a folder, whatever links, case or separators it was written with."""
    if is_windows_path(path):
        plain = _without_long_prefix(os.path.realpath(path) if os.name == "nt" else path)
        return plain.replace("\\", "/").rstrip("/").casefold()
    import unicodedata

    # macOS hands out decomposed names, and kernels may record either form.
    real = unicodedata.normalize("NFC", os.path.realpath(path.replace("\0", ""))).rstrip("/")
    # Its volumes ignore case unless they were formatted otherwise, and `realpath` keeps the case as given.
    return real.casefold() if sys.platform == "darwin" else real


def is_within(inner: str, outer: str) -> bool:
    """Whether one comparable path is the other, or lies below it."""
    return inner == outer or inner.startswith(outer + "/")


def spellings(folder: str) -> set[str]:
    """The forms of a folder's path from which a kernel may have made a name: as given, and without links."""
    if is_windows_path(folder):
        return {_without_long_prefix(folder).rstrip("\\/")}
    return {os.path.abspath(folder), os.path.realpath(folder)}


def is_windows_path(path: str) -> bool:
    return _WINDOWS_PATH.fullmatch(path) is not None


def _without_long_prefix(path: str) -> str:
    if path.upper().startswith(_LONG_SHARE):
        return "\\\\" + path[len(_LONG_SHARE) :]
    return path.removeprefix(_LONG_PATH)
