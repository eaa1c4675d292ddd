"""Claude Code behind a cloud or a gateway, where the reply does not name the model as it was asked for."""

import json

import pytest

from ctx_sidecar.core.model_names import same_model
from tests.cli.test_statusline import show  # noqa: F401
from tests.support.claude_session import ClaudeSession
from tests.support.clock import CLOCK
from tests.support.direct import verdict
from tests.support.pi_session import record

PLAIN = "claude-sonnet-4-5-20250929"
ARN = "arn:aws:bedrock:eu-west-1:000000000000:"
RENAMED = [
    ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", PLAIN),
    (ARN + "application-inference-profile/a1b2c3", PLAIN),
    ("claude-sonnet-4-5@20250929", PLAIN),
    ("claude-opus-4-6", "harbour-large"),
    ("team-default", "harbour-large"),
]


class Gateway(ClaudeSession):
    """`model` is what is asked for. Only versions that log requests say so in the reply's row."""

    answers_as = None

    def add(self, row_type, **fields):
        if row_type == "assistant":
            fields["message"] |= {"model": self.answers_as}
            fields |= {"requestedModel": self.model} if self.logs_requests else {}
        return super().add(row_type, **fields)

    def route(self, asked, answered):
        self.model, self.answers_as = asked, answered


@pytest.fixture(params=[True, False], ids=["current", "2.1.200"])
def claude(request, home, workspace):
    return Gateway(home, workspace, logs_requests=request.param)


@pytest.fixture
def tell(show, claude):  # noqa: F811
    def run(frame=None, *arguments):
        claude.stamp(), claude.stamp()  # a state is dated to the millisecond
        shown = show(frame or claude.frame(), *arguments)
        claude.stamp(), claude.stamp()
        return shown

    return run


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0[1m]", PLAIN, True),
        (ARN + "inference-profile/eu.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", True),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet-20241022", True),
        ("anthropic/claude-sonnet-4.5", PLAIN, True),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", PLAIN, False),
        ("claude-3-5-sonnet@20240620", "claude-3-5-sonnet-20241022", False),
        ("deepseek-v3", "deepseek-v2", False),
    ],
)
def test_a_clouds_name_is_the_models_own(one, other, is_same):
    assert same_model(one, other) is is_same


@pytest.mark.parametrize("route", RENAMED)
@pytest.mark.parametrize("is_set_up_first", [True, False])
def test_another_name_in_the_reply_is_no_change_of_model(tell, direct, claude, route, is_set_up_first):
    claude.route(*route)
    if is_set_up_first:
        tell()
    for used, shown in ((40_000, "40k/200k 20%"), (50_000, "50k/200k 25%")):
        claude.turn(used)
        assert tell() == tell() == shown
        assert verdict(direct.usage(None, {"model": claude.model})) == (used, [])
    claude.say()
    claude.request()
    assert verdict(direct.usage()) == (50_000, ["newTurn"])
    assert "modelChange" not in json.dumps(direct.ask("context/timeline", {}))
    claude.reply(60_000)
    assert direct.usage()["sample"]["size"] == 200_000


@pytest.mark.parametrize("route", RENAMED)
@pytest.mark.parametrize("writes_row", [True, False])
def test_a_real_switch_is_stale_until_it_is_undone(tell, direct, claude, route, writes_row):
    claude.route(*route)
    claude.turn(40_000)
    tell()
    claude.model = "claude-haiku-4-5"
    if writes_row:
        claude.command("model", "Set model to Haiku 4.5")
    tell()
    assert verdict(direct.usage()) == (40_000, ["modelChange"])
    claude.route(*route)
    tell()
    assert verdict(direct.usage()) == (40_000, [])


def test_a_gateway_may_answer_with_another_claude(tell, direct, claude):
    claude.route("claude-opus-4-6", PLAIN)
    tell()
    claude.turn(40_000)
    assert tell() == "40k/200k 20%"
    claude.model = PLAIN
    tell()
    assert verdict(direct.usage()) == (40_000, ["modelChange"])


def test_a_switch_while_the_request_is_out_is_stale(tell, direct, claude):
    claude.route("claude-opus-4-6", "harbour-large")
    tell()
    claude.say()
    switched = claude.frame() | {"model": {"id": "claude-haiku-4-5"}}
    tell(switched)
    claude.reply(40_000)
    tell(switched)
    assert verdict(direct.usage()) == (40_000, ["modelChange"])


def test_the_hook_may_run_before_its_turn_is_in_the_file(tell, direct, claude):
    claude.route("claude-opus-4-6", "harbour-large")
    claude.turn(40_000)
    rows = claude.path.read_bytes()
    claude.path.write_bytes(b"")
    tell(claude.hook_input(), "--hook")
    claude.path.write_bytes(rows)
    answer = direct.usage()
    assert (verdict(answer), answer["sample"]["size"]) == ((40_000, []), 200_000)


@pytest.mark.parametrize("route", RENAMED)
@pytest.mark.parametrize("written", [True, False])
def test_a_rewind_is_no_change_of_model(tell, direct, claude, route, written):
    claude.route(*route)
    tell()
    leaf, reported = claude.turn(40_000), claude.last_usage
    tell()
    claude.turn(50_000)
    claude.rewind(leaf, written)
    claude.last_usage = reported
    if not written:
        tell()
    assert verdict(direct.usage()) == (40_000, [])


def test_a_window_that_is_recorded_without_a_model_is_the_renamed_replys(direct, claude):
    claude.route("claude-opus-4-6", "harbour-large")
    began = CLOCK.stamp()
    claude.say("hello")
    claude.request()
    claude.reply(1_000)
    direct.record(record("state", "claude-code", claude.id, size=400_000, since=began))
    assert direct.usage()["sample"]["size"] == 400_000
