"""Someone at a kernel's terminal UI, who follows steps as they are worded."""

import json
import re
import time
from itertools import count

import pytest

from ctx_sidecar.providers.tools import listed_tools
from tests.live import acp_kernels, mcp_server
from tests.live.child import eventually
from tests.live.stub_model import Reply
from tests.live.terminal import Terminal
from tests.support.client import clean_environment
from tests.support.tools import tool

SERVER, SKILL = "harbour", "mooring"
SERVERS = {SERVER: {"command": mcp_server.COMMAND[0], "args": mcp_server.COMMAND[1:]}}
KEY = "a-dummy-key-for-the-stub-model"
SUMMARY = "<state_snapshot>We spoke of the weather.</state_snapshot>"
FORECAST = "A breeze comes from the west by noon, then rain."
TO_KEEP = "the name of the lighthouse"
OLD_RESULT = "Entry 0 of log 0."
POINTERS = "\u276f\u203a\u2192"  # what marks the current line of a menu
ADDITION = re.compile(r"Add (?P<entry>.+?) to (?P<key>[\w.]+) in (?:the project's )?(?P<file>[\w./]+)")


def quoted(step, words):
    """The words, once they are shown to stand whole in the step."""
    assert re.search(rf"(?<!\S){re.escape(words)}(?![\w-])", step), f"{step!r} does not say {words!r}"
    return words


def about(name, step):
    return step.replace("{name}", name)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def write_skill(folder, name=SKILL):
    write(folder / "skills" / name / "SKILL.md", f"---\nname: {name}\ndescription: Ties up.\n---\nDo it.\n")


def text_of(request):
    return json.dumps(request.body)


def asks_for_title(request):
    """Such a request has no tools. Codex sends its own among the input, but gives a title a schema."""
    if '"additional_tools"' in text_of(request):
        return "format" in request.body.get("text", {})
    return not request.body.get("tools")


def offered(request, *tools):
    """Which of the server, the skill and those tools a request still pays for."""
    defined = {block.group for block in listed_tools(request.body.get("tools"))}
    return {name for name in (SERVER, SKILL) if name in text_of(request)} | (defined & set(tools))


class User:
    """Someone at a kernel's terminal UI."""

    def __init__(self, home, workspace, stub, terminals):
        self.home, self.workspace, self.stub = home, workspace, stub
        self._terminals, self._turns = terminals, count(1)

    def start(self, command, ready, **variables):
        """`ready` is on the screen once the kernel takes prompts."""
        self._launch = command, ready, variables
        self.restart()

    def restart(self, step="", *flags):
        """Start the kernel again, with flags that the step names."""
        command, ready, variables = self._launch
        for flag in flags:
            if flag.startswith("--"):
                quoted(step, flag)
        self._terminals.close()
        self.terminal = self._terminals.enter_context(self.open([*command, *flags], **variables))
        self.sees(ready)

    def open(self, command, **variables):
        tmux = tool("claude-code") / "terminal/bin/tmux"
        return Terminal(tmux, command, self.home, self.workspace, TMPDIR=str(self.home.parent), **variables)

    def sees(self, text):
        """Wait for the text, and then for the screen to hold still: a busy kernel drops or queues keys."""
        screen = self.terminal.shows(text)
        earlier = None
        while screen != earlier:
            time.sleep(0.2)
            earlier, screen = screen, self.terminal.screen()

    def press(self, key, then=""):
        self.terminal.press(key)
        self.sees(then)

    def press_until(self, key, holds):
        for _ in range(20):
            if holds(self.terminal.screen()):
                return
            self.press(key)
        pytest.fail(f"{key} led nowhere:\n{self.terminal.screen()}")

    def enter(self, line, then=""):
        self.terminal.press("-l", line)
        self.sees(line.strip()[-20:])
        self.press("Enter", then)

    def run(self, step, command, then=""):
        self.enter(quoted(step, command), then)

    def choose(self, label, then="", key="Enter"):
        """Move a menu's pointer down to the label."""
        pointed_at = re.compile(rf"^\W*[{POINTERS}] .*{re.escape(label)}", re.MULTILINE)
        self.sees(label)
        self.press_until("Down", pointed_at.search)
        self.press(key, then)

    def add_setting(self, step):
        """Follow a step that reads: Add <an item or a member> to <a.key> in <file>."""
        addition = ADDITION.match(step)
        path = self.workspace / addition["file"]
        place = settings = json.loads(path.read_text()) if path.exists() else {}
        *parents, key = addition["key"].split(".")
        for parent in parents:
            place = place.setdefault(parent, {})
        entry = addition["entry"]
        place[key] = json.loads(f"{{{entry}}}" if ": " in entry else f"[{entry}]")
        write(path, settings)

    def ask(self, *calls):
        """Have a turn in which the model makes those calls, and return its last request."""
        number = next(self._turns)
        question, answer = f"Question {number} is about the weather", f"Answer {number}: fair"

        def is_turn(request):
            return question in text_of(request) and not asks_for_title(request)

        replies = [Reply(calls=list(calls), when=is_turn)] if calls else []
        last = self.stub.script(*replies, Reply(f"{answer}. {FORECAST}", when=is_turn))
        self.enter(question, then=answer)
        return last.request()

    def write_logs(self, how_many):
        """Files of about 11,000 tokens. The first holds OLD_RESULT."""
        paths = [self.workspace / f"log{number}.txt" for number in range(how_many)]
        for number, path in enumerate(paths):
            write(path, "".join(f"Entry {line} of log {number}.{' Calm sea.' * 20}\n" for line in range(200)))
        return paths

    def compacts(self, step, command, done, keeping=""):
        """The summariser gets any words that follow the command, and the next request gets its summary."""
        before = len(self.stub.requests)
        self.enter(f"{quoted(step, command)} {keeping}".strip())
        # An earlier compaction may have left `done` on the screen.
        eventually(lambda: any(keeping in text_of(request) for request in self.stub.requests[before:]))
        self.sees(done)
        request = self.ask()
        assert "We spoke of the weather" in text_of(request)
        assert "Answer 1:" not in text_of(request)
        return request

    def starts_afresh(self):
        """The next request, once it is shown to hold nothing of the conversation."""
        request = self.ask()
        assert not re.search(r"Answer \d|We spoke", text_of(request))
        return request

    def start_acp_kernel(self, kernel, *flags):
        command, environment = acp_kernels.PREPARE[kernel](self.home, self.stub)
        own = {name: value for name, value in environment.items() if name not in clean_environment(self.home)}
        ready = {"copilot-cli": "? help", "qwen-code": "Type your message", "kimi-code": "context:"}[kernel]
        self.start([*command, *flags], "Trust this folder" if kernel == "kimi-code" else ready, **own)
        if kernel == "kimi-code":
            self.press("Enter", then=ready)
            self._launch = command, ready, own
