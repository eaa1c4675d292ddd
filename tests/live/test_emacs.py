from typing import ClassVar

import pytest

from tests.live.child import eventually
from tests.live.editor import Editor
from tests.live.editor_day_scenarios import WorkingDayScenarios
from tests.live.editor_scenarios import with_tools
from tests.support.pi_session import PiSession
from tests.support.tools import REPOSITORY, tool

pytestmark = pytest.mark.live

# Compiling Emacs's own libraries in the background would slow the test down, and may open a window.
EARLY_INIT = "(setq native-comp-jit-compilation nil native-comp-deferred-compilation nil)"
INIT = """;; -*- lexical-binding: t -*-
(add-to-list 'load-path "{package}")
(require 'ctx-sidecar)
(setq ctx-sidecar-windows '({windows})
      ctx-sidecar-command '({program})
      ctx-sidecar-notify {notify}
      initial-scratch-message nil
      display-buffer-alist '(("ctx-sidecar\\\\*" display-buffer-same-window)))
(ctx-sidecar-mode)
"""


class Emacs(Editor):
    KEYS: ClassVar = {
        "kind": "k",
        "filter": "f",
        "request": "r",
        "earlier": "[",
        "later": "]",
        "details": "i",
        "file": "o",
    }

    def __init__(self, age, home, workspace, *, windows, program=None, notify=False):
        init = home / ".emacs.d" / "init.el"
        init.parent.mkdir(exist_ok=True)
        init.with_name("early-init.el").write_text(EARLY_INIT)
        init.write_text(
            INIT.format(
                package=REPOSITORY / "editor_clients/emacs",
                windows=" ".join(f'("{model}" . {size})' for model, size in windows.items()),
                program=f'"{program}"' if program else "",
                notify="t" if notify else "nil",
            )
        )
        command = [
            tool("emacs") / age / "bin/emacs",
            "-nw",
            "--no-site-file",
            "--no-site-lisp",
            "--no-splash",
        ]
        super().__init__(tool("emacs") / "newest/bin/tmux", command, home, workspace)
        self.shows("*scratch*")

    def evaluate(self, form):
        self.press("M-:")
        self.enter(f"(ignore {form})")

    def command(self, name):
        self.press("M-x")
        self.enter(f"ctx-sidecar-{'pick-session' if name == 'session' else name}")

    def choose(self, label):
        self.shows("(default ")
        self.press(label.replace(" ", "\x11 "), "Tab", "Enter")  # a bare space would complete a word

    def search(self, text):
        self.evaluate(f'(progn (goto-char 1) (search-forward "{text}"))')

    def change_folder(self, folder):
        self.evaluate(f'(find-file "~/{folder.name}/notes.txt")')

    def set_warning_percent(self, percent):
        self.evaluate(f"(customize-set-variable 'ctx-sidecar-warning-percent {percent})")

    def list_messages(self):
        self.evaluate('(switch-to-buffer "*Messages*")')
        self.shows("(Messages)")

    def quit(self):
        self.press("C-x", "C-c")

    def save_and_quit(self):
        self.evaluate('(desktop-save "~/" t) (kill-emacs)')
        eventually(self.has_ended)

    def restore(self):
        self.evaluate('(desktop-read "~/") (switch-to-buffer "*ctx-sidecar*")')

    def use_mouse(self):
        self.evaluate("(xterm-mouse-mode)")
        self.shows("\nnil")


class TestEmacs(WorkingDayScenarios):
    editor_class = Emacs

    def test_each_window_shows_its_own_project(self, start, home, session):
        session.turn(1000)
        project = home / "other"
        (project / ".git").mkdir(parents=True)
        (project / "src").mkdir()
        PiSession(home, project, "s2").turn(7000)
        editor = start()
        editor.shows("1k/10k")
        editor.evaluate('(find-file-other-window "~/other/src/notes.txt")')
        editor.shows("1k/10k", "7k/10k")

        editor.evaluate("(ctx-sidecar-mode -1)")
        editor.shows(without=["1k/10k", "7k/10k"])

    def test_a_click_on_the_item_opens_the_panel(self, start, session):
        session.turn(1000)
        editor = start()
        editor.use_mouse()
        lines = editor.shows("1k/10k").splitlines()
        row = next(number for number, line in enumerate(lines) if "1k/10k" in line)
        editor.click(lines[row].index("1k/10k"), row)
        editor.shows("By category")

    def test_a_buried_panel_catches_up_when_it_returns(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.go_to("▾ Tools")
        editor.press("q")
        editor.shows(without=["▾ Tools"])
        session.turn(3000)
        editor.shows("30%")
        editor.evaluate('(switch-to-buffer "*ctx-sidecar*")')
        editor.shows("3,000 of")
        editor.has_cursor_on("▾ Tools")

        asked = len(relay.sent("context/panel"))
        editor.press("g")
        editor.until(lambda _: len(relay.sent("context/panel")) > asked, "a refresh")
