"""Reading opencode's database while opencode writes to it. All SQL is here."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import (
    Json,
    as_amount,
    as_dict,
    as_dicts,
    as_name,
    as_text,
    as_time,
    decode_json,
    without_surrogates,
)
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.kernels.opencode.rows import MessageRow, SessionRow

# The same file holds the user's accounts and credentials.
_V1_TABLES = ("session", "message", "part")
_V2_TABLES = ("session_v2", "session_message")
_READABLE_TABLES = (*_V1_TABLES, *_V2_TABLES, "session_part")
_HARMLESS_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)
_LOCK_PATIENCE = 0.5  # seconds
# Pruning starts 40,000 tokens of tool output from the end, so it always touches a recent part.
_RECENT_PARTS = 2000


class Database:
    """One consistent view, from the first query until `close`. Any failure is a SidecarError."""

    def __init__(self, path: Path, problems: Problems) -> None:
        self.path, self._problems = path, problems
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
        return self._has(*_V1_TABLES) or self._has(*_V2_TABLES)

    def listing(self) -> dict[str, tuple[float, str]]:
        """Each session's time of last change and folder, by its id."""
        latest: dict[str, tuple[float, str]] = {}
        for table in self._session_tables:
            for session_id, folder, updated in self._rows(f"SELECT id, directory, time_updated FROM {table}"):
                if as_name(session_id):
                    found = as_time(updated), as_text(folder)
                    latest[session_id] = max(found, latest.get(session_id, found))
        return latest

    def session(self, session_id: str | None) -> SessionRow | None:
        """With no id, the latest session that is no subagent.

        An upgrade copies the sessions once, and either version may go on with its own copy.
        So the copy that changed last is taken.
        """
        if session_id is None:
            condition, values = "parent_id IS NULL ORDER BY time_updated DESC LIMIT 1", []
        else:
            condition, values = "id = ?", [without_surrogates(session_id)]
        copies = [row for table in self._session_tables for row in self._sessions(table, condition, *values)]
        return max(copies, key=lambda copy: (copy.updated_at, copy.is_v2), default=None)

    def with_descendants(self, session: SessionRow) -> list[SessionRow]:
        """A session of version 2, its subagents, theirs, and so on."""
        family = [session]
        for member in family:
            known = {each.info.id for each in family}
            children = self._sessions("session_v2", "parent_id = ?", member.info.id)
            family += (child for child in children if child.info.id not in known)
        return family

    def checksum(self, session: SessionRow) -> str:
        """Of this session's rows. The parts of 1.x are large, and go by their times."""
        queries = [f"SELECT CAST(data AS BLOB) FROM {'session_message' if session.is_v2 else 'message'}"]
        if not session.is_v2:
            queries.append(
                "SELECT CAST(count(*) || ' ' || total(time_updated % 1000000007) AS BLOB) FROM part"
            )
        elif self._has_part_rows:
            queries.append("SELECT CAST(data AS BLOB) FROM session_part")
        checksum = 0
        for query in queries:
            for (data,) in self._rows(f"{query} WHERE session_id = ?", session.info.id):
                checksum = zlib.crc32(data or b"", checksum)
        return f"{checksum} {zlib.crc32(ascii(session).encode())}"

    def messages_back(self, session: SessionRow, newest_id: str | None = None) -> Iterator[MessageRow]:
        """Newest first, from the message `newest_id` on. An unknown id yields nothing."""
        if session.is_v2:
            table, type_column, order = "session_message", "type", ["seq"]
        else:
            table, type_column, order = "message", "''", ["time_created", "id"]
        query = f"SELECT id, time_created, data, {type_column} FROM {table} WHERE session_id = ?"
        values = [session.info.id]
        if newest_id is not None:
            key = ", ".join(order)
            query += f" AND ({key}) <= (SELECT {key} FROM {table} WHERE session_id = ? AND id = ?)"
            values += [session.info.id, without_surrogates(newest_id)]
        query += f" ORDER BY {', '.join(f'{column} DESC' for column in order)}"
        for message_id, created, data, kind in self._rows(query, *values):
            fields, at = (
                self._object(data, tr("message {id}", id=message_id)),
                as_time(created),
            )
            # A fork's copies keep their times, and 1.x marks them in no other way.
            yield MessageRow(
                as_text(message_id), at, fields, as_text(kind), is_copied=at < session.info.started_at
            )

    def content(self, session: SessionRow, message: MessageRow) -> list[Json]:
        """The parts of a reply in version 2. Rows of their own, if there are any, replace those within it."""
        query = "SELECT type, data FROM session_part WHERE session_id = ? AND message_id = ? ORDER BY ordinal"
        rows = self._rows(query, session.info.id, message.id) if self._has_part_rows else ()
        parts = [
            {"type": kind} | self._object(data, tr("a part of {id}", id=message.id)) for kind, data in rows
        ]
        return parts or as_dicts(message.data.get("content"))

    def parts(self, message_id: str) -> Iterator[tuple[str, Json]]:
        """The parts of a message in 1.x, each with its id."""
        return self._parts("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", message_id)

    def parts_marked_pruned(self, session_id: str, since: float) -> Iterator[tuple[str, Json]]:
        """The recent parts that have changed since then, and may have been pruned."""
        query = """
            SELECT id, data FROM part
            WHERE rowid IN (SELECT rowid FROM part WHERE session_id = ? ORDER BY rowid DESC LIMIT ?)
            AND time_updated >= ? AND instr(data, '"compacted"')
        """
        return self._parts(query, session_id, _RECENT_PARTS, since * 1000)

    @cached_property
    def _session_tables(self) -> list[str]:
        """With neither, reading that of 1.x fails and names the cause."""
        return [table for table in ("session", "session_v2") if self._has(table)] or ["session"]

    @cached_property
    def _has_part_rows(self) -> bool:
        return self._has("session_part")

    def _has(self, *tables: str) -> bool:
        """Whether all these tables exist. They are queried, since the authorizer forbids listing them."""
        with self._explaining():
            try:
                self._connection.execute(f"SELECT 1 FROM {', '.join(tables)} LIMIT 0")
            except sqlite3.OperationalError as error:
                if str(error).startswith("no such table"):
                    return False
                raise
        return True

    def _sessions(self, table: str, condition: str, *values: object) -> Iterator[SessionRow]:
        # The columns come and go between versions.
        for row in map(dict, self._rows(f"SELECT * FROM {table} WHERE {condition}", *values)):
            info = SessionInfo(
                kernel="opencode",
                id=as_text(row.get("id")),
                path=str(self.path),
                cwd=as_name(row.get("directory")),
                parent_id=as_name(row.get("parent_id")),
                title=as_name(row.get("title")),
                headless=any(map(_forbids_questions, as_dicts(_decoded(row.get("permission"))))),
                started_at=as_time(row.get("time_created")),
                version=as_name(row.get("version")),
            )
            revert = self._object(row.get("revert") or "{}", tr("the revert of {id}", id=row.get("id")))
            cost = as_amount(row.get("cost")) or 0.0
            yield SessionRow(
                info, as_time(row.get("time_updated")), revert, cost, is_v2=table == "session_v2"
            )

    def _parts(self, query: str, *values: object) -> Iterator[tuple[str, Json]]:
        for part_id, data in self._rows(query, *values):
            yield as_text(part_id), self._object(data, tr("part {id}", id=part_id))

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explaining():
            # Not `yield from`, which would close the cursor when a reader stops early, perhaps after `close`.
            for row in self._connection.execute(query, values):  # noqa: UP028
                yield row

    def _object(self, text: object, name: str) -> Json:
        value = _decoded(text)
        if not isinstance(value, dict):
            self._problems.add(
                "damagedRow", tr("Skipped {name} in {path}: not a JSON object", name=name, path=self.path)
            )
        return as_dict(value)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            message = f"{self.path} cannot be read as opencode's database: {error}"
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


def _forbids_questions(rule: Json) -> bool:
    """`opencode run` of 1.x marks its sessions so, since nobody is there to answer."""
    return (rule.get("permission"), rule.get("action")) == ("question", "deny")
