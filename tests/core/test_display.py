"""The status item's words and level."""

import os
import time

import pytest

from ctx_sidecar.core.text.wording import short_count
from tests.support.pi_session import PiSession


@pytest.fixture
def windowed(direct, pi):
    direct.record(pi.record("state", model="gpt-4o", size=100_000, compactAt=0))
    return pi


def shown(usage):
    return usage["display"]["text"], usage["display"]["level"]


@pytest.mark.parametrize(("used", "level"), [(74_000, "ok"), (75_000, "warning"), (90_000, "critical")])
def test_levels(direct, windowed, used, level):
    windowed.turn(used)
    assert shown(direct.usage()) == (f"pi {used // 1000}k/100k {used // 1000}%", level)


def test_levels_follow_the_settings_and_the_nearer_limit(direct, windowed):
    windowed.turn(38_000)
    direct.sidecar.settings_file.overrides = {"warningPercent": 30}
    assert direct.usage()["display"]["level"] == "warning"
    direct.record(windowed.record("state", model="gpt-4o", compactAt=40_000))
    assert shown(direct.usage()) == ("pi 38k/40k 95% (to compaction)", "critical")
    assert direct.usage()["sample"]["percent"] == 38


def test_a_large_next_request_raises_the_level(direct, windowed):
    windowed.turn(70_000)
    windowed.say("word " * 6000)
    assert direct.usage_with_next()["display"]["level"] == "warning"


def test_the_text_keeps_one_shape_in_a_tool_loop(direct, windowed):
    windowed.say()
    windowed.reply(20_000, calls=[("c1", "read", {})])
    current = direct.usage()
    windowed.result("c1", "read", "text")
    stale = direct.usage()
    assert (current["status"], stale["status"]) == ("current", "stale")
    assert shown(current) == shown(stale) == ("pi 20k/100k 20% …", "ok")
    assert "Last measured" in stale["display"]["tooltip"]


def test_a_turn_that_has_long_been_silent_is_not_called_working(direct, pi):
    pi.turn(20_000)
    pi.say()
    os.utime(pi.path, (time.time() - 3600,) * 2)
    usage = direct.usage()
    assert usage["activity"] == "unknown"
    assert "last measured" in usage["display"]["text"]


def test_a_compaction_drops_the_old_level_and_shows_an_estimate(direct, windowed):
    windowed.system({"preamble": "Be brief."})
    windowed.compact(windowed.turn(95_000))
    assert shown(direct.usage()) == ("pi compacted, last measured 95k", "ok")
    usage = direct.usage_with_next()
    assert shown(usage) == (f"pi ~{usage['next']['used']} (estimate after compaction)", "ok")


def test_moving_to_a_smaller_model_warns_that_it_may_not_fit(direct, pi):
    direct.record(pi.record("state", model="gpt-4o", size=1_000_000))
    pi.turn(300_000)
    direct.record(pi.record("state", model="small", size=200_000))
    assert shown(direct.usage()) == ("pi last measured 300k/1M 30% (model changed, may not fit)", "critical")


def test_an_unknown_window_gives_no_percentage_and_names_the_command(direct, home, workspace):
    PiSession(home, workspace, model="acme-9").turn(175_000)
    usage = direct.usage()
    assert (shown(usage), usage["assumed"]) == (("pi 175k tokens", "ok"), None)
    assert "ctx-sidecar setup pi" in usage["display"]["tooltip"]


def test_an_assumed_window_is_marked_and_stays_out_of_the_sample(direct, pi):
    pi.turn(64_000)
    usage = direct.usage()
    assert (usage["sample"]["size"], usage["assumed"]) == (
        None,
        {"size": 128_000, "percent": 50, "source": "catalog"},
    )
    assert usage["display"]["text"] == "pi 64k/128k (assumed) 50%"
    direct.sidecar.settings_file.overrides = {"windows": {"gpt-4*": 80_000}}
    assert direct.usage()["assumed"] == {"size": 80_000, "percent": 80, "source": "setting"}


def test_names_cannot_carry_terminal_escapes(direct, home, workspace):
    PiSession(home, workspace, model="evil\x1b[2J\nmodel").turn(1000)
    display = direct.usage()["display"]
    assert "\x1b" not in display["text"] + display["tooltip"]
    assert "[2J model" in display["tooltip"]


@pytest.mark.parametrize(
    ("tokens", "text"),
    [(950, "950"), (17_071, "17.1k"), (262_144, "262k"), (999_600, "1M"), (1_048_576, "1.05M")],
)
def test_short_counts(tokens, text):
    assert short_count(tokens) == text


def test_an_assumed_window_that_any_request_has_exceeded_stays_out(direct, pi):
    direct.sidecar.settings_file.overrides = {"windows": {"gpt-4o": 200_000}}
    pi.compact(pi.turn(300_000))
    for used in (120_000, 121_000):
        pi.turn(used)
        usage = direct.usage()
        assert (usage["assumed"], usage["display"]["level"]) == (None, "ok")
        assert "a request of 300,000" in usage["display"]["tooltip"]
