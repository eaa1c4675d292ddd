"""Reading opencode's database while opencode writes to it. All SQL is here."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import Json, as_dict, as_name, as_text, as_time, decode_json, without_surrogates
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import open_regular
from ctx_sidecar.files.stamps import stamp

# The same file holds the user's accounts and credentials.
_READABLE_TABLES = ("session", "message", "part")
_HARMLESS_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)
_LOCK_PATIENCE = 0.5  # seconds
# Pruning starts 40,000 tokens of tool output from the end, so it always touches a recent part.
_RECENT_PARTS = 2000
_SESSIONS = "SELECT * FROM session"  # its columns come and go between versions
_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ?"
_NEWEST_FIRST = "ORDER BY time_created DESC, id DESC"


class SessionRow(NamedTuple):
    id: str
    parent_id: str | None
    folder: str | None
    title: str | None
    version: str | None
    created_at: float
    revert: Json  # names the first message, or part, that an undo has hidden
    permissions: object


class Message(NamedTuple):
    id: str
    created_at: float
    data: Json


class Part(NamedTuple):
    id: str
    data: Json


class Database:
    """One consistent view, from the first query until `close`. Any failure is a SidecarError."""

    def __init__(self, path: Path, problems: Problems) -> None:
        self._path, self._problems = path, problems
        self.log = Path(f"{os.path.realpath(path)}-wal")
        if not os.path.isfile(path):
            open_regular(path).close()  # names the cause
        # To read through an absent log, SQLite would create one in opencode's folder. With nothing in the
        # log, the main file holds everything, and opencode's next writes do not go there.
        mode = "mode=ro" if _has_content(self.log) or _has_content(Path(f"{path}-journal")) else "immutable=1"
        with self._explaining():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?{mode}", timeout=_LOCK_PATIENCE, isolation_level=None, uri=True
            )
            self._connection.text_factory = lambda text: text.decode(errors="replace")
            self._connection.row_factory = sqlite3.Row
            self._connection.set_authorizer(_authorize)
            self._connection.execute("BEGIN")

    def close(self) -> None:
        self._connection.close()

    def has_opencodes_tables(self) -> bool:
        """It is tried, because the list of tables is not among those that may be read."""
        with self._explaining():
            try:
                self._connection.execute(f"SELECT 1 FROM {', '.join(_READABLE_TABLES)} LIMIT 0")
            except sqlite3.OperationalError as error:
                if str(error).startswith("no such table"):
                    return False
                raise
        return True

    def listing(self) -> Iterator[tuple[str, str, float]]:
        """Each session's id, folder and time of last change."""
        for session_id, folder, updated in self._rows("SELECT id, directory, time_updated FROM session"):
            if as_name(session_id):
                yield session_id, as_text(folder), as_time(updated)

    def session(self, session_id: str | None) -> SessionRow | None:
        """With no id, the latest session that is no subagent."""
        if session_id is None:
            rows = self._rows(f"{_SESSIONS} WHERE parent_id IS NULL ORDER BY time_updated DESC LIMIT 1")
        else:
            rows = self._rows(f"{_SESSIONS} WHERE id = ?", without_surrogates(session_id))
        row = dict(next(rows, {}))
        if not row:
            return None
        return SessionRow(
            as_text(row.get("id")),
            as_name(row.get("parent_id")),
            as_name(row.get("directory")),
            as_name(row.get("title")),
            as_name(row.get("version")),
            as_time(row.get("time_created")),
            self._object(row["revert"], f"the revert of {row.get('id')}") if row.get("revert") else {},
            _decoded(row.get("permission")),
        )

    def messages_back(self, session_id: str, newest_id: str | None = None) -> Iterator[Message]:
        """Newest first, from the message `newest_id` on. An unknown id yields nothing."""
        if newest_id is None:
            rows = self._rows(f"{_MESSAGES} {_NEWEST_FIRST}", session_id)
        else:
            bound = (
                "(time_created, id) <= (SELECT time_created, id FROM message WHERE session_id = ? AND id = ?)"
            )
            query = f"{_MESSAGES} AND {bound} {_NEWEST_FIRST}"
            rows = self._rows(query, session_id, session_id, without_surrogates(newest_id))
        for message_id, created, data in rows:
            yield Message(as_text(message_id), as_time(created), self._object(data, f"message {message_id}"))

    def parts(self, message_id: str) -> list[Part]:
        return list(self._parts("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", message_id))

    def parts_marked_pruned(self, session_id: str, since: float) -> Iterator[Part]:
        """The recent parts that have changed since then, and may have been pruned."""
        query = """
            SELECT id, data FROM part
            WHERE rowid IN (SELECT rowid FROM part WHERE session_id = ? ORDER BY rowid DESC LIMIT ?)
            AND time_updated >= ? AND instr(data, '"compacted"')
        """
        return self._parts(query, session_id, _RECENT_PARTS, since * 1000)

    def _parts(self, query: str, *values: object) -> Iterator[Part]:
        for part_id, data in self._rows(query, *values):
            yield Part(as_text(part_id), self._object(data, f"part {part_id}"))

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explaining():
            # Not `yield from`, which would close the cursor when a reader stops early, perhaps after `close`.
            for row in self._connection.execute(query, values):  # noqa: UP028
                yield row

    def _object(self, text: object, name: str) -> Json:
        value = _decoded(text)
        if not isinstance(value, dict):
            self._problems.add("damagedRow", f"Skipped {name} in {self._path}: not a JSON object")
        return as_dict(value)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            message = f"{self._path} cannot be read as opencode's database: {error}"
            raise SidecarError("unreadableSession", message) from None


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    allowed = table in _READABLE_TABLES if action == sqlite3.SQLITE_READ else action in _HARMLESS_ACTIONS
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _has_content(path: Path) -> bool:
    found = stamp(path)
    return found is not None and found.size > 0


def _decoded(text: object) -> object:
    try:
        return decode_json(text if isinstance(text, bytes) else as_text(text).encode())
    except ValueError:
        return None
