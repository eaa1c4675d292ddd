import json
import re
from typing import ClassVar

import pytest

from tests.live.child import eventually
from tests.live.editor import Editor
from tests.live.editor_day_scenarios import WorkingDayScenarios
from tests.live.editor_scenarios import with_tools
from tests.support.tools import REPOSITORY, tool

pytestmark = pytest.mark.live

INIT = """
vim.opt.runtimepath:append([[{plugin}]])
vim.o.statusline = "%f %m%= %{{%v:lua.require'ctx-sidecar'.statusline()%}} "
vim.o.laststatus = 3
vim.o.termguicolors = false
options = vim.json.decode([[{options}]])
require("ctx-sidecar").setup(options)
"""


class Neovim(Editor):
    KEYS: ClassVar = {
        "kind": "K",
        "filter": "F",
        "request": "R",
        "earlier": "[[",
        "later": "]]",
        "details": "I",
        "file": "gf",
    }

    def __init__(self, age, home, workspace, *, windows, program=None, **options):
        options |= {"settings": {"windows": windows}} | ({"cmd": [program]} if program else {})
        init = home / "init.lua"
        init.write_text(INIT.format(plugin=REPOSITORY / "editor_clients/neovim", options=json.dumps(options)))
        command = [tool("neovim") / age / "bin/nvim", "--clean", "-n", "-u", init, "--cmd", "set shm+=I"]
        super().__init__(tool("neovim") / "newest/bin/tmux", command, home, workspace)
        self.shows("[No Name]")

    def command(self, name):
        self.enter(f":CtxSidecar {name}")

    def choose(self, label):
        screen = self.shows(label, "Type number")
        self.enter(re.search(rf"(\d+): +{label}", screen)[1])

    def search(self, text):
        pattern = text.replace("▸", "▾")  # which is what the buffer holds under a closed fold
        self.enter(f":call search('\\V{pattern}')")

    def change_folder(self, folder):
        self.enter(f":cd ~/{folder.name}")

    def set_warning_percent(self, percent):
        self.enter(f":lua options.settings.warningPercent = {percent}; require('ctx-sidecar').setup(options)")

    def list_messages(self):
        self.enter(":put =execute('messages') | set nomodified | nnoremap q <Nop>")
        self.press("C-l")

    def quit(self):
        self.enter(":qall!")

    def save_and_quit(self):
        self.enter(":mksession ~/Session.vim | qall!")
        eventually(self.has_ended)

    def restore(self):
        self.enter(":source ~/Session.vim")

    def use_mouse(self):
        self.enter(":set mouse=a")


class TestNeovim(WorkingDayScenarios):
    editor_class = Neovim

    def test_checkhealth_reports_the_server_and_the_session(self, start, session):
        session.turn(1000)
        editor = start()
        editor.shows("10%")
        editor.enter(":checkhealth ctx-sidecar")
        editor.shows("OK Server:", "Current: 1,000 tokens", without=["ERROR", "WARNING"])

    def test_a_narrow_status_line_gives_up_the_title_before_the_figure(self, start, session):
        session.turn(1000, "mend the pier before the storm")
        editor = start()
        editor.shows("pi 1k/10k (assumed) 10% · mend the pier")
        editor.resize(40, 20)
        editor.shows("pi 1k/10k (assumed) 10%", without=["mend"])

    def test_a_panel_in_a_split_stays_live_while_the_user_edits(self, start, session):
        with_tools(session)
        editor = start(position="right")
        editor.command("")
        editor.shows("2,000 of")
        editor.press("C-w", "p", "i", "typing")
        session.turn(3000)
        editor.shows("3,000 of")
        editor.press(" on")
        editor.shows("typing on")
