"""Follows each kernel's remedies in its own terminal UI, and looks at what the model is sent afterwards.

Every command, menu item, flag and setting is taken from the remedy's text, so the two cannot drift apart.
"""

import json
import re
import shutil
from contextlib import ExitStack

import pytest

from ctx_sidecar.kernels.claude_code.remedies import REMEDIES as CLAUDE_CODE
from ctx_sidecar.kernels.codex.remedies import REMEDIES as CODEX
from ctx_sidecar.kernels.copilot_cli.remedies import REMEDIES as COPILOT_CLI
from ctx_sidecar.kernels.gemini_cli.remedies import REMEDIES as GEMINI_CLI
from ctx_sidecar.kernels.kimi_code.remedies import REMEDIES as KIMI_CODE
from ctx_sidecar.kernels.opencode.kilo.remedies import REMEDIES as KILO
from ctx_sidecar.kernels.opencode.remedies import REMEDIES as OPENCODE
from ctx_sidecar.kernels.pi_family.omp.remedies import REMEDIES as OMP
from ctx_sidecar.kernels.pi_family.pi.remedies import REMEDIES as PI
from ctx_sidecar.kernels.qwen_code.remedies import REMEDIES as QWEN_CODE
from ctx_sidecar.providers.tools import listed_tools
from tests.live import mcp_server, opencode
from tests.live.child import eventually
from tests.live.pi_family import agent
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.terminal import line_with
from tests.live.terminal_user import (
    KEY,
    OLD_RESULT,
    SERVER,
    SERVERS,
    SKILL,
    SUMMARY,
    TO_KEEP,
    User,
    about,
    offered,
    quoted,
    text_of,
    write,
    write_skill,
)
from tests.live.test_codex import CONFIG as CODEX_CONFIG
from tests.support.direct import verdict
from tests.support.tools import tool

pytestmark = pytest.mark.live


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


@pytest.mark.parametrize("brand", ["opencode", "kilo"])
def test_opencode_and_kilo(brand, user, home, stub):
    steps, program = (
        (OPENCODE, opencode.executable()) if brand == "opencode" else (KILO, opencode.kilo_executable())
    )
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
    write(home / ".config" / brand / f"{brand}.json", settings)
    (home / "bin").symlink_to(tool("opencode") / "ripgrep/bin")
    quiet = opencode.quiet(brand.upper()) | {f"{brand.upper()}_PURE": "1"}
    # It is slow to start, so it starts once. A second server and skill show what would have been sent.
    user.add_setting(about(SERVER, steps.switch_off_connector))
    user.add_setting(about("task", steps.switch_off_tool))
    user.add_setting(about(SKILL, steps.switch_off_skill))
    user.add_setting(steps.drop_old_results)
    user.start([program], "large", npm_config_offline="true", **quiet)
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


def assert_rewound_to(request, direct):
    """Copilot CLI and Kimi Code rewind only in their terminals, so that is tried here too."""
    eventually(lambda: verdict(direct.usage()), (request.usage.prompt, []).__eq__)


def test_copilot_cli(user, direct):
    steps = COPILOT_CLI
    user.start_acp_kernel("copilot-cli")
    kept, undone = user.ask(), user.ask()
    assert offered(undone, "task") == {SERVER, "task"}
    user.enter("/rewind", then="Rewind to a previous point")
    user.press("Enter", then="Conversation only")
    user.press("Enter", then="Rewound the conversation")
    assert_rewound_to(kept, direct)

    quoted(about(SERVER, steps.switch_off_connector), f"--continue --disable-mcp-server {SERVER}")
    quoted(about("task", steps.switch_off_tool), "--continue --excluded-tools task")
    quoted(steps.think_less, "--continue --reasoning-effort low")
    user.restart(
        " ".join([steps.switch_off_connector, steps.switch_off_tool, steps.think_less]),
        *(
            "--continue",
            "--disable-mcp-server",
            SERVER,
            "--excluded-tools",
            "task",
            "--reasoning-effort",
            "low",
        ),
    )
    request = user.ask()
    assert "Answer 1:" in text_of(request) and "Answer 2:" not in text_of(request)
    assert not {"task", f"{SERVER}-tide_table"} & {
        block.group for block in listed_tools(request.body["tools"])
    }
    assert request.body["reasoning_effort"] == "low"

    quoted(steps.compact, "/compact")
    user.compacts(steps.compact_keeping, "/compact", "Compaction completed", TO_KEEP)
    user.run(steps.start_afresh, "/new")
    user.starts_afresh()


def test_qwen_code(user, home, direct):
    steps = QWEN_CODE
    write_skill(home / ".qwen")
    user.start_acp_kernel("qwen-code")
    for path in user.write_logs(7):
        request = user.ask(Call("read_file", {"file_path": str(path)}))
    assert offered(request, "agent") == {SERVER, SKILL, "agent"}
    assert OLD_RESULT in text_of(request)

    user.add_setting(about(SERVER, steps.switch_off_connector))
    user.add_setting(about("agent", steps.switch_off_tool))
    user.add_setting(about(SKILL, steps.switch_off_skill))
    user.restart(steps.switch_off_tool, "--continue")
    user.run(steps.think_less, "/effort low")
    user.run(steps.drop_old_results, "/compress-fast", then="ompressed")
    eventually(lambda: direct.usage()["staleReasons"], ["compaction"].__eq__)
    request = user.ask()
    assert "Answer 1:" in text_of(request) and OLD_RESULT not in text_of(request)
    assert not offered(request, "agent")
    assert request.body["reasoning"]["effort"] == "low"

    quoted(steps.compact, "/compress")
    user.compacts(steps.compact_keeping, "/compress", "ompressed", TO_KEEP)
    user.run(steps.start_afresh, "/clear")
    user.starts_afresh()


def test_kimi_code(user, home, direct):
    steps = KIMI_CODE
    user.start_acp_kernel("kimi-code")
    kept, undone = user.ask(), user.ask()
    assert offered(undone) == {SERVER}
    user.enter("/undo", then="Select messages to undo")
    user.press("Enter")
    assert_rewound_to(kept, direct)

    entry, file = re.match(r"Add (.+) to {name} in ([\w.]+),", steps.switch_off_connector).groups()
    write(home / ".kimi-code" / file, {"mcpServers": {SERVER: SERVERS[SERVER] | json.loads(f"{{{entry}}}")}})
    user.restart(steps.switch_off_connector, "--continue")
    request = user.ask()
    assert "Answer 1:" in text_of(request) and "Answer 2:" not in text_of(request)
    assert not offered(request)

    quoted(steps.compact, "/compact")
    user.compacts(steps.compact_keeping, "/compact", "ompaction complete", TO_KEEP)
    user.run(steps.start_afresh, "/new")
    user.starts_afresh()
