"""Running the real opencode against the stub model."""

import json
import os
import re
import signal
import subprocess
import urllib.request
from contextlib import closing, contextmanager
from types import SimpleNamespace

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.opencode import KERNEL
from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.stub_model import Reply, Usage
from tests.live.wire import assert_breakdown_equals
from tests.support.client import PATIENCE, clean_environment
from tests.support.tools import tool

WINDOWS = {"small": 100_000, "large": 400_000}
OUTPUT_LIMIT = 8_000
SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")


def is_side_call(request):
    return not request.body.get("tools")


def prepare(home, workspace, stub, brand="OPENCODE"):
    """Fills the workspace, and returns the environment to run opencode, or Kilo, in."""
    skill = workspace / ".agents" / "skills" / "knots" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: knots\ndescription: Ties knots.\n---\nA bowline makes a fixed loop.\n")
    (workspace / "AGENTS.md").write_text("Answer like a harbour master.\n")
    (workspace / "log.txt").write_text("The ferry left at noon.\n")
    models = {name: {"limit": {"context": size, "output": OUTPUT_LIMIT}} for name, size in WINDOWS.items()}
    options = {"baseURL": f"{stub.url}/v1", "apiKey": "dummy"}
    settings = {
        "provider": {"stub": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}},
        "enabled_providers": ["stub"],
        "model": "stub/small",
        "mcp": {"harbour": {"type": "local", "command": mcp_server.COMMAND, "timeout": PATIENCE * 1000}},
        "share": "disabled",
    }
    return clean_environment(
        home,
        PATH=f"{tool('opencode') / 'ripgrep' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        npm_config_offline="true",
        **{f"{brand}_CONFIG_CONTENT": json.dumps(settings)},
        **quiet(brand),
    )


def quiet(brand):
    kilos = {"KILO_TELEMETRY_LEVEL": "off", "KILO_NO_DAEMON": "1", "KILO_DISABLE_SESSION_INGEST": "1"}
    return {f"{brand}_DISABLE_{feature}": "1" for feature in SWITCHED_OFF} | (
        kilos if brand == "KILO" else {}
    )


def kilo_executable():
    return tool("kilo") / "node_modules" / "@kilocode" / "cli-linux-x64" / "bin" / "kilo"


def executable():
    return tool("opencode") / "node_modules" / "opencode-linux-x64" / "bin" / "opencode"


class Opencode:
    """One session of `opencode serve`."""

    def __init__(self, url):
        self._url = url
        self.id = self._post("/session")["id"]

    def say(self, text, model="small", **fields):
        parts = [{"type": "text", "text": text}]
        return self.do("message", parts=parts, model={"providerID": "stub", "modelID": model}, **fields)[
            "info"
        ]

    def do(self, action, **body):
        return self._post(f"/session/{self.id}/{action}", **body)

    def _post(self, path, **body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url + path, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request, timeout=3 * PATIENCE) as response:
            return json.load(response)


@contextmanager
def serving(environment, workspace, program=None, client=Opencode):
    log = workspace.parent / "opencode.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program or executable(), "serve", "--hostname", "127.0.0.1", "--port", "0"],
            env=environment,
            cwd=workspace,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield client(eventually(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\s", log.read_text()))[1])
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def assert_current(server, request, session=None):
    usage = server.usage(session)
    assert (usage["status"], usage["sample"]["used"]) == ("current", request.usage.prompt)
    assert usage["sample"]["model"] == request.model
    return usage


def assert_holds(server, request, body, session=None):
    """The breakdown holds exactly `body`, the share of the request that can be known."""
    breakdown = server.breakdown(session, includeText=True)
    assert (breakdown["total"], breakdown["coverage"]) == (request.usage.prompt, "partial")
    assert_breakdown_equals(breakdown | {"coverage": "complete"}, SimpleNamespace(body=body))
    return {(part["category"], part["group"]): part["text"] for part in breakdown["parts"]}


def copied_replies(home, session_id):
    database = home / ".local" / "share" / "opencode" / "opencode.db"
    with closing(KERNEL.open(database, session_id, Problems())) as transcript:
        return {entry.reply.is_copied for entry in transcript.walk() if entry.reply}


def without_preamble(request):
    return {"messages": [message for message in request.body["messages"] if message["role"] != "system"]}


def without_mcp_tools(request):
    tools = [each for each in request.body["tools"] if not each["function"]["name"].startswith("harbour_")]
    return request.body | {"tools": tools}


def assert_compacts_at(point, say, stub, server):
    """opencode adds the reply, and version 2 the next prompt too, so the two requests keep a margin."""
    for used, compacts in ((point - 100, False), (point + 10, True)):
        stub.script(Reply("Noted.", usage=Usage(used)))
        say("Go on.")
        eventually(lambda: server.usage()["compactAt"], point.__eq__)
        say("More.")
        marks = [mark for each in server.ask("context/timeline")["requests"] for mark in each["marks"]]
        assert ("compaction" in marks) == compacts
