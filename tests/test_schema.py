"""Holds `ctx-sidecar schema` to what the real server takes and answers."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.analysis.builders import call, tool, words
from tests.support.client import Refused, run_cli
from tests.support.pi_session import PiSession, record

SCHEMA = json.loads((Path(__file__).parent.parent / "docs/protocol.schema.json").read_text(encoding="utf-8"))
BODY = {"messages": [{"role": "user", "content": "hello"}]}
HINT = {"category": "skills", "group": "pilot", "text": "hello"}


def closed(node):
    """The schema, with a field that it does not name made a fault. The protocol itself allows those."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    inner = {key: value if key == "allOf" else closed(value) for key, value in node.items()}
    return inner | {"unevaluatedProperties": False} if "$ref" in node else inner


def faults(value, reference):
    validator = Draft202012Validator(closed({"$defs": SCHEMA["$defs"], **reference}))
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def request_record(**fields):
    return record("request", requestId="r1", api="openai-chat", model="gpt-4o", **fields)


def test_the_command_prints_the_committed_schema_and_it_is_valid(home):
    done = run_cli(home, "schema")
    assert (done.returncode, json.loads(done.stdout)) == (0, SCHEMA)
    Draft202012Validator.check_schema(SCHEMA)


def test_every_method_takes_and_answers_what_the_schema_says(server, pi, workspace):
    asked = set()

    def ask(name, **params):
        method = SCHEMA["methods"][f"context/{name}"]
        answer = server.ask(f"context/{name}", params)
        assert (name, faults(params, method["params"]), faults(answer, method["result"])) == (name, [], [])
        asked.add(f"context/{name}")
        return answer

    assert ask("usage")["sample"] is None
    pi.system({"role": "You help."}, [tool("read")])
    pi.say("needle")
    call(pi, "read", words(12_000), used=200, path="long.md")
    kept = pi.reply(15_000, cost=0.1)
    report = ask("breakdown", by="group", top=1, budget=9_000, findings=True, includeText=True)
    assert all(report[field] for field in ("sums", "largest", "budget", "findings"))
    ask("partText", requestId=report["request"]["id"], partId=report["parts"][0]["id"])
    assert ask("findings")["findings"]
    assert ask("panel", filter="needle")["matches"]

    pi.compact(kept)
    pi.turn(300)
    assert ask("panel", chartWidth=2, more=[], withTitle=True, number=1)["chart"]["bars"]
    assert ask("timeline")["requests"]
    assert ask("diff", includeText=True)["compaction"]
    assert ask("find", text="needle", includeText=True)["dropped"]
    assert ask("check", budgets={"total": 100})["verdicts"]
    ask("breakdown", session=None, expect=None, request=None, detail=None, includeText=None)

    subscription = ask("subscribe", session=pi.ref)["subscriptionId"]
    pi.turn(400)
    assert faults(server.change("sample"), SCHEMA["notifications"]["context/didChange"]["params"]) == []
    ask("unsubscribe", subscriptionId=subscription)

    records = [
        record("state", cwd=str(workspace), size=1_000),
        record("snapshot", systemPrompt=["You help."]),
        record("hints", sources=[HINT]),
        request_record(body=BODY),
        record("usage", requestId="r1", usage={"prompt_tokens": 9}),
        record("end", requestId="r1", outcome="aborted"),
    ]
    ask("record", records=records)
    assert ask("sessions", limit=1)["cursor"]
    assert ask("overview", since="7d")["sessionCount"] == 2
    assert ask("overviewText", width=60)["lines"]
    assert ask("ping") == {}
    assert ask("setup", kernel="pi", dryRun=True)["changes"]
    assert asked == SCHEMA["methods"].keys()


def test_a_saved_breakdown_is_a_baseline(server, pi):
    pi.turn(100)
    params = {"baseline": server.breakdown(), "maxGrowth": {"total": 5}}
    Draft202012Validator(SCHEMA | SCHEMA["methods"]["context/check"]["params"]).validate(params)
    assert server.ask("context/check", params)["passed"]


def test_a_results_field_is_required_unless_it_can_be_unset():
    part = SCHEMA["$defs"]["Part"]
    assert part["properties"].keys() - part["required"] == {"text"}


def test_the_data_of_failures(server, pi, home):
    PiSession(home, home / "elsewhere", pi.id, kernel="omp")
    questions = {
        "sessionNotFound": {"session": {"id": "nobody"}},
        "ambiguousSession": {"session": {"id": pi.id}},
        "identityMismatch": {"session": pi.ref, "expect": {"model": "another"}},
    }
    for kind, params in questions.items():
        with pytest.raises(Refused) as refusal:
            server.ask("context/usage", params)
        assert (refusal.value.kind, faults(refusal.value.data, SCHEMA["errorData"])) == (kind, [])


def test_what_the_server_refuses_the_schema_refuses(server):
    for name, params in [
        ("context/record", {"records": [request_record()]}),
        ("context/record", {"records": [request_record(body=None)]}),
        ("context/record", {"records": [record("hints")]}),
        ("context/record", {"records": None}),
        ("context/sessions", {"limit": 0}),
        ("context/check", {"budgets": {"everything": 1}}),
    ]:
        with pytest.raises(Refused) as refusal:
            server.ask(name, params)
        assert refusal.value.code == -32602
        assert faults(params, SCHEMA["methods"][name]["params"]), params
