"""Rows that Claude Code writes late, twice, or in the middle of a response."""

import pytest

from tests.support.claude_session import ClaudeSession, text_part
from tests.support.direct import verdict


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace, logs_requests=False)


def sent(direct):
    timeline = direct.ask("context/timeline", {})
    return len(timeline["requests"]), timeline["sent"]


@pytest.mark.parametrize("subtype", ["api_error", "informational"])
def test_a_notice_that_was_held_back_is_no_rewind(direct, claude, subtype):
    claude.turn(1_000)
    prompt, failed_at = claude.say(), claude.stamp()
    claude.reply(2_000)
    branch = direct.usage()["identity"]["branchId"]
    claude.leaf = prompt
    for _ in range(2):
        claude.add("system", subtype=subtype, timestamp=failed_at)
    assert verdict(direct.usage()) == (2_000, [])
    claude.turn(4_000)
    assert (sent(direct), direct.usage()["identity"]["branchId"]) == ((3, 7_000), branch)


@pytest.mark.parametrize("has_row_between", [True, False])
def test_copies_that_a_second_compaction_hangs_from_are_passed_over(direct, claude, has_row_between):
    claude.turn(30_000)
    copied_leaf, copies = claude.turn(160_000), claude.path.read_bytes()
    claude.compact()
    claude.turn(20_000)
    with claude.path.open("ab") as file:
        file.write(copies)
    claude.leaf = copied_leaf
    if has_row_between:
        claude.end_turn()
    claude.compact()
    used, reasons = verdict(direct.usage())
    assert (used, reasons[0]) == (20_000, "compaction")
    claude.turn(5_000)
    assert sent(direct) == (4, 215_000)


@pytest.mark.parametrize("output", ["Nothing is running.", "Set model to Sonnet 4.5"])
def test_a_command_in_the_middle_of_a_response_does_not_make_it_two(direct, claude, output):
    def command(_):
        for text in (
            "<command-name>/x</command-name>",
            f"<local-command-stdout>{output}</local-command-stdout>",
        ):
            claude.add("system", subtype="local_command", content=text)

    claude.say()
    claude.reply(3_000, calls=[("c1", "Bash", {}), ("c2", "Bash", {})], between=command)
    assert sent(direct) == (1, 3_000)


PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}


@pytest.mark.parametrize(
    ("kind", "facts"),
    [
        ("queued_command", {"prompt": [text_part("Like this."), IMAGE]}),
        ("queued_command", {"prompt": [IMAGE]}),
        ("file", {"content": {"type": "image", "file": {"base64": PIXEL, "type": "image/png"}}}),
    ],
)
def test_an_image_that_only_an_attachment_holds_is_counted(direct, claude, kind, facts):
    claude.say()
    claude.attach(kind, "", **facts)
    claude.reply(2_000)
    images = [part for part in direct.breakdown()["parts"] if part["kind"] == "image"]
    assert [(part["category"], part["tokens"] > 0) for part in images] == [("conversation", True)]
