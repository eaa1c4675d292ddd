"""Follows each kernel's remedies in its own terminal UI, and looks at what the model is sent afterwards.

Every command, menu item, flag and setting is taken from the remedy's text, so the two cannot drift apart.
"""

import json
import re
import shutil
import time
from contextlib import ExitStack
from itertools import count

import pytest

from ctx_sidecar.kernels.claude_code.remedies import REMEDIES as CLAUDE_CODE
from ctx_sidecar.kernels.codex.remedies import REMEDIES as CODEX
from ctx_sidecar.kernels.gemini_cli.remedies import REMEDIES as GEMINI_CLI
from ctx_sidecar.kernels.opencode.remedies import REMEDIES as OPENCODE
from ctx_sidecar.kernels.pi_family.omp.remedies import REMEDIES as OMP
from ctx_sidecar.kernels.pi_family.pi.remedies import REMEDIES as PI
from ctx_sidecar.providers.tools import listed_tools
from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.opencode import SWITCHED_OFF as OPENCODE_FEATURES
from tests.live.opencode import executable as opencode_executable
from tests.live.pi_family import agent
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.terminal import Terminal, line_with
from tests.live.test_codex import CONFIG as CODEX_CONFIG
from tests.support.tools import tool

pytestmark = pytest.mark.live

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
        self.enter(f"{quoted(step, command)} {keeping}".strip(), then=done)
        assert any(keeping in text_of(request) for request in self.stub.requests[before:])
        request = self.ask()
        assert "We spoke of the weather" in text_of(request)
        assert "Answer 1:" not in text_of(request)
        return request

    def starts_afresh(self):
        """The next request, once it is shown to hold nothing of the conversation."""
        request = self.ask()
        assert not re.search(r"Answer \d|We spoke", text_of(request))
        return request


@pytest.fixture
def stub():
    with StubModel(fallback=lambda request: Reply(SUMMARY)) as model:
        yield model


@pytest.fixture
def user(home, workspace, stub):
    with ExitStack() as terminals:
        yield User(home, workspace, stub, terminals)


def test_claude_code(user, home, workspace, stub):
    steps = CLAUDE_CODE
    write_skill(home / ".claude")
    accepted = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {str(workspace): {"hasTrustDialogAccepted": True}},
    }
    write(home / ".claude.json", accepted | {"mcpServers": SERVERS})
    write(workspace / ".claude/settings.local.json", {})
    program = next(tool("claude-code").glob("node_modules/@anthropic-ai/claude-code-*/claude"))
    user.start(
        [program, "--permission-mode", "default", "--effort", "medium"],
        "for shortcuts",
        ANTHROPIC_BASE_URL=stub.url,
        ANTHROPIC_API_KEY=KEY,
        CLAUDE_CODE_TMPDIR=str(home.parent),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
    )
    user.ask()
    assert offered(user.ask(), "Workflow") == {SERVER, SKILL, "Workflow"}

    user.add_setting(about("Workflow", steps.switch_off_tool))
    user.add_setting(about(SKILL, steps.switch_off_skill))
    user.run(steps.switch_off_connector, "/mcp")
    user.choose(SERVER)
    user.choose(quoted(steps.switch_off_connector, "Disable in this project"))
    user.press_until("Escape", lambda screen: "esc to" not in screen)
    user.run(steps.think_less, "/effort", then="to adjust")
    user.press("Left")
    user.press("Enter", then="effort level to low")
    assert user.ask().body["output_config"]["effort"] == "low"

    quoted(steps.compact, "/compact")
    assert not offered(user.compacts(steps.compact_keeping, "/compact", "Compacted", TO_KEEP), "Workflow")
    user.run(steps.start_afresh, "/clear")
    assert not offered(user.starts_afresh(), "Workflow")


def test_codex(user, home, workspace, stub):
    steps = CODEX
    write_skill(home / ".agents")
    command, *arguments = mcp_server.COMMAND
    config = CODEX_CONFIG.format(url=stub.url, command=json.dumps(command), arguments=json.dumps(arguments))
    trust = f'[projects.{json.dumps(str(workspace))}]\ntrust_level = "trusted"\n'
    write(home / ".codex/config.toml", f'model_reasoning_effort = "medium"\n{config}{trust}')
    program = next(tool("codex").glob("node_modules/@openai/codex-*/vendor/*/bin/codex"))
    user.start([program, "-c", "tui.animations=false"], "medium", STUB_KEY=KEY)
    assert offered(user.ask()) == {SERVER, SKILL}

    user.run(steps.think_less, "/model", then="(current)")
    user.press("Enter", then="Reasoning Level")
    user.choose("Low")
    addition = re.match(r"Add (.+) to the (\w+) table of {name} in ([\w.]+)", steps.switch_off_connector)
    path, heading = home / ".codex" / addition[3], f"[{addition[2]}.{SERVER}]\n"
    write(path, path.read_text().replace(heading, f"{heading}{addition[1]}\n"))
    user.run(steps.switch_off_skill, "/skills")
    user.choose(quoted(steps.switch_off_skill, "Enable/Disable Skills"))
    user.choose(SKILL, key="Space")
    user.press("Escape", then="Disabled 1 skill")
    request = user.compacts(steps.compact, "/compact", "ompacted")
    assert request.body["reasoning"]["effort"] == "low"
    assert offered(request) == {SERVER, SKILL}  # which is why the steps name /new

    user.run(steps.start_afresh, "/new")
    assert not offered(user.starts_afresh())


def test_gemini_cli(user, home, stub):
    steps = GEMINI_CLI
    write_skill(home / ".gemini")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
        "mcpServers": SERVERS,
    }
    write(home / ".gemini/settings.json", settings)
    script = tool("gemini-cli") / "node_modules/@google/gemini-cli/bundle/gemini.js"
    user.start(
        [shutil.which("node"), script, "-m", "gemini-2.5-pro"],
        "1 skill",
        GOOGLE_GEMINI_BASE_URL=stub.url,
        GEMINI_API_KEY=KEY,
        GEMINI_CLI_NO_RELAUNCH="true",
        GEMINI_CLI_TRUST_WORKSPACE="true",
    )
    assert offered(user.ask(), "write_todos") == {SERVER, SKILL, "write_todos"}

    user.add_setting(about(SERVER, steps.switch_off_connector))
    user.add_setting(about("write_todos", steps.switch_off_tool))
    user.restart(steps.switch_off_tool, "--resume")
    step = about(SKILL, steps.switch_off_skill)
    # Without the space, Enter would only accept a completion.
    user.enter(quoted(step, f"/skills disable {SKILL}") + " ", then="disabled")
    user.enter(quoted(step, "/skills reload") + " ", then="reloaded")
    request = user.ask()
    assert "Answer 1:" in text_of(request)
    assert not offered(request, "write_todos")

    user.compacts(steps.compact, "/compress", "compressed")
    user.run(steps.start_afresh, "/clear")
    user.starts_afresh()


def test_opencode(user, home, stub):
    steps = OPENCODE
    write_skill(home / ".agents")
    write_skill(home / ".agents", "rowing")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{stub.url}/v1", "apiKey": KEY},
        "models": {"large": {"reasoning": True, "limit": {"context": 400_000, "output": 8_000}}},
    }
    settings = {
        "provider": {"stub": provider},
        "enabled_providers": ["stub"],
        "model": "stub/large",
        "mcp": {name: {"type": "local", "command": mcp_server.COMMAND} for name in (SERVER, "marina")},
        "compaction": {"tail_turns": 1},
        "share": "disabled",
    }
    write(home / ".config/opencode/opencode.json", settings)
    (home / "bin").symlink_to(tool("opencode") / "ripgrep/bin")
    switched_off = {f"OPENCODE_DISABLE_{feature}": "1" for feature in OPENCODE_FEATURES}
    # It is slow to start, so it starts once. A second server and skill show what would have been sent.
    user.add_setting(about(SERVER, steps.switch_off_connector))
    user.add_setting(about("task", steps.switch_off_tool))
    user.add_setting(about(SKILL, steps.switch_off_skill))
    user.add_setting(steps.drop_old_results)
    user.start([opencode_executable()], "large", OPENCODE_PURE="1", npm_config_offline="true", **switched_off)
    request = user.ask(*(Call("read", {"filePath": str(path)}) for path in user.write_logs(7)))
    assert offered(request, "task", "todowrite", "marina_tide_table") == {"todowrite", "marina_tide_table"}
    assert "<name>rowing" in text_of(request)
    assert OLD_RESULT in text_of(request)

    user.run(steps.think_less, "/variants", then="Select variant")
    user.enter("low")
    assert user.ask().body["reasoning_effort"] == "low"

    user.ask()  # it prunes when a turn ends, and spares the last two
    request = user.ask()
    assert "Answer 1:" in text_of(request)
    assert OLD_RESULT not in text_of(request)
    user.compacts(steps.compact, "/compact", "Compaction")
    user.run(steps.start_afresh, "/new")
    user.starts_afresh()


def start_pi_family(user, release, ready):
    agent.configure(release, user.home, user.workspace, user.stub, mcp={})
    models = next((user.home / f".{release}/agent").glob("models.*"))
    settings = json.loads(models.read_text())
    settings["providers"]["stub-responses"]["models"][0]["reasoning"] = True
    write(models, settings)
    command = [*agent.command(release), "--model", "stub-responses/alpha"]
    user.start(command, ready, PI_OFFLINE="1", PI_SKIP_VERSION_CHECK="1", OTEL_SDK_DISABLED="true")


def test_pi(user):
    steps = PI
    start_pi_family(user, "pi", "alpha")
    request = user.ask()
    assert offered(request, "edit") == {SERVER, SKILL, "edit"}
    assert request.body["reasoning"]["effort"] == "medium"

    user.restart(about("edit", steps.switch_off_tool), "--continue", "--exclude-tools", "edit")
    user.run(steps.switch_off_connector, "/mcp")
    user.choose(SERVER)
    user.choose(quoted(steps.switch_off_connector, "Disable in this project"), then="State: disabled")
    user.press("Escape")
    user.press("Escape")
    _, *words = quoted(steps.switch_off_skill, "pi config --local").split()
    with user.open([*agent.command("pi"), *words], PI_OFFLINE="1") as shell:
        shell.shows("Trust")
        shell.press("Enter")
        shell.shows(SKILL)
        shell.press("Space")
        shell.until(lambda screen: "[x]" not in line_with(screen, SKILL), "the skill switched off")
        eventually((user.workspace / ".pi/settings.json").exists)
    user.run(steps.switch_off_skill, "/reload", then="Reloaded")
    user.run(steps.think_less, "/thinking")
    user.choose("low")
    request = user.ask()
    assert "Answer 1:" in text_of(request)
    assert (offered(request, "edit"), request.body["reasoning"]["effort"]) == (set(), "low")

    quoted(steps.compact, "/compact")
    user.compacts(steps.compact_keeping, "/compact", "Compacted", TO_KEEP)
    user.run(steps.start_afresh, "/new")
    user.starts_afresh()


def test_omp(user):
    steps = OMP
    start_pi_family(user, "omp", "tide_table")
    # One read a turn: parallel results are kept in the order that they finish, and /shake spares the newest.
    _, request = (user.ask(Call("read", {"path": str(path)})) for path in user.write_logs(2))
    assert offered(request, "hub") == {SERVER, SKILL, "hub"}
    assert OLD_RESULT in text_of(request)
    assert request.body["reasoning"]["effort"] == "high"

    user.add_setting(about(SKILL, steps.switch_off_skill))
    user.restart(steps.switch_off_tool, "--continue", "--tools", "read,write,bash")
    user.run(steps.switch_off_connector, "/extensions", then="Search")
    user.terminal.press("-l", SERVER)
    user.sees(f"Search: {SERVER}")
    user.press(quoted(steps.switch_off_connector, "Space"))
    user.press_until("Escape", lambda screen: "Search:" not in screen)
    user.run(steps.drop_old_results, "/shake", then="Shook")
    quoted(steps.think_less, "Shift+Tab")
    for _level in ("xhigh", "off", "auto", "minimal", "low"):
        user.press("BTab")
    request = user.ask()
    assert "Answer 1:" in text_of(request)
    assert OLD_RESULT not in text_of(request)
    assert not offered(request, "hub")
    assert request.body["reasoning"]["effort"] == "low"

    quoted(steps.compact, "/compact")
    user.compacts(steps.compact_keeping, "/compact", "ompacted", TO_KEEP)
    user.run(steps.start_afresh, "/new")
    user.starts_afresh()
