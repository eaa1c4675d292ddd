"""Takes the README's picture from the demo session: `.ci/offline python -m tests.live.vscode.screenshot`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.live.vscode.code_server import CodeServer
from tests.live.vscode.window import Window
from tests.support.client import run_cli
from tests.support.tools import REPOSITORY

SETTINGS = {
    "window.title": "${rootName}",
    "workbench.layoutControl.enabled": False,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theme", default="Dark Modern")
    parser.add_argument("--out", type=Path, default=REPOSITORY / "docs" / "images" / "vscode.png")
    options = parser.parse_args()

    with TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        run_cli(home, "demo", "--write", home).check_returncode()
        (home / "sidecar").symlink_to(home / ".local" / "share" / "ctx-sidecar")
        settings = SETTINGS | {"workbench.colorTheme": options.theme}
        with (
            CodeServer(home, trusted=True, settings=settings) as code,
            code.window(home / "bakery", width=1280, height=880, scale=1.5) as window,
        ):
            pose(window)
            window.page.screenshot(path=options.out)


def pose(window: Window):
    expect(window.items).to_contain_text(["%"])
    window.run("View: Toggle Primary Side Bar Visibility")
    window.open_panel()
    expect(window.status).not_to_contain_text("recounting")
    window.panel.locator("h1").click()
    window.page.mouse.move(0, 0)


if __name__ == "__main__":
    main()
