"""Runs the real Claude Code against the stub model: headless, or with its terminal UI in tmux."""

import json
import shlex
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.live import mcp_server
from tests.live.child import JsonChild, eventually
from tests.support.client import PATIENCE, clean_environment
from tests.support.tools import tool

_KEY = "a-dummy-key-for-the-stub-model"
_SWITCHED_OFF = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")


def is_side_call(request):
    """A title or a summary."""
    return not request.body.get("tools") or "Respond with TEXT ONLY" in json.dumps(
        request.body["messages"][-2:]
    )


def _program():
    return next(tool("claude-code").glob("node_modules/@anthropic-ai/claude-code-*/claude"))


def environment(home, stub):
    scratch = home / "tmp"
    scratch.mkdir(exist_ok=True)
    endpoint = {"ANTHROPIC_BASE_URL": stub.url, "ANTHROPIC_API_KEY": _KEY, "CLAUDE_CODE_MAX_RETRIES": "0"}
    return clean_environment(
        home, CLAUDE_CODE_TMPDIR=str(scratch), **endpoint, **dict.fromkeys(_SWITCHED_OFF, "1")
    )


class Headless(JsonChild):
    def __init__(self, home, workspace, stub):
        command, *arguments = mcp_server.COMMAND
        servers = {"mcpServers": {"harbour": {"command": command, "args": arguments}}}
        words = [
            _program(),
            "-p",
            "--verbose",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
        ]
        words += ["--permission-mode", "default", "--mcp-config", json.dumps(servers), "--strict-mcp-config"]
        words += ["--allowedTools", "Read,Skill,Agent,ToolSearch,mcp__harbour"]
        super().__init__(words, env=environment(home, stub), cwd=workspace, log=home / "claude.log")
        eventually(
            lambda: self.control("mcp_status")["mcpServers"], lambda found: found and found[0].get("tools")
        )

    def start_turn(self, text):
        """Returns the id of the prompt's row."""
        row_id = str(uuid.uuid4())
        self.send({"type": "user", "uuid": row_id, "message": {"role": "user", "content": text}})
        return row_id

    def end_of_turn(self):
        return self.wait_for(lambda message: message.get("type") == "result")

    def turn(self, text):
        row_id = self.start_turn(text)
        self.end_of_turn()
        return row_id

    def control(self, subtype, **fields):
        request_id = str(uuid.uuid4())
        self.send(
            {"type": "control_request", "request_id": request_id, "request": {"subtype": subtype, **fields}}
        )
        answer = self.wait_for(lambda message: message.get("response", {}).get("request_id") == request_id)
        assert answer["response"]["subtype"] == "success", answer
        return answer["response"].get("response")


class Terminal:
    def __init__(self, home, workspace, stub, *arguments):
        accepted = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {str(workspace): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(accepted))
        self._environment, self._workspace = environment(home, stub), workspace
        self._folder = tempfile.TemporaryDirectory()  # a socket's path has to be short
        command = shlex.join([str(_program()), "--permission-mode", "default", *arguments])
        self._tmux("new-session", "-d", "-x", "140", "-y", "50", f"exec {command}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")
        self._folder.cleanup()

    def shows(self, text):
        eventually(lambda: self._tmux("capture-pane", "-p"), lambda screen: text in screen)

    def press(self, key):
        self._tmux("send-keys", key)

    def enter(self, text):
        self._tmux("send-keys", "-l", text)
        self.shows(text)
        self.press("Enter")

    def _tmux(self, *words):
        command = [
            tool("claude-code") / "terminal/bin/tmux",
            "-u",
            "-S",
            Path(self._folder.name, "tmux"),
            *words,
        ]
        options = {"env": self._environment, "cwd": self._workspace, "timeout": PATIENCE}
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, **options).stdout
