"""Which recorded request belongs to which reply, where no response id says so."""

import json

import pytest

from tests.support.direct import chat, verdict
from tests.support.pi_session import record

MINE = {"kernel": "mine", "id": "m1"}
AN_HOUR_ON = "2099-01-01T00:00:00Z"


def last_stamp(session):
    return json.loads(session.path.read_text().splitlines()[-1])["timestamp"]


def origin(direct):
    return direct.breakdown(request="answered")["request"]["origin"]


def test_a_request_on_an_abandoned_branch_is_not_a_later_replys(direct, omp):
    trunk = omp.turn(1000)
    direct.record(omp.record("request", requestId="r2", leafId=omp.say(), **chat("abandoned")))
    omp.leaf = trunk
    omp.turn(3000)
    assert origin(direct) == "transcript"


@pytest.mark.parametrize("fate", ["failed", "for another model", "long before the prompt"])
def test_a_request_that_cannot_have_given_a_reply_is_not_tied_to_it(direct, omp, fate):
    model = "gpt-4.1" if fate == "for another model" else "gpt-4o"
    direct.record(omp.record("request", requestId="r1", **chat("hi", model=model)))
    if fate == "failed":
        direct.record(omp.record("end", requestId="r1", outcome="failed"))
    if fate == "long before the prompt":
        omp.add("message", message={"role": "user", "content": "again"}, timestamp=AN_HOUR_ON)
        reply = {"role": "assistant", "model": "gpt-4o", "usage": {"input": 3000}}
        omp.add("message", message=reply, timestamp=AN_HOUR_ON)
    else:
        omp.turn(3000)
    assert origin(direct) == "transcript"


def test_a_request_sent_in_the_millisecond_of_a_reply_follows_it(direct, omp):
    leaf = omp.turn(1000)
    direct.record(omp.record("request", requestId="r2", leafId=leaf, **chat("hi")) | {"at": last_stamp(omp)})
    assert (verdict(direct.usage()), direct.breakdown()["request"]["state"]) == (
        (1000, ["newTurn"]),
        "pending",
    )


def test_a_state_in_the_millisecond_of_the_last_entry_holds(direct, omp):
    first = omp.turn(1000)
    omp.turn(2000)
    at = {"at": last_stamp(omp)}
    direct.record(omp.record("state", changed=["compaction"]) | at)
    assert verdict(direct.usage()) == (2000, ["compaction"])
    direct.record(omp.record("state", leafId=first) | at)
    assert verdict(direct.usage())[0] == 1000


def test_a_state_is_no_rewind_when_its_leaf_grew_within_that_millisecond(direct, omp):
    leaf = omp.turn(1000)
    omp.compact(leaf)
    direct.record(omp.record("state", leafId=leaf) | {"at": last_stamp(omp)})
    assert verdict(direct.usage()) == (1000, ["compaction"])


def test_what_a_host_says_in_mid_flight(direct, omp):
    omp.say()
    direct.record(omp.record("state", changed=["newTurn", "configChange"]))
    omp.reply(1000)
    assert verdict(direct.usage()) == (1000, ["configChange"])


def test_the_agent_works_on_between_a_usage_record_and_its_reply(direct, omp):
    direct.record(omp.record("request", requestId="r1", leafId=omp.say(), **chat("hi")))
    direct.record(omp.record("usage", requestId="r1", usage={"input": 1000}))
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((1000, []), "working")
    omp.reply(1000)
    assert (direct.usage()["sample"]["requestId"], direct.usage()["activity"]) == ("r1", "idle")


def test_a_rewind_keeps_the_live_model(direct, pi):
    first = pi.turn(1000)
    pi.set_model("gpt-4.1")
    pi.turn(2000)
    direct.record(pi.record("state", leafId=first))
    assert verdict(direct.usage()) == (1000, ["modelChange"])


def test_a_state_without_a_model_speaks_of_the_one_in_force(direct, pi):
    direct.record(pi.record("state", size=8000, kernelUsed=500))
    pi.set_model("gpt-4.1")
    usage = direct.usage()
    assert (verdict(usage), usage["sample"]["size"]) == ((500, ["modelChange"]), 8000)
    pi.turn(1000)
    assert direct.usage()["sample"]["size"] is None


def exchange(direct, name, used, **fields):
    direct.record(record("request", requestId=name, **chat("hi"), **fields))
    direct.record(record("usage", requestId=name, usage={"prompt_tokens": used}))


def test_without_a_transcript_a_hosts_own_leaves_mark_its_branches(direct):
    for name, used in (("1", 100), ("2", 200)):
        exchange(direct, f"r{name}", used)
        direct.record(record("state", leafId=f"reply-{name}"))
    trunk = direct.usage(MINE)["identity"]["branchId"]
    direct.record(record("state", leafId="reply-1"))
    rewound = direct.usage(MINE, {"leafId": "reply-1"})
    assert (verdict(rewound), rewound["identity"]["branchId"] != trunk) == ((100, []), True)
    direct.record(record("request", requestId="r3", leafId="prompt-3", **chat("hi")))
    grown = direct.usage(MINE, {"leafId": "prompt-3", "branchId": rewound["identity"]["branchId"]})
    assert verdict(grown) == (100, ["newTurn"])


def test_a_parent_that_is_a_side_call_does_not_cut_the_history(direct):
    exchange(direct, "r1", 100)
    exchange(direct, "title", 9, purpose="side")
    direct.record(record("request", requestId="r2", parentRequestId="title", **chat("hi")))
    assert verdict(direct.usage(MINE)) == (100, ["newTurn"])


def test_usage_whose_request_is_lost_still_ends_the_old_figure(direct):
    exchange(direct, "r1", 100)
    direct.record(record("usage", requestId="lost", usage={"prompt_tokens": 200}))
    assert verdict(direct.usage(MINE)) == (100, ["newTurn"])
