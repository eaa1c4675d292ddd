import json
import random
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tests.analysis.builders import call, tool, words
from tests.support.builders import BUILDERS
from tests.support.long_session import file_of, read_many_files
from tests.support.pi_session import PiSession

FORMATS = ("markdown", "html")


class Page(HTMLParser):
    """What a reader gets from a document of either format."""

    def __init__(self, document):
        super().__init__()
        self.tags, self.text = set(), ""
        is_html = document.startswith("<!doctype")
        self.feed(document if is_html else MarkdownIt().enable(["table", "strikethrough"]).render(document))

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def export(run):
    def document(form, *options):
        status, output = run("report", "--format", form, *options)
        assert status == 0, output
        return output

    return document


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("builder", BUILDERS)
def test_no_kernels_report_holds_words_or_folders(export, home, workspace, builder, form):
    session = builder(home, workspace)
    try:
        session.turn(1000, "the walrus speaks")
        session.compact("the walrus has spoken")
        session.say("ask the walrus again")
        session.call_tool(2000, "the walrus answers")
        session.reply(3000)
        plain, quoting = Page(export(form)).text, Page(export(form, "--include-text")).text
    finally:
        session.close()
    assert "3,000 " in plain
    assert [word for word in ("walrus", "north pier", home.parent.name) if word in plain] == []
    assert "north pier" in quoting


@pytest.mark.parametrize("form", FORMATS)
def test_of_a_call_only_a_file_or_a_program_is_named(export, home, workspace, form):
    session = PiSession(home, workspace, model="/srv/walrus/models/tiny.gguf")
    session.add("session_info", name="About the walrus")
    session.say()
    for arguments in [
        {"path": str(workspace / "src" / "inside.py")},
        {"path": "/opt/walrus den/outside.py"},
        {"path": r"C:\Users\walrus\windows.py"},
        {"path": "~/.agent/projects/-home-walrus/MEMORY.md"},
        {"path": "../walrus/sibling.py"},
        {"command": "grep walrus /etc/hosts"},
        {"command": "WALRUS=1 make"},
        {"pattern": "walrus"},
        {"url": "https://example.com/walrus"},
        {"description": "Feed the walrus"},
    ]:
        call(session, "tool", words(12_000), **arguments)
    session.reply(121_000)
    document = export(form, "--all")
    assert "walrus" not in document.lower()
    text = Page(document).text.replace("\\", "/")
    for name in ("src/inside.py", "…/outside.py", "…/windows.py", "…/MEMORY.md", "…/sibling.py", "grep"):
        assert f"tool {name}" in text
    assert "is very large" in text


@pytest.mark.parametrize("form", FORMATS)
def test_a_cache_break_and_a_problem_quote_nothing(export, home, pi, form):
    pi.say()
    pi.system({"role": words(5_000)})
    start = pi.leaf
    call(pi, "bash", words(5_000), used=6_000, command="echo walrus")
    pi.reply(11_000, cached=6_000)
    pi.leaf = start
    pi.append(b"{not json\n")
    call(pi, "bash", words(5_000), used=6_000, command="echo walrus again")
    pi.reply(11_000, cached=6_000)
    pi.system({"role": "/home/walrus/notes"}, [tool("walrus_free")])
    pi.turn(12_000)
    document = export(form)
    assert "cache break" in document.lower()
    assert [word for word in ("echo walrus", "/home/walrus", home.parent.name) if word in document] == []


@pytest.mark.parametrize("form", FORMATS)
def test_any_name_stays_text(export, pi, form):
    chance = random.Random(7)
    pieces = [
        "<b>",
        "</pre>",
        "*",
        "**",
        "_",
        "`",
        "|",
        "[a](b)",
        "![",
        "&amp;",
        "~~",
        "\\",
        "# ",
        "a",
        "<!--",
    ]
    names = [f"x{''.join(chance.choices(pieces, k=6))}x" for _ in range(60)]
    pi.say()
    call(pi, "plain", "done")
    pi.reply(1_000)
    own_tags = Page(export(form, "--all", "--include-text")).tags
    for name in names:
        call(pi, name, name)
    pi.reply(2_000)
    page = Page(export(form, "--all", "--include-text"))
    assert page.tags <= own_tags
    assert [name for name in names if name not in page.text] == []


def test_the_page_holds_every_part_and_markdown_the_largest(export, pi):
    read_many_files(pi, 150)
    assert Page(export("html")).text.count(".txt") == 300
    document = export("markdown", "--top", "3")
    assert (file_of(3) in document, file_of(4) in document) == (True, False)
    assert "151 requests sent 265,760 tokens" in document


def test_quoted_text_has_no_credential_or_control_character(export, pi):
    pi.turn(1_000, "use api_key=hunter2hunter2 \x1b[31m now\r\nplease")
    document = export("html", "--include-text")
    assert "use api_key=*** \ufffd[31m now\nplease" in document
    assert "hunter2" not in document


@pytest.mark.parametrize("form", FORMATS)
def test_a_saved_body_has_a_report_too(export, workspace, form):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": words(700, "walrus")}]}
    (workspace / "request.json").write_text(json.dumps(body))
    text = Page(export(form, "request.json")).text
    assert ("a saved body, for gpt-4o" in text, "Timeline" in text, "walrus" in text) == (True, False, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format", "html"], "No agent session"),
        (["--format", "html", "--json"], "neither --json"),
        (["--include-text"], "is for --format"),
    ],
)
def test_refusals_name_their_cause(run, options, cause):
    status, output = run("report", *options)
    assert (status, cause in output) == (2, True)
