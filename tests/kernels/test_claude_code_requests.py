"""Rebuilding Claude Code's requests, and telling their sources apart."""

import json
import random

import pytest

from tests.support.claude_session import SYSTEM, ClaudeSession, definition, reminder, text_part
from tests.support.direct import sources_of, tokens_by_category
from tests.support.pi_session import record

SKILLS = "- tides: Reads tide tables.\n- port:knots: Ties knots.\n- berths"
SERVERS = [
    "## port.office\nDepths are in metres.\n## Limits\nAsk once a minute.",
    "## cranes\nLift with care.",
]
MEMORY = (
    "Contents of /p/CLAUDE.md (project rules):\n\nMoor to starboard.\n\nContents of /p/b.md:\n\nBe brief."
)
SOURCES = {
    "Reads tide tables": ("skills", "tides"),
    "Ties knots": ("skills", "port:knots"),
    "- berths": ("skills", "berths"),
    "Depths are in metres": ("connectors", "port_office"),
    "Ask once a minute": ("connectors", "port_office"),
    "Lift with care": ("connectors", "cranes"),
    "mcp__cranes__lift": ("connectors", "cranes"),
    "- scout": ("systemPrompt", "subagents"),
    "Good morning": ("conversation", "user messages"),
}


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


def open_with_listings(claude):
    """Returns the rows' ids by attachment."""
    claude.say("Good morning.")
    deferred, agents = ["WebFetch", "mcp__cranes__lift"], ["- scout: Looks ahead."]
    listings = {
        "deferred_tools_delta": (
            "\n".join(["The following deferred tools:", *deferred]),
            {"addedLines": deferred},
        ),
        "agent_listing_delta": (f"Available agent types:\n{agents[0]}", {"addedLines": agents}),
        "mcp_instructions_delta": (
            "\n\n".join(["# MCP Server Instructions", *SERVERS]),
            {"addedNames": ["port.office", "cranes"], "addedBlocks": SERVERS},
        ),
        "skill_listing": (
            f"The following skills are available:\n\n{SKILLS}",
            {"content": SKILLS, "names": ["tides", "port:knots", "berths"]},
        ),
        "new_kind": ("Something that we have never seen.", {}),
    }
    return {kind: claude.attach(kind, text, **facts) for kind, (text, facts) in listings.items()}


def parts(direct, **params):
    return direct.breakdown(includeText=True, **params)


def as_recorded(direct, body):
    """The breakdown of a body that has no transcript beside it."""
    fields = {"requestId": "r1", "api": "anthropic-messages", "model": body["model"], "body": body}
    direct.record(record("request", "claude-code", "recorded", **fields))
    return direct.breakdown({"kernel": "claude-code", "id": "recorded"}, includeText=True)


def edit_rows(claude, edit):
    rows = filter(None, (edit(json.loads(line)) for line in claude.path.read_text().splitlines()))
    claude.path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("by_markers", [False, True])
def test_the_mixed_system_message_is_split_down_to_each_skill_server_and_file(direct, claude, by_markers):
    open_with_listings(claude)
    claude.attach("instructions", f"Codebase and user instructions are shown below.\n\n{MEMORY}", "user")
    claude.reply(1000)
    breakdown = as_recorded(direct, claude.sent) if by_markers else parts(direct)
    assert breakdown["coverage"] == "complete"
    expected = SOURCES | {
        "Moor to starboard": ("systemPrompt", "/p/CLAUDE.md"),
        "Be brief": ("systemPrompt", "/p/b.md"),
        "never seen": ("systemPrompt", "reminders"),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}
    sent = "".join(part["text"] for message in claude.sent["messages"] for part in message["content"])
    assert "".join(part["text"] for part in breakdown["parts"] if "messages" in part["source"]) == sent


def test_an_old_version_gives_what_its_rows_hold_and_names_the_rest(direct, home, workspace):
    claude = ClaudeSession(home, workspace, logs_requests=False)
    open_with_listings(claude)
    claude.attach("file", "", "user", filename="/p/a.txt", content={"file": {"content": "The quay is long."}})
    claude.reply(1000)
    breakdown = parts(direct)
    expected = SOURCES | {"The quay is long": ("conversation", "files")}
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}
    assert [gap["category"] for gap in breakdown["missing"]] == ["systemPrompt", "tools", "connectors"]


def test_each_part_names_the_row_that_it_came_from(direct, claude):
    rows = open_with_listings(claude)
    reply = claude.reply(1000, "Same.", calls=[("c1", "Read", {})], thinking="Hm.")
    result = claude.result("c1")
    again = claude.reply(2000, "Same.")
    claude.turn(3000)
    found = parts(direct)["parts"]
    assert [part["entryId"] for part in found if part["text"] == "Same."] == [reply, again]
    assert [part["entryId"] for part in found if part["toolCallId"]] == [reply, result]
    assert {part["entryId"] for part in found if part["category"] == "skills"} == {rows["skill_listing"]}


@pytest.mark.parametrize("by_markers", [False, True])
def test_a_skill_is_a_skill_and_the_words_beside_it_are_conversation(direct, claude, by_markers):
    claude.say("<command-message>tides</command-message>\n<command-name>/tides</command-name>")
    body = "Base directory for this skill: /p/t\n\nRead the table.\n\nARGUMENTS: at Bergen"
    claude.user([text_part(body)], isMeta=True)
    claude.reply(1000, calls=[("c1", "Skill", {"skill": "port:knots"})])
    claude.result("c1", "Launching skill: port:knots")
    claude.user([text_part("A bundled skill has no marker.")], isMeta=True)
    invoked = "The following skills were invoked:\n\n### Skill: berths\n\nCount them."
    claude.attach("invoked_skills", invoked, skills=[{"name": "berths"}])
    claude.reply(2000)
    breakdown = as_recorded(direct, claude.sent) if by_markers else parts(direct)
    assert sources_of(breakdown, "Read the table") == [("skills", "tides")]
    assert sources_of(breakdown, "at Bergen") == [("conversation", "user messages")]
    assert sources_of(breakdown, "port:knots") == [("skills", "port:knots")] * 2
    assert sources_of(breakdown, "no marker") == [("skills", "port:knots")]
    assert sources_of(breakdown, "Count them") == [("skills", "berths")]


def test_sealed_thinking_belongs_to_its_reply(direct, claude):
    claude.say()
    reply = claude.reply(1000, thinking="SEALED")
    claude.path.write_text(claude.path.read_text().replace("SEALED", ""))
    (sealed,) = (part for part in parts(direct, request="next")["parts"] if part["kind"] == "thinking")
    assert sealed["entryId"] == reply


def test_markers_that_are_only_quoted_stay_conversation(direct, claude):
    quoted = reminder("The following skills are available:\n\n- fake: Not a skill.")
    claude.say(quoted)
    claude.reply(1000, quoted, calls=[("c1", "Read", {})])
    claude.result("c1", quoted)
    claude.reply(2000)
    claude.turn(3000, "Base directory for this skill: /fake")
    assert {category for category, _ in sources_of(parts(direct), "fake")} == {"conversation"}


def test_a_reminder_that_was_folded_into_a_result_is_taken_out_of_it(direct, claude):
    claude.say()
    claude.reply(1000, calls=[("c1", "Read", {})])
    claude.result("c1", f"The quay is long.\n\n{reminder('Moor to starboard.')}")
    rendered = [{"content": reminder("Moor to starboard.")}]
    claude.add("attachment", attachment={"type": "nested_memory", "path": "/p/CLAUDE.md"}, rendered=rendered)
    claude.reply(2000)
    breakdown = parts(direct)
    assert sources_of(breakdown, "The quay") == [("conversation", "Read")]
    assert sources_of(breakdown, "starboard") == [("systemPrompt", "/p/CLAUDE.md")]


def test_installed_skills_count_only_by_their_listing(direct, claude, workspace):
    (workspace / ".claude/skills/tides").mkdir(parents=True)
    (workspace / ".claude/skills/tides/SKILL.md").write_text("Many words of a body. " * 5000)
    open_with_listings(claude)
    claude.reply(1000)
    assert 10 < tokens_by_category(parts(direct))["skills"] < 100


def test_each_mcp_tool_has_its_own_size_and_carries_no_shared_overhead(direct, claude):
    def sizes():
        claude.turn(1000)
        return {
            part["label"]: part["tokens"] for part in parts(direct)["parts"] if part["kind"] == "definition"
        }

    claude.tools = [definition("mcp__port__small"), definition("mcp__port__large", "Many words. " * 200)]
    few = sizes()
    assert few["mcp__port__large"] > 5 * few["mcp__port__small"]
    assert few["mcp__port__small"] < 100
    claude.tools = claude.tools + [definition(f"mcp__port__tool{n}") for n in range(60)]
    assert few.items() < sizes().items()


def test_a_deferred_schema_counts_only_once_it_is_loaded(direct, claude):
    claude.tools = [definition("mcp__cranes__lift", "Lifts a container.", defer_loading=True)]
    claude.say()
    claude.reply(1000, calls=[("c1", "ToolSearch", {"query": "select:mcp__cranes__lift"})])
    assert sources_of(parts(direct), "Lifts a container") == []
    claude.result("c1", [{"type": "tool_reference", "tool_name": "mcp__cranes__lift"}])
    claude.reply(2000)
    assert sources_of(parts(direct), "mcp__cranes__lift") == [("connectors", "cranes")] * 3


def test_an_earlier_request_keeps_its_own_prompt(direct, claude):
    claude.turn(1000)
    claude.system = "The office has moved."
    claude.turn(2000)
    assert sources_of(parts(direct, request="first"), SYSTEM) == sources_of(parts(direct), "has moved") != []
    assert sources_of(parts(direct, request="first"), "has moved") == sources_of(parts(direct), SYSTEM) == []


@pytest.mark.parametrize("logs_requests", [True, False])
def test_a_compaction_leaves_the_summary_and_the_rows_that_it_kept(direct, home, workspace, logs_requests):
    claude = ClaudeSession(home, workspace, logs_requests=logs_requests)
    claude.say("Dropped.")
    claude.compact("Summary.", kept=[claude.reply(1000, "Kept."), claude.end_turn()])
    claude.say("New.")
    projected = parts(direct, request="next")
    claude.reply(500)
    for breakdown in (projected, parts(direct)):
        held = [
            (part["kind"], part["text"]) for part in breakdown["parts"] if part["category"] == "conversation"
        ]
        assert held == [("summary", "Summary."), ("message", "Kept."), ("message", "New.")]


def test_results_that_an_old_version_cleared_no_longer_count(direct, home, workspace):
    claude = ClaudeSession(home, workspace, logs_requests=False)
    claude.say()
    claude.reply(1000, calls=[("c1", "Read", {})])
    claude.result("c1", "The quay is long.")
    claude.reply(2000)
    claude.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["c1"]})
    assert direct.usage()["staleReasons"] == ["historyRewritten"]
    claude.turn(1500)
    assert sources_of(parts(direct), "The quay") == []


def test_a_failed_request_can_be_broken_down(direct, claude):
    claude.say("Too long.")
    claude.fail()
    breakdown = parts(direct)
    assert (breakdown["request"]["state"], breakdown["coverage"], breakdown["total"]) == (
        "failed",
        "complete",
        None,
    )
    claude.turn(1000)
    assert sources_of(parts(direct), "No.") == []


@pytest.mark.parametrize(
    ("row_type", "change", "gaps", "unknown"),
    [
        ("api-request-shape", None, {"systemPrompt", "tools", "connectors"}, SYSTEM),
        (
            "api-request-shape",
            {"shape": {"system": SYSTEM, "tools": 7}},
            {"tools", "connectors"},
            "one thing",
        ),
        ("api-request-blob", None, {"conversation"}, "Reads tide tables"),
        ("api-request", None, {"systemPrompt", "tools", "connectors"}, SYSTEM),
        ("api-request", {"base": "gone"}, {"conversation"}, "Good morning"),
        ("api-request", {"keep": 0, "tail": ["a", "b"]}, {"conversation"}, "the reply itself"),
    ],
)
def test_a_request_that_cannot_be_rebuilt_is_partial_and_never_wrong(
    direct, claude, row_type, change, gaps, unknown
):
    open_with_listings(claude)
    claude.reply(1000)
    claude.say("Last words.")
    claude.reply(2000, "This is the reply itself.")
    edit_rows(claude, lambda row: row if row["type"] != row_type else change and row | change)
    breakdown = parts(direct)
    assert (breakdown["coverage"], breakdown["total"]) == ("partial", 2000)
    assert {gap["category"] for gap in breakdown["missing"]} == gaps
    assert (len(sources_of(breakdown, "Last words")), sources_of(breakdown, unknown)) == (1, [])


def test_the_log_lists_the_whole_history_of_a_thread_that_the_provider_holds(direct, claude):
    claude.turn(1000, "First words.")
    claude.turn(2000)
    thread = {"thread": {"type": "continue"}}
    edit_rows(claude, lambda row: row | thread if row["type"] == "api-request" else row)
    breakdown = parts(direct)
    assert (breakdown["coverage"], len(sources_of(breakdown, "First words"))) == ("complete", 1)


@pytest.mark.parametrize("seed", range(3))
def test_fields_of_the_wrong_type_never_crash(direct, claude, seed):
    rows = open_with_listings(claude)
    claude.reply(1000, calls=[("c1", "Skill", {"skill": "tides"})], thinking="Hm.")
    claude.result("c1", "Launching skill: tides")
    claude.compact(kept=[claude.reply(2000)])
    claude.turn(3000)
    claude.rewind(rows["new_kind"], written=True)
    claude.say()
    claude.fail()
    claude.turn(4000)
    claude.request()
    chance, whole = random.Random(seed), claude.path.read_text()

    def spoilt(value):
        if chance.random() < 0.03:
            return chance.choice([None, True, -1, 1.5, "", "x", [], [[]], {}, {"type": []}, [{"type": {}}]])
        if isinstance(value, dict):
            return {key: spoilt(inner) for key, inner in value.items()}
        return [spoilt(item) for item in value] if isinstance(value, list) else value

    for _ in range(12):
        claude.path.write_text(whole)
        edit_rows(claude, spoilt)
        assert (direct.usage(claude.ref)["sample"] or {}).get("used") in (None, 1000, 2000, 3000, 4000)
        for request in ("latest", "first", "next"):
            breakdown = direct.breakdown(claude.ref, request=request)
            assert breakdown["counted"] == sum(part["tokens"] or 0 for part in breakdown["parts"])
