"""Rebuilding a Codex request, and telling whose each part is."""

import json

import pytest

from ctx_sidecar.kernels.codex import KERNEL
from ctx_sidecar.providers import parse_request
from tests.support.codex_session import BASE_PROMPT, CodexSession
from tests.support.direct import sources_of, tokens_by_category

SKILLS = """<skills_instructions>
## Skills
### Skill roots
- `r0` = `/skills`
### Available skills
- knots: Ties things. (file: r0/knots/SKILL.md)
- sea:charts: Draws maps. (file: r0/charts/SKILL.md)
### How to use skills
- Advice: Read first.
</skills_instructions>"""
NAMESPACES = "<tools>\nDeferred tool namespaces:\n- goals: Aims.\n- mcp__harbour: Tides and berths.\n</tools>"
AGENTS = "# AGENTS.md instructions for /ship\n\nBe brief.\n\n--- project-doc ---\n\nUse tabs."
INJECTED = [
    ("developer", SKILLS, "host_skills.instructions"),
    ("developer", NAMESPACES, "tools.deferred_namespaces"),
    (
        "developer",
        "<permissions instructions>Read only.</permissions instructions>",
        "permissions.instructions",
    ),
    ("user", AGENTS, "agents_md.instructions"),
    ("user", "<environment_context>bash</environment_context>", "environments.environment_context"),
    ("user", "<skill>\n<name>knots</name>\nTie a bowline.</skill>", "skills.selected_skill_instructions"),
    ("user", "<subagent_notification>All done.</subagent_notification>", "multi_agent.subagent_notification"),
]
OWNERS = {
    BASE_PROMPT: ("systemPrompt", "base prompt"),
    "Ties things": ("skills", "knots"),
    "Draws maps": ("skills", "sea:charts"),
    "Read first": ("skills", "skill listing"),
    "Aims.": ("tools", "tool listing"),
    "Tides and berths": ("connectors", "harbour"),
    "Read only": ("systemPrompt", "permissions"),
    "Be brief": ("systemPrompt", "global AGENTS.md"),
    "Use tabs": ("systemPrompt", "AGENTS.md"),
    "bash": ("systemPrompt", "environment"),
    "Tie a bowline": ("skills", "knots"),
    "All done": ("conversation", "subagent reports"),
    "<div>": ("conversation", "user messages"),
}


@pytest.fixture
def codex(home, workspace):
    return CodexSession(home, workspace)


@pytest.fixture
def parts(direct):
    return lambda session, **params: direct.breakdown(session.ref, includeText=True, **params)


def run_script(codex, source, output, *mcp_calls):
    codex.say()
    codex.reply(1000, calls=[("c1", "exec", source)])
    for call in mcp_calls:
        codex.mcp_call(*call)
    codex.result("c1", output)
    codex.reply(2000)


def gaps(breakdown):
    return [gap["category"] for gap in breakdown["missing"]]


@pytest.mark.parametrize("old", [False, True])
def test_skills_instruction_files_and_listings_go_by_source(parts, home, workspace, old):
    codex = CodexSession(home, workspace, old=old)
    for message in INJECTED:
        codex.message(*message)
    codex.turn(1000, "<div> is typed")
    breakdown = parts(codex)
    assert {text: sources_of(breakdown, text) for text in OWNERS} == {
        t: [owner] for t, owner in OWNERS.items()
    }


def test_a_recorded_body_is_attributed_by_its_markers_alone():
    messages = [{"role": role, "content": text} for role, text, _ in [*INJECTED, ("user", "<div>", "")]]
    prompt = parse_request("openai-responses", {"instructions": BASE_PROMPT, "input": messages})
    blocks = KERNEL.attribute(prompt).blocks
    assert {text: (b.category, b.group) for text in OWNERS for b in blocks if text in b.text} == OWNERS
    assert "".join(block.text for block in blocks) == "".join(block.text for block in prompt.blocks)


def test_a_marker_that_the_user_typed_stays_conversation(parts, codex):
    codex.turn(1000, "<skill><name>mine</name></skill>")
    assert sources_of(parts(codex), "mine") == [("conversation", "user messages")]


def test_each_tool_that_exec_describes_is_a_group(parts, codex):
    codex.turn(1000)
    breakdown = parts(codex)
    assert breakdown["coverage"] == "complete"
    assert sources_of(breakdown, "Runs a script") == [("tools", "exec")]
    assert sources_of(breakdown, "Runs a command") == [("tools", "exec_command")]


def test_tools_that_are_not_stored_are_unknown_and_not_zero(parts, home, workspace):
    codex = CodexSession(home, workspace, stores_tools=False)
    codex.turn(1000)
    breakdown = parts(codex)
    assert (gaps(breakdown), tokens_by_category(breakdown)["tools"]) == (["tools", "connectors"], None)


def test_a_script_that_only_calls_a_server_is_that_connectors(parts, codex):
    run_script(codex, "text(await tools.mcp__tide_db__next({}))", "06:42", ("tide-db", "next", "06:42"))
    breakdown = parts(codex)
    assert sources_of(breakdown, "await") == sources_of(breakdown, "06:42") == [("connectors", "tide_db")]


def test_a_mixed_script_gives_each_server_only_its_own_result(parts, codex):
    source = "tools.exec_command({}); tools.mcp__tides__next({}); tools.mcp__berths__free({})"
    output = json.dumps(["a.txt", 'High at\n"06:42"', "Berth 3"])
    run_script(codex, source, output, ("tides", "next", 'High at\n"06:42"'), ("berths", "free", "Berth 3"))
    breakdown = parts(codex)
    assert [sources_of(breakdown, text) for text in ("a.txt", "06:42", "Berth 3")] == [
        [("conversation", "exec")],
        [("connectors", "tides")],
        [("connectors", "berths")],
    ]


@pytest.mark.parametrize(
    ("command", "owner"),
    [
        ("sed -n 1,200p /skills/knots/SKILL.md", ("skills", "knots")),
        ("cat /skills/knots/SKILL.md && make", ("conversation", "exec")),
        ("rm /skills/knots/SKILL.md", ("conversation", "exec")),
    ],
)
def test_reading_a_skills_file_loads_that_skill(parts, codex, command, owner):
    run_script(codex, f'text(await tools.exec_command({{cmd: "{command}"}}))', "Tie a bowline.")
    assert sources_of(parts(codex), "bowline") == [owner]


def test_a_long_result_counts_as_it_was_sent(parts, codex):
    codex.say()
    codex.reply(1000, calls=[("c1", "exec", "run()")])
    codex.result("c1", "a" * 20 + "b" * 4000 + "c" * 20, limit=10)
    results = [part["text"] for part in parts(codex)["parts"] if part["kind"] == "toolResult"]
    assert results == ["a" * 20 + "…1000 tokens truncated…" + "c" * 20]


def test_encrypted_items_are_parts_of_unknown_size(parts, codex):
    codex.item("compaction", encrypted_content="abcd")
    codex.item("reasoning", encrypted_content="abcd", summary=[])
    codex.turn(1000)
    breakdown = parts(codex)
    unknown = [part["kind"] for part in breakdown["parts"] if part["tokens"] is None]
    assert (unknown, breakdown["coverage"]) == (["summary", "thinking"], "complete")


def test_an_item_of_an_unknown_kind_makes_the_breakdown_partial(parts, codex):
    codex.item("novelty", text="Something new.")
    codex.turn(1000)
    assert gaps(parts(codex)) == ["conversation"]


def test_a_damaged_line_makes_the_breakdown_partial(parts, codex):
    codex.turn(1000, "first")
    codex.turn(2000)
    codex.path.write_bytes(codex.path.read_bytes().replace(b'"first"', b'"fir'))
    breakdown = parts(codex)
    assert (gaps(breakdown), breakdown["problems"][0]["kind"]) == (["conversation"], "damagedLine")


def test_rolling_back_the_first_turn_keeps_what_was_sent_before_it(parts, home, workspace):
    codex = CodexSession(home, workspace, old=True)
    codex.message("user", AGENTS)
    codex.turn(1000, "first")
    codex.message("developer", "<model_switch>Another voice.</model_switch>")
    codex.turn(2000, "second")
    codex.revert(2)
    codex.turn(3000)
    breakdown = parts(codex)
    assert [len(sources_of(breakdown, text)) for text in ("Use tabs", "first", "Another voice")] == [1, 0, 0]
