"""Writes opencode sessions into a database, row by row, where the kernel would."""

import itertools
import json
import sqlite3
import time
from pathlib import Path

_SCHEMA = """
    PRAGMA journal_mode = wal;
    PRAGMA synchronous = off;
    CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text, title text, version text,
        revert text, permission text, tokens_input integer, time_created integer, time_updated integer);
    CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, time_updated integer,
        data text);
    CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, time_created integer,
        time_updated integer, data text);
    CREATE TABLE credential (value text);
    CREATE INDEX message_order ON message (session_id, time_created, id);
    CREATE INDEX part_order ON part (message_id, id);
    CREATE INDEX part_session ON part (session_id);
"""
_SCHEMA_V2 = """
    PRAGMA journal_mode = wal;
    PRAGMA synchronous = off;
    CREATE TABLE session_v2 (id text PRIMARY KEY, parent_id text, directory text, version text, revert text,
        cost real, time_created integer, time_updated integer);
    CREATE TABLE session_message (id text PRIMARY KEY, session_id text, type text, seq integer,
        time_created integer, data text);
    CREATE TABLE session_part (message_id text, session_id text, ordinal integer, type text, data text);
    CREATE TABLE kv (value text);
"""


class OpencodeDatabase:
    """While it is open, what it writes stays in the write-ahead log, as under a running opencode."""

    def __init__(self, home: Path, path: Path | None = None, *, v2=False):
        self.path = path or home / ".local" / "share" / "opencode" / "opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.connection = sqlite3.connect(self.path, isolation_level=None)
        self.connection.executescript(_SCHEMA_V2 if v2 else _SCHEMA)
        self._clock = itertools.count(int(time.time() * 1000) - 60_000, 2)

    def upgrade(self):
        self.connection.executescript(_SCHEMA_V2)

    def now(self) -> int:
        return next(self._clock)

    def run(self, statement, *values):
        return self.connection.execute(statement, values)

    def close(self):
        self.connection.close()


def tool_part(name, arguments, output="", **state):
    """A finished call, unless `state` says otherwise."""
    finished = {"status": "completed", "input": arguments, "output": output, "time": {}}
    return {"type": "tool", "tool": name, "state": finished | state}


class OpencodeSession:
    def __init__(self, database: OpencodeDatabase, cwd, session_id="ses_1", *, parent=None, permission=None):
        self.database, self.id, self.model = database, session_id, "gpt-4o"
        self.ref = {"path": str(database.path), "id": session_id}
        self._prompt = None
        at, rules = database.now(), permission and json.dumps(permission)
        row = (session_id, parent, str(cwd), "A title", "1.19.5", None, rules, 9_999_999, at, at)
        database.run("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def add(self, data, parts=(), ended=False):
        self._delete_undone()
        at = self.database.now()
        message_id = f"msg_{at}"
        data = data | {"time": {"created": at} | ({"completed": at + 1} if ended else {})}
        self.database.run(
            "INSERT INTO message VALUES (?, ?, ?, ?, ?)", message_id, self.id, at, at, json.dumps(data)
        )
        for number, part in enumerate(parts):
            part_id = f"prt_{at}_{number:03}"
            row = (part_id, message_id, self.id, at, at, json.dumps({"callID": f"call_{part_id}"} | part))
            self.database.run("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", *row)
        self.database.run("UPDATE session SET time_updated = ? WHERE id = ?", at, self.id)
        return message_id

    def say(self, text="hello", *parts):
        said = [{"type": "text", "text": text}] if text else []
        model = {"providerID": "openai", "modelID": self.model}
        self._prompt = self.add({"role": "user", "model": model}, [*said, *parts])
        return self._prompt

    def assistant(self, parts=(), *, used=0, cached=0, written=0, ended=True, **fields):
        cache = {"read": cached, "write": written}
        tokens = {
            "input": used - cached - written,
            "output": 40 if used else 0,
            "reasoning": 0,
            "cache": cache,
        }
        data = {"role": "assistant", "parentID": self._prompt, "modelID": self.model, "providerID": "openai"}
        return self.add(data | {"tokens": tokens, **fields}, parts, ended)

    def reply(self, used, text="ok", *parts, **fields):
        finish = "tool-calls" if any(part["type"] == "tool" for part in parts) else "stop"
        content = [{"type": "step-start"}, {"type": "text", "text": text}, *parts]
        return self.assistant(content, used=used, **{"finish": finish} | fields)

    def turn(self, used, text="hello"):
        """Returns the prompt's id, which is what an undo names."""
        prompt = self.say(text)
        self.reply(used)
        return prompt

    def compact(self, summary="What happened so far.", *, used=144_000, first_kept=None, **fields):
        self.say(None, {"type": "compaction", "tail_start_id": first_kept})
        return self.reply(used, summary, summary=True, **fields)

    def revert(self, message_id, part_id=None):
        revert = message_id and json.dumps({"messageID": message_id, "partID": part_id})
        self.database.run("UPDATE session SET revert = ? WHERE id = ?", revert, self.id)

    def prune(self, message_id):
        at = self.database.now()
        change = "time_updated = ?, data = json_set(data, '$.state.time.compacted', ?)"
        self.database.run(f"UPDATE part SET {change} WHERE message_id = ?", at, at, message_id)

    def _delete_undone(self):
        [revert] = self.database.run("SELECT revert FROM session WHERE id = ?", self.id).fetchone()
        if revert:
            first = json.loads(revert)["messageID"]
            self.database.run("DELETE FROM message WHERE session_id = ? AND id >= ?", self.id, first)
            self.database.run("DELETE FROM part WHERE session_id = ? AND message_id >= ?", self.id, first)
            self.revert(None)


def tool_content(name, arguments, output="", **state):
    """A finished call of opencode 2, unless `state` says otherwise."""
    finished = {"status": "completed", "input": arguments, "content": [{"type": "text", "text": output}]}
    return {"type": "tool", "id": f"call_{name}_{len(output)}", "name": name, "state": finished | state}


class OpencodeSessionV2:
    def __init__(self, database: OpencodeDatabase, cwd, session_id="ses_1", *, parent=None, cost=0):
        self.database, self.id, self.model = database, session_id, {"id": "gpt-4o", "providerID": "openai"}
        self.ref = {"path": str(database.path), "id": session_id}
        at = database.now()
        row = (session_id, parent, str(cwd), "2.2.5", None, cost, at, at)
        database.run("INSERT INTO session_v2 VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def add(self, kind, ended=True, **data):
        at = self.database.now()
        message_id = f"msg_{10**14 - at}"  # ids say nothing about the order
        data["time"] = {"created": at} | ({"completed": at + 1} if ended else {})
        row = (message_id, self.id, kind, at, at, json.dumps(data))
        self.database.run("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", *row)
        self.database.run("UPDATE session_v2 SET time_updated = ? WHERE id = ?", at, self.id)
        return message_id

    def reply(self, used, *parts):
        finish = "tool-calls" if any(part["type"] == "tool" for part in parts) else "stop"
        output, read, written = (40, 200, 100) if used else (0, 0, 0)
        cache = {"read": read, "write": written}
        tokens = {"input": used - read - written, "output": output, "reasoning": 0, "cache": cache}
        content = [*parts] or [{"type": "text", "text": "ok"}]
        return self.add("assistant", model=self.model, content=content, finish=finish, tokens=tokens)

    def turn(self, used, text="hello"):
        """Returns the prompt's id, which is what an undo names."""
        prompt = self.add("user", text=text)
        self.reply(used)
        self.add("idle", outcome="succeeded")
        return prompt

    def revert(self, message_id):
        revert = message_id and json.dumps({"messageID": message_id})
        self.database.run("UPDATE session_v2 SET revert = ? WHERE id = ?", revert, self.id)

    def delete_undone(self):
        """What the kernel does when a prompt follows an undo."""
        [revert] = self.database.run("SELECT revert FROM session_v2 WHERE id = ?", self.id).fetchone()
        if revert:
            undone = "session_id = ? AND seq >= (SELECT seq FROM session_message WHERE id = ?)"
            first = json.loads(revert)["messageID"]
            self.database.run(f"DELETE FROM session_message WHERE {undone}", self.id, first)
            self.revert(None)
