"""One VS Code window, worked as a user would work it."""

import re
from contextlib import suppress

from playwright.sync_api import Locator, Page, expect
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from tests.live.child import eventually

SLOW_MS = 120_000  # only a hang should ever reach it
expect.set_options(timeout=SLOW_MS)


class Window:
    def __init__(self, page: Page):
        self.page = page
        self.items = page.locator('.statusbar-item[id^="ctx-sidecar.ctx-sidecar.usage"]')
        self.panel = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.status = self.panel.locator('[data-fact="status"] dd')
        self.picker = page.locator(".quick-input-widget")
        self.dialog = page.locator(".monaco-dialog-box")

    def shows(self, *texts: str):
        """Wait until the status items are these, from left to right, apart from the sessions' titles."""
        expect(self.items).to_have_text([re.compile(rf"^\s*{re.escape(text)}( · .*)?$") for text in texts])

    def run(self, command: str):
        # A webview takes the focus back from the palette with a delay, which can close a command's list.
        self.page.locator(".part.statusbar").focus()
        self.page.locator(".command-center-center").click()
        self.picker.locator("input").fill(f">{command}")
        self.choose(command)

    def choose(self, text: str):
        self.picker.locator(".monaco-list-row", has_text=text).first.click()

    def hover(self, text: str) -> Locator:
        """The first item's hover, once it holds `text`."""
        hover = self.page.locator(".workbench-hover")

        def reopen():
            self.page.mouse.move(0, 0)
            expect(hover).to_have_count(0)
            self.items.first.hover()
            with suppress(PlaywrightTimeout):
                return hover.inner_text(timeout=5000)
            return ""

        # A hover that changes while it is open may close, so the one returned was opened after the change.
        for _ in range(2):
            eventually(reopen, lambda shown: text in shown)
        return hover

    def open_panel(self):
        self.items.first.click()
        self.page.mouse.move(0, 0)  # left on the item, the pointer would open its hover over the panel
        expect(self.row("Unattributed")).to_be_visible()

    def fold_all(self):
        unfolded = self.panel.locator('tbody tr[aria-expanded="true"]')
        while count := unfolded.count():
            unfolded.last.click()
            expect(unfolded).to_have_count(count - 1)

    def row(self, label: str) -> Locator:
        exactly = re.compile(f"^{re.escape(label)}$")
        return self.panel.locator("tbody tr", has=self.panel.locator(".label", has_text=exactly))

    def button(self, name: str) -> Locator:
        return self.panel.get_by_role("button", name=name)
