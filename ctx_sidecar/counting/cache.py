"""Counts that outlast the process. The cache holds digests and numbers, never text.

It is only ever a short cut: whatever goes wrong with it, the text is counted again.
"""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path

from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.writing import make_private_folder

# About 12 MB on disk, and some hundred full contexts.
MOST_COUNTS = 200_000
_MOST_IN_MEMORY = 50_000
_QUERY_SIZE = 500
_LOCK_WAIT_SECONDS = 0.2
_SCHEMA = "CREATE TABLE IF NOT EXISTS counts (digest BLOB NOT NULL UNIQUE, tokens INTEGER NOT NULL)"


class CountCache:
    def __init__(self, folder: Path, most_counts: int = MOST_COUNTS) -> None:
        self._path = folder / "counts-1.sqlite"
        self._most_counts = most_counts
        self._memory: Lru[bytes, int] = Lru(_MOST_IN_MEMORY)

    def get(self, digests: Collection[bytes]) -> dict[bytes, int]:
        """The counts that are known for these digests."""
        found = {digest: tokens for digest in digests if (tokens := self._memory.get(digest)) is not None}
        wanted = [digest for digest in digests if digest not in found]

        def read(database: sqlite3.Connection) -> None:
            for start in range(0, len(wanted), _QUERY_SIZE):
                batch = wanted[start : start + _QUERY_SIZE]
                query = f"SELECT digest, tokens FROM counts WHERE digest IN ({','.join('?' * len(batch))})"
                found.update(row for row in database.execute(query, batch) if isinstance(row[1], int))

        if wanted:
            self._with_database(read)
            self._remember(found)
        return found

    def put(self, counts: dict[bytes, int]) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.executemany("INSERT OR REPLACE INTO counts VALUES (?, ?)", counts.items())
            oldest = "DELETE FROM counts WHERE rowid <= (SELECT max(rowid) FROM counts) - ?"
            database.execute(oldest, [self._most_counts])

        if counts:
            self._remember(counts)
            self._with_database(write)

    def _remember(self, counts: dict[bytes, int]) -> None:
        for digest, tokens in counts.items():
            self._memory[digest] = tokens

    def _with_database(self, work: Callable[[sqlite3.Connection], None]) -> None:
        """Connect afresh each time, since another process may have deleted or rebuilt the file."""
        try:
            make_private_folder(self._path.parent)
            with closing(sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(_SCHEMA)
                work(database)
        except sqlite3.Error as error:
            if _is_damage(error):
                with suppress(OSError):
                    self._path.unlink()
        except OSError:
            pass


def _is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is corrupt. False for a lock, a full disk or a read-only folder."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
