import pytest

from tests.analysis.builders import Loop, call, compact, labels, turns


@pytest.fixture
def session(pi):
    pi.say("Look at the Retry\n  policy (a.*b), 重试策略")
    call(pi, "read", "limit = 3\nlimit = 4", path="src/retry.py")
    call(pi, "bash", "ok", command='echo "a b" > C:\\out')
    pi.reply(1_000)
    return pi


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("retry POLICY", ["user message"]),
        ("(a.*b)", ["user message"]),
        ("重试", ["user message"]),
        ("src/retry.py", ["read src/retry.py", "read src/retry.py"]),
        ('"a b" > C:\\out', ['bash echo "a b" > C:\\out'] * 2),
        ("l.m.t", []),
        ("user message", []),
    ],
)
def test_text_is_literal_and_ignores_case_and_line_breaks(ask, session, text, expected):
    assert labels(ask("find", session, text=text)["matches"]) == expected


def test_text_is_quoted_only_on_request(ask, session):
    [match] = ask("find", session, text="limit")["matches"]
    assert (match["occurrences"], "excerpt" in match) == (2, False)
    assert (
        ask("find", session, text="limit", includeText=True)["matches"][0]["excerpt"] == "limit = 3 limit = 4"
    )


def test_the_request_in_which_it_dropped_out(ask, session):
    for _ in range(2):
        compact(session)
        turns(session, 3)
    answer, requests = ask("find", session, text="limit = 3"), ask("timeline", session)["requests"]
    [loss] = answer["dropped"]
    assert (answer["matches"], answer["unexamined"], labels(loss["matches"])) == (
        [],
        0,
        ["read src/retry.py"],
    )
    assert (loss["number"], loss["cause"]) == (4, "compaction")
    assert (loss["lastRequestId"], loss["requestId"]) == (requests[2]["id"], requests[3]["id"])


def test_it_is_about_to_drop_out_of_the_next_request(ask, session):
    compact(session)
    assert ask("find", session, text="limit")["matches"]
    answer = ask("find", session, text="limit", request="next")
    assert (answer["matches"], answer["dropped"][0]["requestId"]) == ([], "next")


def test_an_agent_that_slides_its_window_without_a_word(ask):
    loop = Loop(ask)
    for number in range(1, 9):
        loop.messages[1:] = loop.messages[1:][-4:]
        loop.send(f"topic number {number}", 1_000)
    [loss] = ask("find", loop, text="topic number 2")["dropped"]
    assert (loss["requestId"], loss["cause"]) == ("r5", None)
