from tests.analysis.builders import Loop, call, compact, tool, turns, words
from tests.support.claude_session import ClaudeSession, definition


def savings(ask, session, **params):
    """The findings, without the note on what a compaction would lose."""
    return [
        each for each in ask("findings", session, **params)["findings"] if each["rule"] != "foldedMessages"
    ]


def found(ask, session, **params):
    return [(finding["rule"], finding["tokens"]) for finding in savings(ask, session, **params)]


def rules(ask, session):
    return [finding["rule"] for finding in ask("findings", session)["findings"]]


def instruction_file(tokens):
    return {"rules": f'<project_instructions path="AGENTS.md">\n{words(tokens)}\n</project_instructions>'}


def listing(skills, tokens):
    entries = (
        f"<skill><name>s{n}</name><description>{words(tokens)}</description></skill>\n" for n in range(skills)
    )
    return {"skills": f"<skills>\n{''.join(entries)}</skills>"}


def code(first, last, numbered_from=1):
    return "\n".join(f"{n - first + numbered_from}\tvalue_{n} = compute({n})" for n in range(first, last))


def test_a_healthy_session_has_none(ask, pi):
    pi.system(instruction_file(800) | listing(5, 60), [tool("edit", 1_500), tool("mcp__docs__search", 900)])
    pi.say()
    call(pi, "mcp__docs__search", words(1_500))
    call(pi, "read", code(0, 300), path="a.py")
    call(pi, "read", code(300, 600), path="a.py")
    for _ in range(3):
        call(pi, "bash", "ok")
    turns(pi, 12, used=15_000)
    assert found(ask, pi) == []


def test_a_connector_that_is_never_called(ask, pi):
    pi.system({}, [tool("mcp__jira__get", 600), tool("mcp__jira__put", 600)])
    turns(pi, 2)
    assert found(ask, pi) == []
    turns(pi, 2)
    [finding] = ask("findings", pi)["findings"]
    assert (finding["rule"], finding["title"]) == ("unusedConnector", "Connector jira is never called")
    assert finding["tokens"] == ask("breakdown", pi)["categories"][3]["tokens"]
    assert "last 4 requests" in finding["evidence"]


def test_a_call_that_a_compaction_dropped_still_counts(ask, pi):
    pi.system({}, [tool("mcp__jira__get", 900)])
    pi.say()
    call(pi, "mcp__jira__get", "done")
    turns(pi, 1)
    compact(pi)
    turns(pi, 6)
    assert found(ask, pi) == []


def test_a_call_that_slid_out_of_a_home_grown_agents_window_still_counts(ask):
    loop = Loop(ask, tools=[{"type": "function", "function": tool("mcp__jira__get", 900)}])
    for number in range(4):
        loop.send(f"question {number}", 1_000)
    assert rules(ask, loop) == ["unusedConnector"]
    used = {"id": "c1", "type": "function", "function": {"name": "mcp__jira__get", "arguments": "{}"}}
    loop.messages.append({"role": "assistant", "tool_calls": [used]})
    for number in range(4):
        loop.send(f"later question {number}", 1_000)
        del loop.messages[1:]
    assert rules(ask, loop) == []


def test_a_connector_that_was_just_added_has_had_no_chance(ask, pi):
    turns(pi, 8)
    pi.system({}, [tool("mcp__jira__get", 900)])
    turns(pi, 2)
    assert found(ask, pi) == []


def test_a_large_built_in_tool_that_is_never_called(ask, pi):
    pi.system({}, [tool("browser", 4_000), tool("bash", 4_000)])
    pi.say()
    call(pi, "bash", "ok")
    turns(pi, 9)
    assert [finding["title"] for finding in ask("findings", pi)["findings"]] == [
        "Tool browser is never called"
    ]


def test_findings_are_ranked_and_no_part_is_freed_twice(ask, pi):
    pi.system(instruction_file(4_000))
    pi.say()
    for _ in range(3):
        call(pi, "bash", words(11_000))
    pi.reply(40_000)
    assert found(ask, pi)[:2] == [("duplicate", 22_000), ("oversizedResult", 11_000)]
    assert rules(ask, pi)[2:] == ["largeInstructions", "foldedMessages"]


def test_in_a_small_window_a_smaller_result_is_too_large(ask, pi):
    pi.say()
    call(pi, "bash", words(3_000))
    pi.reply(3_100)
    assert found(ask, pi) == []
    ask("record", records=[pi.record("state", model="gpt-4o", size=32_000)])
    pi.turn(3_200)
    assert found(ask, pi) == [("oversizedResult", 3_000)]


def test_a_file_read_again_after_an_edit_moved_its_lines(ask, pi):
    pi.say()
    call(pi, "read", code(0, 200), path="a.py")
    call(pi, "read", "1\timport new\n" + code(0, 200, numbered_from=2), path="a.py")
    pi.reply(5_000)
    [finding] = savings(ask, pi)
    assert finding["title"] == "read a.py is in the context 2 times"
    assert "nearly the same" in finding["evidence"]


def test_results_of_a_connector_that_is_now_off(ask, pi):
    pi.system({}, [tool("mcp__db__query")])
    pi.say()
    call(pi, "mcp__db__query", words(900))
    pi.reply(1_000)
    assert found(ask, pi) == []
    pi.add("message", message={"role": "system", "toolsRemoved": ["mcp__db__query"]})
    turns(pi, 1)
    assert found(ask, pi) == [("leftoverResults", ask("breakdown", pi)["categories"][3]["tokens"])]


def test_a_connector_is_not_called_off_where_its_definitions_are_unknown(ask, omp):
    omp.say()
    call(omp, "mcp__db_query", words(900))
    turns(omp, 5)
    assert ask("breakdown", omp)["categories"][3]["tokens"] > 900
    assert found(ask, omp) == []


def test_a_large_skill_listing(ask, pi):
    pi.system(listing(40, 100))
    turns(pi, 1)
    assert found(ask, pi) == [("largeSkillListing", ask("breakdown", pi)["categories"][4]["tokens"])]


def test_a_skill_in_the_middle_of_a_long_context_until_it_is_loaded_again(ask, pi):
    skill = f'<skill name="deploy" location="SKILL.md">\n{words(300)}\n</skill>'
    pi.turn(30_000, words(30_000))
    pi.turn(30_400, skill)
    assert found(ask, pi) == []
    pi.turn(60_500, words(30_000, "more"))
    assert found(ask, pi) == [("buriedInstructions", 0)]
    pi.turn(60_900, skill)
    assert found(ask, pi) == []


def test_many_medium_results_are_one_finding_with_the_kernels_own_step(ask, omp):
    omp.say()
    for number in range(25):
        call(
            omp,
            "read",
            words(2_000, "word" if number % 2 else "text") + " more" * number,
            path=f"{number}.py",
        )
    omp.reply(52_000)
    [finding] = savings(ask, omp)
    assert (finding["rule"], finding["step"].partition(".")[0]) == ("oldResults", "Run /shake")
    assert "20 tool calls" in finding["evidence"]
    assert 40_000 < finding["tokens"] < 41_000


def test_a_later_run_or_read_supersedes_the_earlier_one(ask, pi):
    pi.say()
    call(pi, "bash", words(1_500, "failed"), command="cd /src && pytest")
    call(pi, "read", code(0, 200), path="/src/a.py")
    call(pi, "read", code(400, 600), path="/src/a.py")
    call(pi, "bash", code(0, 150) + code(900, 950), command="cat a.py")
    call(pi, "bash", words(300, "passed"), command="pytest")
    pi.reply(9_000)
    [finding] = savings(ask, pi)
    parts = {part["id"]: part["label"] for part in ask("breakdown", pi)["parts"]}
    assert finding["rule"] == "supersededResults"
    assert sorted(parts[part_id] for part_id in finding["partIds"]) == ["bash pytest", "read /src/a.py"]


def test_a_file_shown_twice_by_cat_is_a_duplicate_whatever_surrounds_it(ask, pi):
    pi.say()
    for seconds in (1, 2):
        call(pi, "bash", f"took {seconds} s\n{code(0, 200)}", command="cat a.py")
    pi.reply(5_000)
    assert [each["title"] for each in savings(ask, pi)] == ["bash cat a.py is in the context 2 times"]


def test_thinking_is_a_finding_only_where_the_model_keeps_it(ask, home, workspace):
    for model, expected in (("claude-opus-4-8", ["thinking"]), ("claude-haiku-4-5", [])):
        claude = ClaudeSession(home, workspace, model=model)
        claude.say()
        claude.reply(1_000, "", thinking="Hm.", calls=[("c1", "Bash", {})], output_tokens=20_000)
        claude.result("c1")
        claude.reply(21_100)
        assert [rule for rule, _ in found(ask, claude)] == expected


def test_advice_that_has_just_been_followed_is_not_repeated(ask, pi):
    pi.system(instruction_file(4_000))
    pi.say()
    call(pi, "bash", words(11_000))
    first = pi.reply(15_000)
    assert rules(ask, pi)[:2] == ["oversizedResult", "largeInstructions"]
    compact(pi)
    assert rules(ask, pi) == ["largeInstructions"]
    call(pi, "bash", words(11_000, "again"), used=4_000)
    pi.reply(15_000)
    assert rules(ask, pi) == ["largeInstructions"]
    assert found(ask, pi, request={"id": first})[0] == ("oversizedResult", 11_000)


def test_a_call_by_a_subagent_or_another_session_of_the_project_counts(ask, home, workspace):
    def session_in(folder):
        claude = ClaudeSession(home, folder)
        claude.tools.append(definition("mcp__maps__route", words(900)))
        for _ in range(4):
            claude.turn(2_000)
        return claude

    def call_maps(claude):
        claude.say()
        claude.reply(1_000, calls=[("c1", "mcp__maps__route", {})])
        claude.result("c1")
        claude.reply(1_100)

    lead, alone, beside = (session_in(workspace / name) for name in ("lead", "alone", "beside"))
    call_maps(lead.subagent("a1"))
    call_maps(ClaudeSession(home, workspace / "beside"))
    assert [rules(ask, claude) for claude in (lead, alone, beside)] == [[], ["unusedConnector"], []]
    assert "/mcp" in savings(ask, alone)[0]["step"]


def test_near_the_limit_the_users_messages_are_listed_oldest_first(ask, home, workspace):
    claude = ClaudeSession(home, workspace)
    claude.turn(1_000, "Never touch billing.py")
    claude.turn(2_000, words(500))
    assert rules(ask, claude) == []
    state = {"v": 1, "type": "state", "kernel": "claude-code", "sessionId": claude.id, "at": claude.stamp()}
    ask("record", records=[state | {"model": claude.model, "size": 10_000}])
    claude.turn(8_000, "Go on")
    report = ask("breakdown", claude, findings=True, includeText=True)
    [finding], texts = report["findings"], {part["id"]: part["text"] for part in report["parts"]}
    assert [texts[part_id][:5] for part_id in finding["partIds"]] == ["Never", "word ", "Go on"]
    assert "requests 1, 2 and 3" in finding["evidence"]
    assert "billing" not in str(finding)


def test_a_skills_name_does_not_make_it_the_listing(ask, pi):
    pi.turn(5_000, f'<skill name="product-listing" location="SKILL.md">\n{words(4_000)}\n</skill>')
    assert rules(ask, pi) == []


def test_a_listing_that_was_sent_again_is_called_that(ask, home, workspace):
    claude = ClaudeSession(home, workspace)
    names = [f"s{number}" for number in range(40)]
    for used in (5_000, 9_000):
        claude.say()
        claude.attach("skill_listing", "\n".join(f"- {name}: {words(100)}" for name in names), names=names)
        claude.reply(used)
    [finding] = savings(ask, claude)
    assert "for 40 skills. Entries that were sent again take 4," in finding["evidence"]
    assert finding["step"].startswith("Run /compact to drop the repeats.")
