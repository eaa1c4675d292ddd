"""Telling the sources of pi's and oh-my-pi's requests apart."""

from tests.support.direct import chat, sources_of

OMP_PROMPT = """Opening words.
<skills>
- tides: Reads tide tables.
- knots: Ties knots.
</skills>
# xd:// Tool Devices
## sonar — Sonar
Measures depth.
## Additional devices
- xd://mcp__port_office_list_berths — Lists the berths.
- xd://crane — Lifts a container.
§ Closing
Closing words.
<repo-rules>
<file path="/p/AGENTS.md">
Moor to starboard.
</file>
</repo-rules>

## MCP Tool Routes

- "list-Berths" → `xd://mcp__port_office_list_berths`

## MCP Server Instructions

### port-office
Depths are in metres."""

PI_SECTIONS = {
    "preamble": "Opening words.",
    "tools": "<tools>\n- read: Reads a file.\n</tools>",
    "context": '<project_instructions path="/p/AGENTS.md">\nMoor to starboard.\n</project_instructions>',
    "skills": "<skills>\n<available_skills>\n<skill>\n<name>tides</name>\n"
    "<description>Reads tide tables.</description>\n<location>/lib/t.md</location>\n"
    "</skill>\n</available_skills>\n</skills>",
    "codemode": "<codemode>\nServers:\n- mcp__port_office: Depths are in metres.\n</codemode>",
}


def test_oh_my_pis_prompt_is_cut_by_source(direct, omp):
    invoked = '[IMPORTANT: User invoked the "tides" skill.]\nSlack water first.\n'
    invoked += "[Skill directory: /s]\nUser: for Monday"
    tools = [("write", "Writes."), ("mcp__port_office_book", "Books a berth.")]
    direct.record(omp.record("request", requestId="r1", **chat(invoked, system=OMP_PROMPT, tools=tools)))
    breakdown = direct.breakdown(includeText=True)
    expected = {
        "Opening words.": ("systemPrompt", "base prompt"),
        "Closing words.": ("systemPrompt", "base prompt"),
        "Moor to starboard.": ("systemPrompt", "/p/AGENTS.md"),
        "Reads tide tables.": ("skills", "tides"),
        "Ties knots.": ("skills", "knots"),
        "Slack water first.": ("skills", "tides"),
        "for Monday": ("conversation", "user messages"),
        "Measures depth.": ("tools", "sonar"),
        "Lifts a container.": ("tools", "crane"),
        "Lists the berths.": ("connectors", "port-office"),
        "list-Berths": ("connectors", "port-office"),
        "Books a berth.": ("connectors", "port-office"),
        "Depths are in metres.": ("connectors", "port-office"),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {t: [s] for t, s in expected.items()}


def test_calls_through_oh_my_pis_built_in_tools_go_to_their_true_source(direct, omp):
    omp.say()
    device = {"path": "xd://mcp__port_office_list_berths", "content": "{}"}
    omp.reply(
        1,
        calls=[
            ("a", "write", device),
            ("b", "read", {"path": "skill://tides"}),
            ("c", "read", {"path": "x"}),
        ],
    )
    omp.result("a", "write", "Berth 4", details={"xdev": {"inner": {"serverName": "port-office"}}})
    omp.result("b", "read", "Slack water first.")
    omp.result("c", "read", "Plain file.")
    omp.reply(1000)
    breakdown = direct.breakdown(includeText=True)
    assert (
        sources_of(breakdown, "xd://") == sources_of(breakdown, "Berth 4") == [("connectors", "port-office")]
    )
    assert sources_of(breakdown, "Slack water") == [("skills", "tides")]
    assert sources_of(breakdown, "Plain file.") == [("conversation", "read")]


def test_pis_transcript_is_cut_by_source(direct, pi):
    pi.system(PI_SECTIONS, [{"name": "mcp__port_office__book", "description": "Books a berth."}])
    pi.say('<skill name="tides" location="/lib/t.md">\nSlack water first.\n</skill>\n\nfor Monday')
    script = {"code": "return tools.mcp__port_office__list()"}
    calls = [
        ("a|item", "codemode", script),
        ("b", "read", {"path": "/lib/t.md"}),
        ("c", "mcp__port_office__book", {}),
    ]
    pi.reply(1, calls=calls)
    pi.result("a|item", "codemode", "Berth 4")
    pi.result("b", "read", "The whole skill.")
    pi.result("c", "mcp__port_office__book", "Booked", details={"server": "port-office"})
    pi.reply(1000)
    breakdown = direct.breakdown(includeText=True)
    expected = {
        "Moor to starboard.": ("systemPrompt", "/p/AGENTS.md"),
        "Reads a file.": ("tools", "read"),
        "for Monday": ("conversation", "user messages"),
        **dict.fromkeys(
            ["Reads tide tables.", "Slack water first.", "The whole skill."], ("skills", "tides")
        ),
        **dict.fromkeys(["Depths are", "Books a berth.", "Berth 4", "Booked"], ("connectors", "port_office")),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {t: [s] for t, s in expected.items()}


def test_old_pis_files_stand_under_headings(direct, pi):
    prompt = "Opening.\n\n# Project Context\n\n## /p/AGENTS.md\n\n## Rules\nMoor.\n\n"
    prompt += "Current date: x\nCurrent working directory: /p"
    direct.record(pi.record("request", requestId="r1", **chat("hi", system=prompt)))
    breakdown = direct.breakdown(includeText=True)
    assert sources_of(breakdown, "Moor.") == [("systemPrompt", "/p/AGENTS.md")]
    assert sources_of(breakdown, "Current date") == [("systemPrompt", "environment")]


def test_a_marker_that_the_user_only_quotes_stays_conversation(direct, pi):
    pi.turn(100, 'What does <skill name="x" location="y">\nbody\n</skill> mean?')
    assert sources_of(direct.breakdown(includeText=True), "body") == [("conversation", "user messages")]
