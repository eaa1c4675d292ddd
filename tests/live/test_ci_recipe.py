"""The recipe of docs/ci.md, taken from that page and run with the real Claude Code."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.analysis.builders import words
from tests.live import mcp_server
from tests.live.stub_model import StubModel
from tests.support.client import clean_environment
from tests.support.tools import REPOSITORY, tool

pytestmark = pytest.mark.live

PAGE = (REPOSITORY / "docs" / "ci.md").read_text(encoding="utf-8")
INSTALL, SCRIPT, STEP = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
SKILL = "---\nname: knots\ndescription: Explains how to tie knots.\n---\nAlways begin with a bowline.\n"


def server_after(prelude):
    return {"command": "sh", "args": ["-c", f"{prelude}; exec {shlex.join(mcp_server.COMMAND)}"]}


def configure(workspace, **servers):
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.fixture
def runner(home, workspace):
    """Runs a step as a runner would after the recipe's installation, and gives its status and output."""
    (home / "bin").mkdir()
    (home / "bin" / "claude").symlink_to(
        next(tool("claude-code").glob("node_modules/@anthropic-ai/*-*-*/claude"))
    )
    (workspace / ".ci").mkdir()
    (workspace / ".ci" / "first_request.py").write_text(SCRIPT)
    (workspace / "CLAUDE.md").write_text("Speak like a sailor.\n")
    path = os.pathsep.join([str(home / "bin"), str(Path(sys.executable).parent), "/usr/bin", "/bin"])

    def run(step, **variables):
        environment = clean_environment(home, PATH=path, **variables)
        done = subprocess.run(
            ["sh", "-c", step], cwd=workspace, env=environment, capture_output=True, text=True
        )
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


def test_the_page_pins_the_version_that_is_tested():
    assert f"claude-code@{(tool('claude-code') / 'installed').read_text().strip()}\n" in INSTALL


def test_it_passes_with_all_that_the_repository_brings_and_then_fails_on_growth(runner, workspace):
    skill = workspace / ".claude" / "skills" / "knots" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(SKILL)
    configure(workspace, harbour=server_after("sleep 3"))
    with StubModel() as gateway:
        settings = {"env": {"ANTHROPIC_BASE_URL": gateway.url}}
        (workspace / ".claude" / "settings.json").write_text(json.dumps(settings))
        status, said = runner(STEP)
    assert (status, said.count(" pass "), gateway.requests) == (0, 3, []), said
    assert runner("ctx-sidecar check request.json --budget harbour=1k --budget knots=100")[0] == 0
    assert "harbour" in (workspace / "context.md").read_text(encoding="utf-8")

    (workspace / ".mcp.json").unlink()
    (workspace / "CLAUDE.md").write_text(words(4_000))
    status, said = runner(STEP)
    assert (status, said.count(" pass "), "fail CLAUDE.md" in said) == (1, 2, True), said


def test_it_fails_when_a_server_does_not_start(runner, workspace):
    configure(workspace, harbour=server_after("true"), lighthouse=server_after("exit 1"))
    status, said = runner(STEP, ENABLE_TOOL_SEARCH="false")
    assert (status, said.endswith("their cost is unknown: lighthouse")) == (1, True), said


@pytest.mark.parametrize("tool_search", ["true", "false"])
def test_a_session_that_did_not_wait_for_its_servers_cannot_pass(runner, workspace, tool_search):
    configure(workspace, harbour=server_after("read -r never < hold"), lighthouse=server_after("exit 1"))
    os.mkfifo(workspace / "hold")
    with StubModel() as stub:
        variables = {"ANTHROPIC_BASE_URL": stub.url, "ANTHROPIC_API_KEY": "dummy", "MCP_TIMEOUT": "600000"}
        variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": tool_search}
        # Open at both ends, so that the server's shell waits in `read`, and ends when this is closed.
        with open(workspace / "hold", "r+b", buffering=0):
            assert runner('CLAUDE_CODE_TMPDIR="$HOME" claude -p hi < /dev/null', **variables)[0] == 0
    status, said = runner("ctx-sidecar check --request first --budget connectors=4000 --budget 100k")
    assert (status, said.count("cannot pass"), "still connecting" in said) == (1, 2, True), said
    assert ("harbour (still connecting)" in said) == (tool_search == "true")
