"""What editors show follows the locale, and nothing of it is left without a translation."""

import ast
import gettext
import re
import subprocess
import sys
from contextlib import closing
from io import BytesIO
from string import Formatter

import pytest
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from ctx_sidecar.core.prompt.own_names import OWN_NAMES
from ctx_sidecar.core.text.page import Table, plain_lines
from ctx_sidecar.locales import DOMAIN, FOLDER
from scripts.update_catalogues import PACKAGE, TEMPLATE, messages
from tests.support.builders import ARGUMENTS, BUILDERS
from tests.support.client import ANY_PUSH, clean_environment, run_cli
from tests.support.long_session import read_many_files

SHIPPED = sorted(FOLDER.glob(f"*/LC_MESSAGES/{DOMAIN}.po"))
UPDATE = "Run `python scripts/update_catalogues.py`, and translate what is new"
TOOLS = {"read", "execute"}  # a kernel's names for them
CHINESE = {"locale": "zh-CN"}
# The fields of an answer that hold words for the screen.
SHOWN = {
    *("text", "tooltip", "status", "label", "value", "note", "title", "summary", "limitNote", "evidence"),
    *("step", "lead", "counted", "matches", "method", "what", "message", "detail", "plot", "lines"),
}


def names_in(message):
    return {name for _, name, _, _ in Formatter().parse(message) if name and name.isidentifier()}


def shown(answer, is_shown=False):
    if isinstance(answer, dict):
        skipped = {"status"} if "identity" in answer else set()
        return [text for key in answer.keys() - skipped for text in shown(answer[key], key in SHOWN)]
    if isinstance(answer, list):
        return [text for item in answer for text in shown(item, is_shown)]
    return [answer] if is_shown and isinstance(answer, str) else []


def english_in(answers):
    """Our words: those that the template has, and that no translation keeps."""
    catalogue = read_po(BytesIO(SHIPPED[0].read_bytes()))

    def words(texts):
        return {
            word
            for text in texts
            for word in re.findall(r"(?<![\w{/\\.-])[A-Za-z]{2,}(?![\w/\\-])", str(text))
        }

    ours = words(message.id for message in catalogue) - words(message.string for message in catalogue)
    ours -= TOOLS
    return [text for text in shown(answers) if words([text.replace(ARGUMENTS["place"], "")]) & ours]


def everything(server, session=None):
    asked = {"session": session}
    return [
        server.usage(session),
        server.breakdown(session),
        server.ask("context/findings", asked),
        server.ask("context/overviewText", {}),
        *(server.ask("context/panel", asked | {"by": by}) for by in ("category", "kind", "group")),
        server.ask("context/panel", asked | {"request": "next", "filter": "潮"}),
    ]


def test_the_template_has_the_sources_messages():
    template = read_po(BytesIO(TEMPLATE.read_bytes()))
    assert {message.id for message in template if message.id} == set(messages()), UPDATE


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.parts[-3])
def test_every_message_has_a_compiled_translation_with_its_values(path):
    written = read_po(BytesIO(path.read_bytes()))
    compiled = gettext.GNUTranslations(BytesIO(path.with_suffix(".mo").read_bytes()))
    for message in messages():
        first, english = (message, message) if isinstance(message, str) else message
        translation = compiled.gettext(message) if first is message else compiled.ngettext(*message, 2)
        assert first in written and translation != english, f"{english!r}: {UPDATE}"
        assert translation in (written[first].string, written[first].string[0]), f"{english!r}: {UPDATE}"
        assert names_in(translation) == names_in(english), english


def test_no_gap_problem_or_part_is_worded_outside_the_catalogues():
    sentences = {"Missing": 1, "Problem": 1, "unknown_prompt": 0, "problems.add": 1}
    unmarked = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("cli/**/*.py")):
        for call in [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]:
            name = ast.unparse(call.func)
            given = [call.args[at] for end, at in sentences.items() if name.endswith(end) and call.args[at:]]
            unmarked += [
                ast.unparse(each) for each in given if isinstance(each, ast.Constant | ast.JoinedStr)
            ]
            if name == "Source":
                names = [each.value for each in call.args[1:3] if isinstance(each, ast.Constant)]
                unmarked += [each for each in names if each and each not in {*OWN_NAMES, *TOOLS}]
    assert unmarked == []


@pytest.mark.parametrize("kind", BUILDERS, ids=lambda kind: kind.__name__)
def test_no_english_is_left_in_a_kernels_session(kind, home, workspace, start_server):
    server = start_server(initialize=CHINESE)
    with closing(kind(home, workspace)) as builder:
        builder.turn(1000, "潮汐")
        builder.compact("摘要")
        builder.say("涨潮")
        builder.call_tool(2000, "潮 " * 12_000)
        builder.reply(40_000)
        assert not english_in(everything(server, builder.ref))


def test_no_english_is_left_in_a_long_session_with_faults(pi, start_server):
    read_many_files(pi, 150)
    pi.say("再读")
    for number in range(12):
        pi.reply(20_000 + 5_000 * number, "", calls=[(f"d{number}", "read", {"path": f"潮{number % 4}.txt"})])
        pi.result(f"d{number}", "read", f"潮{number % 8}\n" * 2_000)
    pi.reply(90_000, cached=80_000)
    pi.say("涨潮")
    pi.reply(120_000, cached=10)
    pi.append(b"{damaged\n")
    pi.set_model("gpt-4")
    answers = everything(start_server(settings=CHINESE | {"warningPercent": -1}))
    assert len(answers[0]["problems"]) > 1 and answers[2]["findings"]
    assert [text for text in english_in(answers) if "Expected `float`" not in text] == []


@pytest.mark.parametrize(
    ("locale", "is_chinese"),
    [
        *((name, True) for name in ("zh-CN", "zh-cn", "zh", "zh_CN.UTF-8", "zh-Hans", "zh-Hans-HK", "zh-SG")),
        *((name, False) for name in ("en-GB", "zh-TW", "zh-Hant", "de", "", "../zh_CN/..", None)),
    ],
)
def test_the_clients_locale_chooses_the_words(start_server, locale, is_chinese):
    text = start_server(initialize={"locale": locale}).usage()["display"]["text"]
    assert text == ("暂无统计" if is_chinese else "no measurement yet")


def test_the_setting_beats_the_client_and_can_change_while_it_runs(pi, start_server):
    pi.turn(1000)
    pi.set_model("gpt-4.1")
    server = start_server(initialize=CHINESE, settings={"locale": "en"})
    server.let_pass(ANY_PUSH)
    assert "last measured" in server.ask("context/subscribe", {})["usage"]["display"]["text"]
    english = everything(server)
    server.notify("workspace/didChangeConfiguration", {"settings": {}})
    server.change("display", until=lambda usage: "上次统计" in usage["display"]["text"])
    assert english_in(everything(server)) == []
    server.notify("workspace/didChangeConfiguration", {"settings": {"locale": "en"}})
    assert sorted(shown(everything(server))) == sorted(shown(english))


def test_the_status_follows_the_settings_file_and_the_other_commands_stay_english(
    home, workspace, pi, start_server
):
    read_many_files(pi, 300).compact(None)
    pi.turn(1000)
    pi.set_model("gpt-4.1")
    before = run_cli(home, "timeline", cwd=workspace).stdout
    run_cli(home, "forget", "--all", "--yes")
    (home / "sidecar").mkdir(exist_ok=True)
    (home / "sidecar" / "settings.toml").write_text('locale = "zh-CN"', encoding="utf-8")
    assert start_server().ask("context/panel")["rows"][0]["label"] == "系统提示词"
    assert "上次统计" in run_cli(home, "usage", cwd=workspace).stdout
    assert run_cli(home, "timeline", cwd=workspace).stdout == before


def test_a_host_rewords_what_it_likes_and_the_rest_stays(tmp_path, pi, start_server):
    def ship(locale, wording):
        catalogue = Catalog(locale=locale)
        for english, own in wording.items():
            catalogue.add(english, own)
        (folder := tmp_path / "words" / locale / "LC_MESSAGES").mkdir(parents=True)
        with (folder / f"{DOMAIN}.mo").open("wb") as file:
            write_mo(file, catalogue)
        return folder / f"{DOMAIN}.mo"

    def labels(server):
        return [row["label"] for row in server.ask("context/panel")["rows"][3:5]]

    pi.turn(1000)
    ship("en", {"Skills": "Experts", "{kernel} session {id}, model {model}.": "{misnamed}"})
    chinese = ship("zh_CN", {"Skills": "专家"})
    own = {"catalogues": str(tmp_path / "words")}
    english = start_server(settings=own)
    assert labels(english) == ["Connectors", "Experts"]
    assert f"pi session {pi.id}" in english.usage()["display"]["tooltip"]
    assert labels(start_server(settings=own | CHINESE)) == ["连接器", "专家"]
    chinese.write_bytes(b"msgid")
    broken = start_server(settings=own | CHINESE)
    assert labels(broken) == ["连接器", "技能"]
    assert str(chinese) in broken.usage()["problems"][0]["message"]


def test_a_users_names_are_not_translated(pi, start_server):
    pi.say("summary")
    pi.reply(100, calls=[("c1", "thinking", {}), ("c2", "files", {})])
    pi.result("c1", "thinking", "a")
    pi.result("c2", "files", "b")
    pi.reply(200)
    parts = start_server(initialize=CHINESE).breakdown()["parts"]
    assert {part["label"] for part in parts} == {"用户消息", "回复", "thinking", "files"}
    assert "user messages" in {part["group"] for part in parts}


def test_a_host_can_switch_off_advice_to_run_our_command_line(omp, start_server):
    def advice(server):
        answers = everything(server)
        texts = [*shown(answers), *(str(answer.get("missing")) for answer in answers)]
        return [text for text in texts if re.search("ctx-sidecar [a-z]|--all|--top", text)]

    plain, embedded = start_server(), start_server(settings={"commandLineAdvice": False})
    omp.path.rename(aside := omp.path.with_suffix(".aside"))
    assert advice(plain) and not advice(embedded)
    aside.rename(omp.path)
    omp.turn(1000)
    omp.compact(None)
    omp.turn(500)
    assert len(advice(plain)) > 3 and not advice(embedded)
    assert embedded.usage()["setup"]["kernel"] == "omp"


def test_english_loads_no_catalogue(home):
    program = "from ctx_sidecar.cli import main; import sys; main(['usage']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=clean_environment(home), cwd=home)
    assert b"ctx_sidecar.sidecar" in loaded and b"ctx_sidecar.locales" not in loaded


def test_wide_characters_keep_a_table_in_line():
    table = Table("><", [("词元", "甲"), ("1,200", "一二三四五六七八九十一二")])
    assert plain_lines([table], 30) == ["   词元  甲", "  1,200  一二三四五六七八九十一", "         二"]
