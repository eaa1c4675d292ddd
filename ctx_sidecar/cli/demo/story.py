"""The sample session, written as pi would write it. No model is asked: its token totals are made up."""

import time
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.cli.demo import material
from ctx_sidecar.core.json_values import Json, encode_json, iso_time
from ctx_sidecar.protocol.records import StateRecord

KERNEL, SESSION_ID, MODEL, WINDOW = "pi", "demo", "gpt-4o", 128_000
# The story begins this long ago, so that it ends just before now.
_LENGTH_SECONDS = 56 * 60
_SECONDS_A_ROW = 8
_CACHE_BLOCK = 128


class Story:
    def __init__(self, home: Path) -> None:
        self.workspace = home / "bakery"
        slug = str(self.workspace).lstrip("/\\").translate(str.maketrans("/\\:", "---"))
        self.path = home / ".pi" / "agent" / "sessions" / f"--{slug}--" / f"{SESSION_ID}.jsonl"
        self.leaf: str | None = None
        self._clock, self._count, self._in_cache = time.time() - _LENGTH_SECONDS, 0, 0
        self._unwritten: list[Json] = []

    def window_record(self) -> StateRecord:
        """What the capture extension would record. pi's transcript does not give the window."""
        return StateRecord(
            v=1, kernel=KERNEL, session_id=SESSION_ID, at=iso_time(self._clock), model=MODEL, size=WINDOW
        )

    def scenes(self) -> Iterator[str]:
        """Writes the session a scene at a time, and yields each one's caption once it is on disk."""
        for folder in (self.workspace, self.path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        for caption in self._script():
            with self.path.open("ab") as file:
                file.write(b"".join(encode_json(row) + b"\n" for row in self._unwritten))
            self._unwritten.clear()
            yield caption

    def _script(self) -> Iterator[str]:
        self._open()
        yield "A session starts"
        self._ask("The checkout total is a cent too low. Why?")
        self._call(4_753, "read", {"path": "src/orders.py"}, material.source_file("orders", 56))
        self._call(8_801, "read", {"path": "src/checkout.py"}, material.source_file("checkout", 40))
        self._reply(11_689, "Each line is rounded by itself, so the errors add up.")
        yield "The agent reads two files"
        self._ask("Does a test catch it?")
        self._call(11_719, "bash", {"command": "pytest -v"}, material.verbose_test_log(3_600))
        yield "It runs the tests, verbosely"
        self._reply(93_023, "Yes, test_total fails by that one cent.")
        yield "The log reaches the model"
        self._clock += 47 * 60  # lunch, which the cache does not outlast
        self._in_cache = 0
        self._ask("Back from lunch. Look up the right rounding, and fix it.")
        self._call(93_058, "mcp__docs__search", {"query": "round half up"}, material.manual_page())
        self._call(94_743, "read", {"path": "src/orders.py"}, material.source_file("orders", 56))
        self._call(98_789, "edit", {"path": "src/orders.py", "old": "round(", "new": "half_up("}, "Replaced.")
        self._reply(98_827, "It now rounds once, half up.")
        yield "After lunch, it makes the fix"
        kept = self._ask("Do the tests pass now? Quietly, please.")
        self._call(98_857, "bash", {"command": "pytest -q"}, "3601 passed in 41.20s")
        self._reply(98_891, "All 3,601 pass.")
        self._add("compaction", summary=material.SUMMARY, firstKeptEntryId=kept)
        self._in_cache = 4_756
        yield "You compact"
        self._ask("Now the same for refunds.")
        self._call(4_893, "read", {"path": "src/refunds.py"}, material.source_file("refunds", 56))
        self._reply(8_996, "Refunds have the same fault, in two places.")
        self._ask("Fix both, and add a test.")
        self._call(9_026, "read", {"path": "src/refunds.py"}, material.source_file("refunds", 56))
        self._call(13_129, "read", {"path": "tests/test_refund.py"}, material.source_file("cases", 48))
        self._reply(16_602, "Both are fixed, and a worked example covers them.")
        yield "The work goes on"

    def _open(self) -> None:
        header = {"type": "session", "version": 3, "id": SESSION_ID, "cwd": str(self.workspace)}
        self._unwritten.append(header | {"timestamp": iso_time(self._clock)})
        self._add("model_change", provider="openai", modelId=MODEL)
        self._message("system", sections=material.system_prompt(), toolsAdded=material.tools())

    def _ask(self, text: str) -> str:
        return self._message("user", content=[{"type": "text", "text": text}])

    def _call(self, total: int, tool: str, arguments: Json, result: str) -> None:
        call_id = f"call_{self._count}"
        self._respond(
            total, {"type": "toolCall", "id": call_id, "name": tool, "arguments": arguments}, "toolUse"
        )
        self._message(
            "toolResult", toolCallId=call_id, toolName=tool, content=[{"type": "text", "text": result}]
        )

    def _reply(self, total: int, text: str) -> None:
        self._respond(total, {"type": "text", "text": text}, "stop")

    def _respond(self, total: int, content: Json, stop: str) -> None:
        cached, self._in_cache = self._in_cache // _CACHE_BLOCK * _CACHE_BLOCK, total
        usage = {"input": total - cached, "cacheRead": cached, "output": len(encode_json(content)) // 5}
        sender = {"api": "openai-completions", "provider": "openai", "model": MODEL}
        self._message("assistant", content=[content], usage=usage, stopReason=stop, **sender)

    def _message(self, role: str, **fields: object) -> str:
        return self._add("message", message={"role": role, **fields})

    def _add(self, kind: str, **fields: object) -> str:
        self._count += 1
        self._clock += _SECONDS_A_ROW
        entry_id = f"{self._count:08x}"
        row = {"type": kind, "id": entry_id, "parentId": self.leaf, "timestamp": iso_time(self._clock)}
        self._unwritten.append(row | fields)
        self.leaf = entry_id
        return entry_id
