"""`ctx-sidecar acp` between the ACP SDK's own client and real agents, with no `setup`."""

import json
import os
import re
import shlex
from itertools import groupby

import pytest

from tests.live import acp_kernels, claude_code, opencode, test_codex, test_gemini_cli
from tests.live.acp import AcpEditor, adapter, node
from tests.live.child import eventually
from tests.live.pi_family import agent as pi_family
from tests.live.stub_model import Reply, StubModel
from tests.support.client import COMMAND, clean_environment

pytestmark = pytest.mark.live


def omp(home, workspace, stub):
    pi_family.configure("omp", home, workspace, stub)
    command = [*pi_family.command("omp"), "--mode", "acp", "--model", "stub-chat/alpha"]
    return command, clean_environment(home, **pi_family.OFFLINE), "stub-chat/beta"


def pi(home, workspace, stub):
    pi_family.configure(
        "pi", home, workspace, stub, settings={"defaultProvider": "stub-chat", "defaultModel": "alpha"}
    )
    (script := home / "pi").write_text(
        f'#!/bin/sh\nexec {shlex.join(map(str, pi_family.command("pi")))} "$@"\n'
    )
    script.chmod(0o755)
    environment = clean_environment(home, PI_ACP_PI_COMMAND=str(script), **pi_family.OFFLINE)
    return adapter("pi-acp"), environment, "stub-chat/beta"


def claude(home, workspace, stub):
    return adapter("claude-agent-acp"), claude_code.environment(home, stub), "haiku"


def codex(home, workspace, stub):
    return (
        adapter("codex-acp"),
        test_codex.prepare(home, stub) | {"NO_BROWSER": "1"},
        test_codex.CLASSIC_MODEL,
    )


def gemini(home, workspace, stub):
    command = [*test_gemini_cli.command(), "--acp", "-m", "gemini-2.5-pro"]
    return command, test_gemini_cli.prepare(home, workspace, stub), None


def open_code(home, workspace, stub):
    return [opencode.executable(), "acp"], opencode.prepare(home, workspace, stub), "stub/large"


def kilo(home, workspace, stub):
    return [opencode.kilo_executable(), "acp"], opencode.prepare(home, workspace, stub, "KILO"), "stub/large"


def with_own_acp(prepare, flag, other_model):
    def agent(home, workspace, stub):
        command, environment = prepare(home, stub)
        return [*command, flag], environment, other_model

    return agent


# Each prepares its agent, and gives its command, its environment and another model to switch to.
AGENTS = {
    "omp": omp,
    "pi": pi,
    "claude-code": claude,
    "codex": codex,
    "gemini-cli": gemini,
    "opencode": open_code,
    "kilo": kilo,
    "copilot-cli": with_own_acp(acp_kernels.copilot_cli, "--acp", None),
    "qwen-code": with_own_acp(acp_kernels.qwen_code, "--acp", "model-b(openai)"),
    "kimi-code": with_own_acp(acp_kernels.kimi_code, "acp", "b"),
}


def is_side(request):
    """Titles and the like. A turn ends in the question itself."""
    messages = request.body.get("messages") or request.body.get("input") or request.body["contents"]
    asked = [json.dumps(message) for message in messages if message.get("role") == "user"]
    last = next(text for text in reversed(asked) if '"content": "<system-reminder>' not in text)
    has_tools = "input" in request.body or request.body.get("tools")
    return not (has_tools and re.search(r'("|datetime>\\n\\n)Question \d\?"', last))


def prepared(kernel, home, workspace, stub):
    command, environment, other_model = AGENTS[kernel](home, workspace, stub)
    environment["PATH"] = f"{node().parent}{os.pathsep}{environment['PATH']}"
    return command, environment, other_model


def logged(command, log):
    """The command, with copies of all that it reads and writes."""
    return ["sh", "-c", 'tee "$0.in" | "$@" | tee "$0.out"', log, *command]


def lines_of(log, side):
    return log.with_suffix(side).read_bytes().splitlines()


def outline(editor):
    """What the editor was told, without what differs from run to run: ids, times, and unasked news."""
    told = (
        message.get("update") or {"sessionUpdate": "answer", **message["result"]}
        for message in editor.messages
    )
    kept = [
        each for each in told if each["sessionUpdate"] in ("answer", "agent_message_chunk", "usage_update")
    ]
    return [
        key
        for key, _ in groupby(
            (each["sessionUpdate"], each.get("stopReason"), each.get("size")) for each in kept
        )
    ]


def have_turn(editor, question):
    start, answer = len(editor.messages), editor.prompt(question)
    if not editor.updates("usage_update", start):  # Kimi Code sends it after its answer
        editor.wait_for(lambda message: "size" in message.get("update", {}))
    return answer


def converse(editor, stub):
    editor.open()
    for number in (1, 2):
        stub.script(Reply(f"Answer {number}."))
        assert f"Answer {number}." in have_turn(editor, f"Question {number}?")


@pytest.mark.parametrize("kernel", AGENTS)
def test_an_agent_through_the_tap(kernel, tmp_path, home, workspace, server):
    (other_workspace := tmp_path / "alone" / "project").mkdir(parents=True)
    with StubModel(is_side) as alone:
        command, environment, _ = prepared(kernel, other_workspace.parent, other_workspace, alone)
        with AcpEditor(command, environment, other_workspace) as untapped:
            converse(untapped, alone)

    outer, inner = tmp_path / "outer", tmp_path / "inner"
    with StubModel(is_side) as stub:
        command, environment, other_model = prepared(kernel, home, workspace, stub)
        tapped = logged([*COMMAND, "acp", "--", *logged(command, inner)], outer)
        with AcpEditor(tapped, environment, workspace) as editor:
            converse(editor, stub)
            assert outline(editor) == outline(untapped) and len(stub.turns) == len(alone.turns) == 2

            def assert_current():
                def look():
                    sample = (usage := server.usage())["sample"] or {}
                    return sample.get("used"), sample.get("size"), sample.get("source"), usage["status"]

                size = editor.updates("usage_update")[-1]["size"]
                eventually(look, (stub.turns[-1].usage.prompt, size, "provider", "current").__eq__)
                identity = server.usage()["identity"]
                assert (identity["kernel"], identity["sessionId"]) == (kernel, editor.session_id)

            assert_current()
            listed = eventually(lambda: editor.updates("available_commands_update"))
            assert all(each["availableCommands"][-1]["name"] == "ctx" for each in listed)
            report = editor.prompt("/ctx")
            assert f"{stub.turns[-1].usage.prompt:,} of " in report and re.search(
                r"\d +Conversation|% +Conversation", report
            )
            assert len(stub.turns) == 2
            assert_current()

            if other_model:
                editor.ask(
                    "session/set_config_option",
                    sessionId=editor.session_id,
                    configId="model",
                    value=other_model,
                )
                eventually(lambda: server.usage()["staleReasons"], ["modelChange"].__eq__)
                have_turn(editor, "Question 3?")
                assert stub.turns[-1].model != stub.turns[0].model
                assert_current()

    assert [line for line in lines_of(outer, ".in") if b'"/ctx"' not in line] == lines_of(inner, ".in")
    [ctx_id] = [json.loads(line)["id"] for line in lines_of(outer, ".in") if b'"/ctx"' in line]
    said = lines_of(inner, ".out")
    for line in lines_of(outer, ".out"):
        message = json.loads(line)
        if commands := message.get("params", {}).get("update", {}).get("availableCommands"):
            assert commands.pop()["name"] == "ctx"
            if said and json.loads(said[0]) == message:
                said.pop(0)
            else:
                assert commands == []
        elif b'"text":"# Context' not in line and ("method" in message or message["id"] != ctx_id):
            assert line == said.pop(0)
    assert said == []


def test_ctx_in_version_2_of_the_protocol(home, workspace, server):
    with StubModel(is_side) as stub:
        command, environment, _ = prepared("claude-code", home, workspace, stub)
        with AcpEditor([*COMMAND, "acp", "--", *command], environment, workspace, version=2) as editor:
            editor.open()
            assert editor.prompt("Question 1?") == "Noted."
            size = editor.updates("usage_update")[-1]["size"]
            eventually(lambda: (server.usage()["sample"] or {}).get("size"), lambda found: found == size)
            assert f"{stub.turns[-1].usage.prompt:,} of " in editor.prompt("/ctx")
            assert editor.updates("available_commands_update")[-1]["availableCommands"][-1]["name"] == "ctx"
            assert editor.prompt("Question 2?") == "Noted." and len(stub.turns) == 2
