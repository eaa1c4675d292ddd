"""How `watch` lays a scene out, at any size."""

import random
import re

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from ctx_sidecar.cli.watch.frame import frame
from ctx_sidecar.cli.watch.gauge import bar, brief_figure
from ctx_sidecar.cli.watch.scene import Filling, Scene, Watched
from ctx_sidecar.core.job import Job
from ctx_sidecar.methods import sessions
from ctx_sidecar.protocol.base import Problem, SessionRef
from ctx_sidecar.protocol.report import Sum
from ctx_sidecar.protocol.sessions import SessionsParams
from ctx_sidecar.view.dispatch import usage_with_next
from ctx_sidecar.view.machine_view import MachineView
from tests.support.claude_session import ClaudeSession
from tests.support.pi_session import PiSession

# No digit, so that every number on the screen is one of ours.
PIECES = [
    "word",
    " ",
    " ",
    "项目",
    "é",
    "e\u0301",
    "👩‍💻",
    "❤️",
    "[red]",
    ":tada:",
    "\x1b[J",
    "\n",
    "\t",
    "\u202e",
    "x" * 70,
]


@pytest.fixture
def watched(home, workspace, direct):
    """A session in each state, by its id."""
    PiSession(home, workspace, "new")
    PiSession(home, workspace, "half").turn(64_000)
    PiSession(home, workspace, "unknown", model="homespun").turn(950_000)
    for name in ("switched", "compacted", "working"):
        session = PiSession(home, workspace, name)
        session.turn(96_000)
        if name == "switched":
            session.set_model("gpt-4.1")
        elif name == "compacted":
            session.compact(None)
        else:
            session.say()
    ClaudeSession(home, workspace, "compacts", model="claude-opus-4-7").turn(330_000)
    rows = sessions.answer(MachineView(direct.sidecar, Job()), SessionsParams()).sessions
    usages = {row.id: usage_with_next(direct.sidecar, SessionRef(path=row.path)) for row in rows}
    return {row.id: Watched(replace(row, model="model"), usages[row.id], False, False) for row in rows}


def plain(scene, width, height=100):
    return [line.plain for line in frame(scene, width, height)]


@pytest.mark.parametrize(
    ("name", "drawn", "brief"),
    [
        ("new", " " * 20, "no figure"),
        ("half", "▇▇▇▇▇▇▇▇▇▇──────────", "~50%"),
        ("unknown", "window unknown      ", "950k"),
        ("working", "▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇─────", "~75% …"),
        ("switched", "▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒─────", "was ~75%"),
        ("compacted", "▒───────────────────", "compacted"),
        ("compacts", "▇▇▇▇▇▇─┃────────────", "~90%"),
    ],
)
def test_the_bar_and_the_brief_figure_of_each_state(watched, name, drawn, brief):
    assert (bar(watched[name].usage, 20).plain, brief_figure(watched[name].usage)) == (drawn, brief)


def test_namesakes_are_told_apart_by_their_ids(watched):
    lines = plain(Scene(None, [watched["half"], watched["working"]], None, []), 40)
    assert [line.split()[:2] for line in lines if "hello" in line] == [
        ["[half]", "hello"],
        ["[orking]", "hello"],
    ]


def test_the_followed_session_stays_when_others_have_no_room(watched):
    *others, last = (watched[name] for name in ("new", "half", "unknown", "working", "compacts"))
    scene = Scene(None, [*others, last._replace(is_followed=True)], None, [])
    assert [line[:12] for line in plain(scene, 60, 3)] == ["  untitled p", "▸ [mpacts] h", "  and 3 more"]


def random_scene(chance, watched):
    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(12)))

    members, depth = [], -1
    for number in range(chance.randrange(7)):
        session, depth = chance.choice(watched), chance.randint(0, depth + 1)
        facts = {"title": text(), "cwd": text(), "model": text(), "id": "abcdefg"[number]}
        members.append(
            session._replace(row=replace(session.row, depth=depth, parent_id="p" if depth else None, **facts))
        )
    if leads := [place for place, each in enumerate(members) if not each.row.depth]:
        place = chance.choice(leads)
        members[place] = members[place]._replace(is_followed=True)
    sources = [Sum("s", text(), 123_000, 0.45, 1, "estimate", text()) for _ in range(chance.randrange(7))]
    filling = Filling(
        chance.choice(["answered", "next"]), chance.random() < 0.3, sources, chance.choice([None, text()])
    )
    problems = [Problem("odd", text()) for _ in range(chance.randrange(2))]
    return Scene(chance.choice([None, text()]), members, filling, problems)


def numbers_in(text):
    return set(re.findall(r"\d[\d.]*[kM%]?", text))


def test_any_scene_fits_any_size_with_whole_numbers_and_no_control_characters(watched):
    chance, states = random.Random(7), list(watched.values())
    figures = " ".join(f"{each.row.figure} {brief_figure(each.usage)}" for each in states)
    whole = numbers_in(f"{figures} 123k 45% 1 2 3 4 5 6")
    for width in [*range(1, 131), *range(1, 61), 500]:
        scene, height = random_scene(chance, states), chance.choice([1, 2, 3, 5, 8, 13, 21, 60])
        lines = plain(scene, width, height)
        screen = "\n".join(lines)
        assert 0 < len(lines) <= height, screen
        assert max(map(cell_len, lines)) <= width, screen
        assert not re.search("[\x00-\x1f\u202e]", "".join(lines)), screen
        assert numbers_in(screen) <= whole, screen
        assert not scene.followed or width < 20 or "▸" in screen, screen


@pytest.mark.parametrize("name", ["switched", "compacted"])
def test_no_size_shows_an_old_figure_without_saying_so(watched, name):
    scene = Scene(None, [watched[name]._replace(is_followed=True)], None, [])
    for width in range(1, 100):
        for height in (1, 2, 3, 20):
            screen = " ".join(" ".join(plain(scene, width, height)).split())
            assert "▇" not in screen
            assert not re.search("96k|75%", screen) or re.search("last measured|was ", screen), screen
