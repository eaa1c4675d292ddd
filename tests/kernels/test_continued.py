"""`Transcript.continued` on random sessions: it gives what a whole rebuild gives, or nothing."""

import base64
import random
import struct
from contextlib import closing
from itertools import count

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels import kernel_named
from tests.support.claude_session import ClaudeSession, definition, reminder
from tests.support.codex_session import EXEC, CodexSession
from tests.support.pi_session import PiSession

SCREENSHOT = base64.b64encode(b"\x89PNG\r\n\x1a\n" + struct.pack(">8xII", 800, 600) + bytes(30_000)).decode()


class Steps:
    """`turn` is the usual step, which can always be continued. `UNUSUAL` names the others."""

    def __init__(self, session, kernel, chance):
        self.session, self.kernel, self.chance, self.numbers = session, kernel, chance, count(1000)

    def text(self):
        return self.chance.choice(["ok", f"text {next(self.numbers)}"])

    def call_id(self):
        return f"c{next(self.numbers)}"

    def open(self):
        return closing(kernel_named(self.kernel).open(self.session.path, None, Problems()))


class PiSteps(Steps):
    UNUSUAL = ("connector", "think", "model", "level", "compact", "edit", "system", "fork", "late", "abort")

    def __init__(self, home, workspace, chance, kernel):
        super().__init__(PiSession(home, workspace, kernel=kernel), kernel, chance)
        self.prompts = []
        self.system()

    def turn(self, tool="read", **fields):
        self.prompts.append(self.session.say(self.text()))
        call_id, path = self.call_id(), self.chance.choice(["a.py", "/opt/tides.md"])
        self.session.reply(next(self.numbers), self.text(), calls=[(call_id, tool, {"path": path})])
        self.session.result(call_id, tool, self.text(), **fields)
        self.session.reply(next(self.numbers), self.text())

    def connector(self):
        tool = self.chance.choice(
            ["mcp__sea_chart_get", "mcp__sea_chart__get", "mcp__Sea_Chart__get", "mcp_x"]
        )
        self.turn(tool, details={"serverName": self.chance.choice([None, "sea-chart", "sea_chart"])})

    def think(self):
        self.session.reply(next(self.numbers), content=[{"type": "thinking", "thinking": self.text()}])

    def model(self):
        self.session.set_model(self.chance.choice(["gpt-4o", "gpt-5"]))

    def level(self):
        self.session.add("thinking_level_change", thinkingLevel=self.chance.choice(["low", "high"]))

    def compact(self):
        self.session.compact(self.prompts[-1])

    def edit(self):
        replacement = self.chance.choice([None, {"content": "shorter"}])
        self.session.add("context_edit", targetId=self.chance.choice(self.prompts), replacement=replacement)

    def system(self):
        skill = "<skill><name>tides</name><location>/opt/tides.md</location></skill>"
        self.session.system({"base": self.text(), "skills": f"<skills>\n{skill}\n</skills>"})

    def fork(self):
        self.session.leaf = self.chance.choice(self.prompts)

    def late(self):
        """A result that follows a later reply, and was pruned after it."""
        call_id = self.call_id()
        self.session.reply(next(self.numbers), calls=[(call_id, "mcp_x", {})])
        self.session.reply(next(self.numbers))
        pruned_at = (self.session.clock.tick() + self.chance.choice([0, 1000])) * 1000
        self.session.result(call_id, "mcp_x", "", details={"serverName": "sea-chart"}, prunedAt=pruned_at)

    def abort(self):
        self.session.reply(0, stop="aborted")


class ClaudeSteps(Steps):
    UNUSUAL = (
        "attach",
        "parallel",
        "skill",
        "search",
        "server",
        "tools",
        "compact",
        "clear",
        "rewind",
        "fail",
        "ask",
        "picture",
        "lone",
    )

    def __init__(self, home, workspace, chance, logs_requests):
        super().__init__(ClaudeSession(home, workspace, logs_requests=logs_requests), "claude-code", chance)
        self.ends, self.calls = [], []

    def turn(self, tool="Read", arguments=None, content=None):
        self.session.say(self.text())
        self.calls.append(self.call_id())
        self.session.reply(next(self.numbers), self.text(), calls=[(self.calls[-1], tool, arguments or {})])
        self.session.result(self.calls[-1], content or self.text())
        self.session.reply(next(self.numbers), self.text(), thinking=self.text())
        self.ends.append(self.session.end_turn())

    def attach(self):
        kind = self.chance.choice(["skill_listing", "task_reminder", "mcp_instructions_delta"])
        text = self.chance.choice(["- tides: Reads tide tables.", "## sea\nAsk first.", self.text()])
        self.session.attach(kind, text, self.chance.choice(["system", "user"]), content=text)

    def parallel(self):
        calls = [(self.call_id(), "Read", {}) for _ in range(2)]
        self.session.say(reminder("# MCP Server Instructions\n## land\nLook.\n## sea\nSwim."), isMeta=True)
        self.session.reply(next(self.numbers), calls=calls, between=self.session.result)

    def skill(self):
        self.turn("Skill", {"skill": "tides"}, "Launching skill: tides")
        self.session.user(self.text(), isMeta=True)

    def search(self):
        self.turn("ToolSearch", content=[{"type": "tool_reference", "tool_name": "Later"}])

    def server(self):
        self.turn("mcp__sea__depth")

    def tools(self):
        self.session.tools = [definition("Read", self.text()), definition("Later", defer_loading=True)]

    def compact(self):
        self.session.compact()

    def clear(self):
        cleared = {"compactedToolIds": [self.chance.choice(self.calls)]}
        self.session.add("system", subtype="microcompact_boundary", microcompactMetadata=cleared)

    def rewind(self):
        self.session.rewind(self.chance.choice(self.ends), written=True)

    def fail(self):
        self.session.say(self.text())
        self.session.fail()

    def ask(self):
        self.session.say(self.text())
        self.session.request()

    def picture(self):
        self.turn(content=[{"type": "image", "source": {"type": "base64", "data": SCREENSHOT}}])

    def lone(self):
        self.session.reply(next(self.numbers), self.text())


class CodexSteps(Steps):
    UNUSUAL = (
        "wait",
        "late",
        "connector",
        "plan",
        "tools",
        "context",
        "developer",
        "compact",
        "revert",
        "ask",
        "abort",
    )

    def __init__(self, home, workspace, chance, old):
        text = "You help.\n## Plan tool\nPlan ahead.\n"
        base = {"text": text, "provenance": {"type": "model"}}
        session = CodexSession(home, workspace, old=old, stores_tools=False, base_instructions=base)
        super().__init__(session, "codex", chance)

    def turn(self, tool="exec_command", arguments=None, output=None):
        call_id = self.call_id()
        self.session.say(self.text())
        self.session.reply(next(self.numbers), self.text(), calls=[(call_id, tool, arguments or {})])
        self.session.result(call_id, output or self.text(), limit=0)
        self.session.reply(next(self.numbers), self.text())

    def wait(self):
        self.turn(arguments={"cmd": self.text()}, output="Process running with session ID 7")
        self.turn("write_stdin", {"session_id": 7})

    def late(self):
        call_id = self.call_id()
        self.session.reply(next(self.numbers), calls=[(call_id, "exec", "await tools.mcp__sea__depth()")])
        self.session.mcp_call("land", "height", "high")
        self.session.reply(next(self.numbers))
        self.session.result(self.chance.choice([call_id, self.call_id()]), "high")

    def connector(self):
        call_id = self.call_id()
        self.session.reply(next(self.numbers), calls=[(call_id, "exec", "await tools.mcp__sea__depth()")])
        self.session.mcp_call("sea", "depth", "deep")
        self.session.result(call_id, "deep")

    def plan(self):
        self.turn("update_plan")

    def tools(self):
        self.session.item("additional_tools", role="developer", tools=[EXEC])

    def context(self):
        policy = {"mode": "tokens", "limit": self.chance.choice([0, 1, 100])}
        self.session.add("turn_context", {"truncation_policy": policy, "effort": self.text()})

    def developer(self):
        self.session.message("developer", self.text())

    def compact(self):
        self.session.compact(next(self.numbers))

    def revert(self):
        self.turn()
        self.session.revert()

    def ask(self):
        self.session.say(self.text())

    def abort(self):
        self.session.message("assistant", self.text())
        self.session.event("turn_aborted")


KINDS = {
    "claude-code": lambda *place: ClaudeSteps(*place, logs_requests=True),
    "claude-code without its log": lambda *place: ClaudeSteps(*place, logs_requests=False),
    "codex": lambda *place: CodexSteps(*place, old=False),
    "old codex": lambda *place: CodexSteps(*place, old=True),
    "pi": lambda *place: PiSteps(*place, "pi"),
    "omp": lambda *place: PiSteps(*place, "omp"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_continued_request_equals_a_rebuilt_one(home, workspace, kind, seed):
    chance = random.Random(seed)
    steps = KINDS[kind](home, workspace, chance)
    steps.turn()
    kept, continued = {}, 0  # by reply id, the reply and its request; those of left branches too
    for _ in range(25):
        getattr(steps, chance.choice(steps.UNUSUAL) if chance.random() < 0.6 else "turn")()
        with steps.open() as transcript:
            entries = list(transcript.walk())
            leaf = next(entry for entry in entries if entry.kind != "request")
            asked = [
                (entry, False)
                for entry in entries[::-1]
                if entry.kind in ("reply", "request") and entry.id not in kept
            ]
            for entry, is_next in [*asked, (leaf, True)]:
                found = whole = transcript.next_after(entry) if is_next else transcript.sent_with(entry)
                for reply, sent in list(kept.values())[-4:]:
                    if quick := transcript.continued(reply, sent, entry, is_next=is_next):
                        assert quick == whole
                        found, continued = quick, continued + 1
                if entry.reply and not is_next:
                    kept[entry.id] = entry, found
    assert continued > 10


@pytest.mark.parametrize("kind", KINDS)
def test_usual_turns_share_the_earlier_blocks(home, workspace, kind):
    steps = KINDS[kind](home, workspace, random.Random(0))
    for _ in range(4):
        steps.turn()
    with steps.open() as transcript:
        entries = list(transcript.walk())
        reply, *later = [entry for entry in reversed(entries) if entry.reply]
        sent = transcript.sent_with(reply)
        for entry, is_next in [*((entry, False) for entry in later), (entries[0], True)]:
            quick = transcript.continued(reply, sent, entry, is_next=is_next)
            assert len(quick.blocks) > len(sent.blocks)
            assert all(old is new for old, new in zip(sent.blocks, quick.blocks, strict=False))
            reply, sent = entry, quick


def test_a_logged_screenshot_is_found_by_its_hash_though_only_its_header_is_held(home, workspace):
    steps = ClaudeSteps(home, workspace, random.Random(0), logs_requests=True)
    steps.picture()
    with steps.open() as transcript:
        sent = transcript.sent_with(next(entry for entry in transcript.walk() if entry.reply))
    assert sent.missing == []
    assert [block.label for block in sent.blocks if block.image] == ["image 800x600"]
    assert SCREENSHOT not in repr(sent)
