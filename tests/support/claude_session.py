"""Writes Claude Code sessions, row by row, where the kernel would. All wording in them is ours."""

import hashlib
import json
import re
import uuid
from pathlib import Path

from tests.support.clock import CLOCK

MODEL = "claude-sonnet-4-5"
SYSTEM = "You are a careful assistant who works in a harbour office."


def definition(name, description="Does one thing well.", **fields):
    return {"name": name, "description": description, "input_schema": {"type": "object"}, **fields}


def usage(used, cached=0):
    return {
        "input_tokens": used - cached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": cached,
        "output_tokens": 5 if used else 0,
    }


def text_part(text):
    return {"type": "text", "text": text}


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


def folder_name(cwd):
    """One dash for each UTF-16 unit that is no ASCII letter or digit."""
    name = re.sub("[^A-Za-z0-9]", lambda found: "-" * (1 + (ord(found[0]) > 0xFFFF)), str(cwd))
    return name if len(name) <= 200 else f"{name[:200]}-{_digest(str(cwd))[:6]}"


class ClaudeSession:
    """With `logs_requests` it writes as current versions do, and without as 2.1.200 does.

    `fields` go into every row of the tree: `entrypoint`, `isSidechain` and the like.
    """

    def __init__(
        self,
        home: Path,
        cwd,
        session_id=None,
        *,
        model=MODEL,
        logs_requests=True,
        config=None,
        path=None,
        clock=CLOCK,
        **fields,
    ):
        self.id, self.model, self.cwd = session_id or str(uuid.uuid4()), model, str(cwd)
        self.home, self.logs_requests, self.clock = home, logs_requests, clock
        self.system, self.tools = SYSTEM, [definition("Read"), definition("Bash")]
        self.path = path or (config or home / ".claude") / "projects" / folder_name(cwd) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.ref = {"path": str(self.path)}
        self.fields = {
            "isSidechain": False,
            "entrypoint": "cli",
            "version": "2.1.358" if logs_requests else "2.1.200",
        }
        self.fields |= fields
        self.leaf = self.prompt_id = self.last_usage = None
        self.sent = None  # the body of the last request
        self._open_request = self._last_request = None
        self._context = None  # a chain of (earlier, role, parts, whether a blob is needed)
        self._contexts, self._calls, self._logged, self._hashes = {None: None}, {}, set(), {}

    def now(self) -> float:
        return self.clock.tick()

    def stamp(self) -> str:
        return self.clock.stamp()

    def write(self, row_type, **fields):
        """A row outside the tree."""
        row = {"type": row_type, "sessionId": self.id, **fields}
        with self.path.open("ab") as file:
            file.write(json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
        self.clock.touch(self.path)

    def add(self, row_type, **fields):
        """A row of the tree, which becomes the leaf."""
        parent, self.leaf = self.leaf, str(uuid.uuid4())
        place = {"parentUuid": parent, "uuid": self.leaf, "timestamp": self.stamp(), "cwd": self.cwd}
        self.write(row_type, **place | self.fields | fields)
        self._contexts[self.leaf] = self._context
        return self.leaf

    def user(self, content, **fields):
        self._send("user", [text_part(content)] if isinstance(content, str) else content)
        return self.add(
            "user", promptId=self.prompt_id, message={"role": "user", "content": content}, **fields
        )

    def say(self, content="hello", **fields):
        self.prompt_id = str(uuid.uuid4())
        return self.user(content, **fields)

    def attach(self, attachment_type, text, role="system", **facts):
        """Current versions send a "system" attachment bare, in one text with its neighbours."""
        self._send(role, [text_part(text if role == "system" else reminder(text))], needs_blob=True)
        stored = (
            {"rendered": [{"content": reminder(text)}], "renderedRole": role} if self.logs_requests else {}
        )
        return self.add("attachment", attachment={"type": attachment_type, **facts}, **stored)

    def request(self):
        """Log the next request, as the kernel does just before it sends it. Returns its id."""
        messages = self._messages()
        shape = {"system": [text_part(self.system)], "tools": self.tools}
        self.sent = {"model": self.model, **shape, "messages": [message for message, _, _ in messages]}
        self._open_request = str(uuid.uuid4())
        if not self.logs_requests:
            return self._open_request
        self._log_once("api-request-shape", "shapeHash", shape_hash := _digest(shape), shape=shape)
        hashes = [digest for _, digest, _ in messages]
        for message, digest, needs_blob in messages:
            if needs_blob:
                self._log_once("api-request-blob", "hash", digest, message=message)
        base, earlier = self._last_request or (None, [])
        differences = (n for n, (old, new) in enumerate(zip(earlier, hashes, strict=False)) if old != new)
        keep = next(differences, min(len(earlier), len(hashes)))
        self.write(
            "api-request",
            id=self._open_request,
            timestamp=self.stamp(),
            querySource="repl_main_thread",
            shapeHash=shape_hash,
            params={"model": self.model},
            **({"base": base} if keep else {}),
            keep=keep,
            tail=hashes[keep:],
        )
        self._last_request = self._open_request, hashes
        return self._open_request

    def reply(self, used, text="ok", *, calls=(), cached=0, thinking=None, stop="", between=None, **reported):
        """One row for each block; returns the first one's id. `calls` are (id, tool, arguments).

        `between(call_id)` runs after each call's row, and `reported` adds to the usage.
        """
        request_id = self._open_request or self.request()
        self._open_request, self.last_usage = None, usage(used, cached) | reported
        parts = [{"type": "thinking", "thinking": thinking, "signature": "c2ln"}] if thinking else []
        parts += [text_part(text)] if text else []
        parts += [
            {"type": "tool_use", "id": i, "name": name, "input": arguments} for i, name, arguments in calls
        ]
        stop_reason = ("tool_use" if calls else "end_turn") if stop == "" else stop
        message = {"id": f"msg_{request_id[:8]}", "role": "assistant", "model": self.model}
        message |= {"stop_reason": stop_reason, "usage": self.last_usage}
        links = {"requestId": f"req_{request_id[:8]}"} | (
            {"requestRef": request_id} if self.logs_requests else {}
        )
        self._send("assistant", parts)
        rows = []
        for part in parts:
            rows.append(self.add("assistant", message=message | {"content": [part]}, **links))
            if "id" in part:
                self._calls[part["id"]] = self.leaf
                if between:
                    between(part["id"])
        return rows[0]

    def result(self, call_id, content="done"):
        """It hangs from its own call's row, wherever the leaf is."""
        self.leaf = self._calls.pop(call_id)
        return self.user([{"type": "tool_result", "tool_use_id": call_id, "content": content}])

    def end_turn(self):
        return self.add("system", subtype="turn_duration", durationMs=10)

    def turn(self, used, text="hello", **options):
        """Returns the turn's last row."""
        self.say(text)
        self.reply(used, **options)
        return self.end_turn()

    def fail(self, flagged=True):
        if self._open_request is None:
            self.request()
        self._open_request = None
        message = {
            "id": str(uuid.uuid4()),
            "model": "<synthetic>",
            "usage": usage(0),
            "content": [text_part("No.")],
        }
        return self.add("assistant", message=message, **({"isApiErrorMessage": True} if flagged else {}))

    def interrupt(self):
        self._open_request = None
        return self.user([text_part("[Request interrupted by user]")])

    def command(self, name, output):
        self.user(f"<command-name>/{name}</command-name>")
        return self.user(f"<local-command-stdout>{output}</local-command-stdout>")

    def rewind(self, leaf, written=False):
        """Go back to a row, or with None to the start. The terminal writes nothing when it does."""
        self.leaf, self._context, self._open_request = leaf, self._contexts[leaf], None
        self.prompt_id = str(uuid.uuid4())
        if written:
            self.write("last-prompt", leafUuid=leaf, explicit=True, rewound=True)

    def compact(self, summary="What happened so far.", kept=(), **metadata):
        """`kept` are the branch's last rows, of which the first starts a message."""
        anchor, parent = str(uuid.uuid4()), self.leaf
        preserved = self._since(self._contexts[kept[0]][0]) if kept else []
        if kept:
            metadata["preservedMessages"] = {"anchorUuid": anchor, "uuids": list(kept)}
        self._context, self._last_request, self._logged, self._hashes = None, None, set(), {}
        links = {"parentUuid": None, "logicalParentUuid": parent}
        self.add("system", subtype="compact_boundary", compactMetadata=metadata, **links)
        self.user(summary, isCompactSummary=True, uuid=anchor)
        for _, role, parts, _ in preserved:
            self._send(role, parts, needs_blob=True)
        self.leaf = kept[-1] if kept and not self.logs_requests else anchor
        self._contexts[self.leaf] = self._context
        return anchor

    def subagent(self, agent_id=None):
        """With an id it has a file of its own. Without, it writes into this one, as old versions do."""
        own_file = self.path.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"
        place = {"path": own_file, "agentId": agent_id} if agent_id else {"path": self.path}
        logs_requests = self.logs_requests and bool(agent_id)
        return ClaudeSession(
            self.home,
            self.cwd,
            self.id,
            logs_requests=logs_requests,
            clock=self.clock,
            isSidechain=True,
            **place,
        )

    def frame(self, size=200_000, **window):
        """What the kernel gives its status line now."""
        return {
            "session_id": self.id,
            "transcript_path": str(self.path),
            "cwd": self.cwd,
            "prompt_id": self.prompt_id,
            "model": {"id": self.model},
            "context_window": {"context_window_size": size, "current_usage": self.last_usage, **window},
        }

    def hook_input(self, size=200_000):
        window = {"context_window": {"context_window_size": size}}
        return self.frame() | {"hook_event_name": "Stop", "model": self.model} | window

    def _send(self, role, parts, needs_blob=False):
        self._context = (self._context, role, parts, needs_blob)

    def _since(self, earlier):
        links, link = [], self._context
        while link is not earlier:
            links.append(link)
            link = link[0]
        return links[::-1]

    def _messages(self):
        """(message, hash, whether it needs a blob) for each run of one role."""
        runs = []
        for link in self._since(None):
            if runs and runs[-1][-1][1] == link[1]:
                runs[-1].append(link)
            else:
                runs.append([link])
        for run in runs:
            if id(run[-1]) not in self._hashes:
                parts = [part for link in run for part in link[2]]
                if run[0][1] == "system":
                    parts = [text_part("\n\n".join(part["text"] for part in parts))]
                message = {"role": run[0][1], "content": parts}
                self._hashes[id(run[-1])] = message, _digest(message), any(link[3] for link in run), run
        return [self._hashes[id(run[-1])][:3] for run in runs]

    def _log_once(self, row_type, key, digest, **content):
        if digest not in self._logged:
            self._logged.add(digest)
            self.write(row_type, **{key: digest}, **content)


def _digest(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()
