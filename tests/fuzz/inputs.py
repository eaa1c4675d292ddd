"""Well-formed inputs to start from, and changes to them that keep the lines valid JSON."""

import json
import random
from pathlib import Path

from ctx_sidecar.server.framing import frame
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.direct import chat
from tests.support.gemini_session import GeminiSession
from tests.support.pi_session import PiSession, record

_ODD_VALUES = [None, True, 0, -1, 1.5, 1e308, 2**70, "", "\ud83d", "\0", "../x", "9999-12-31T23:59:59-23:00"]
_ODD_VALUES += [[], [[]], [None], [{}], ["x"], {}, {"type": "text"}, {"type": "image"}]


def transcripts(home: Path) -> list[bytes]:
    sessions = [PiSession(home, "/p", kernel="pi"), PiSession(home, "/p", kernel="omp")]
    sessions[0].system(
        {"preamble": "Be brief."}, [{"name": "read", "description": "Reads.", "parameters": {}}]
    )
    for session in sessions:
        session.say()
        session.reply(100, calls=[("c1", "read", {"path": "tides.txt"})])
        session.result("c1", "read", "High tide at noon.")
        session.compact(session.turn(200))
        session.add("context_edit", targetId=session.say(), replacement={"content": "short"})
    claude, codex, gemini = ClaudeSession(home, "/p"), CodexSession(home, "/p"), GeminiSession(home, "/p")
    claude.attach("skill_listing", "- tides: Reads tide tables.", names=["tides"])
    for session in (claude, codex):
        session.say()
        session.reply(100, calls=[("c1", "mcp__port__tides", {})])
        session.result("c1", "High tide at noon.")
        session.reply(200)
    claude.compact(kept=[claude.leaf])
    codex.compact(250)
    gemini.say("hello")
    gemini.reply(100, calls=[("read_file", {"file_path": "tides.txt"}, "High tide at noon.")])
    gemini.rewind(gemini.say("never mind"))
    gemini.compress()
    sessions += [claude, codex, gemini]
    for session in sessions:
        session.turn(300)
    return [session.path.read_bytes() for session in sessions]


def records(home: Path) -> list[bytes]:
    call = {"type": "tool_use", "id": "c", "name": "read", "input": {"path": "skill://tides"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "tide"}]}
    parts = [{"text": "tide"}, {"functionCall": {"name": "f", "args": {}}}, {"inlineData": {"data": "AAAA"}}]
    schema = {"type": "object", "properties": {"port": {"type": "array", "items": {"enum": ["a"]}}}}
    bodies = {
        "openai-chat": chat("tide", "ok", system="Be brief.", tools=[("read", "Reads.")])["body"],
        "openai-responses": {
            "input": [{"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}],
            "tools": [{"type": "function", "name": "f", "parameters": schema}],
        },
        "anthropic-messages": {
            "messages": [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        },
        "gemini": {"contents": [{"role": "user", "parts": parts}]},
    }
    hints = [{"category": "skills", "group": "tides", "text": "tide"}]
    seeds = []
    for api, body in bodies.items():
        rows = [
            record(
                "state", "omp", cwd="/p", model="gpt-4o", size=8000, kernelUsed=50, changed=["compaction"]
            ),
            record(
                "snapshot", "omp", systemPrompt=["Hi."], tools=[{"name": "f"}], messages=[{"role": "user"}]
            ),
            record("request", "omp", requestId="a", api=api, model="gpt-4o", body=body, sources=hints),
            record(
                "usage", "omp", requestId="a", responseId="x", usage={"input": 9, "cacheRead": 5, "output": 2}
            ),
            record("request", "omp", requestId="b", parentRequestId="a", api=api, model="gpt-4o", body=body),
            record("end", "omp", requestId="b", outcome="aborted"),
        ]
        seeds.append(_lines(rows))
    return seeds


def frames(home: Path) -> list[bytes]:
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"processId": 1, "rootUri": "file:///p", "capabilities": {}},
        },
        {"id": "a", "method": "context/usage", "params": {"session": {"id": "x"}}},
        {"method": "$/cancelRequest", "params": {"id": 1}},
        {"id": 2, "error": {"code": 1, "message": "no"}},
        {"id": 3, "result": None},
        {"id": 4, "method": "shutdown"},
    ]
    lines = _lines([{"jsonrpc": "2.0", **message} for message in messages])
    return [lines, b"".join(map(frame, lines.splitlines()))]


def mutate(data: bytes, chance: random.Random) -> bytes:
    """Drop, repeat or move a line, or give one value another type or another value from the file."""
    lines = data.splitlines(keepends=True) or [b"{}\n"]
    place = chance.randrange(len(lines))
    if chance.random() < 0.15:
        line = lines.pop(place) if chance.random() < 0.7 else lines[place]
        if chance.random() < 0.6:
            lines.insert(chance.randrange(len(lines) + 1), line)
    elif slots := _slots(rows := [_parsed(lines[place])])[1:]:
        holder, key = chance.choice(slots)
        others = [other[name] for other, name in _slots([_parsed(chance.choice(lines))])]
        holder[key] = chance.choice(_ODD_VALUES if chance.random() < 0.7 else others)
        if isinstance(holder, dict) and chance.random() < 0.1:
            del holder[key]
        lines[place] = _lines(rows)
    return b"".join(lines)


def _parsed(line):
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *_slots(value[key])]]


def _lines(rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in rows)


SEEDS = {"transcript": transcripts, "records": records, "frames": frames}
