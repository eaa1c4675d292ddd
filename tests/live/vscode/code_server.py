"""Runs VS Code, as code-server, with the packaged extension, and opens its windows in Chromium."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from tests.live.child import eventually
from tests.live.relay import Relay
from tests.live.vscode.window import SLOW_MS, Window
from tests.support.client import clean_environment
from tests.support.tools import REPOSITORY, tool

VSIX = REPOSITORY / "editor_clients" / "vscode" / "ctx-sidecar.vsix"
QUIET_SETTINGS = {
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "security.workspace.trust.banner": "never",
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "workbench.enableExperiments": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
SERVER_FLAGS = [
    "--auth=none",
    "--bind-addr=127.0.0.1:0",
    "--disable-getting-started-override",
    "--disable-proxy",
    "--disable-telemetry",
    "--disable-update-check",
]
BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-lcd-text"]


class CodeServer:
    """Workspaces are untrusted unless `trusted`. `extensions` are folders, installed beside ours."""

    def __init__(self, home: Path, *, trusted=False, extensions=(), settings=None):
        assert VSIX.exists(), "the extension is not packaged; run: bash .ci/check-vscode.sh"
        self.home, self._trusted = home, trusted
        data, installed = home / "code" / "data", home / "code" / "extensions"
        programs = tool("vscode") / "bin"
        self._command = [
            programs / "code-server",
            f"--user-data-dir={data}",
            f"--extensions-dir={installed}",
        ]
        # code-server needs its own node first on PATH. The server is not on it, but in a tool folder.
        self._environment = clean_environment(home, PATH=f"{programs}:/usr/bin:/bin", EXTENSIONS_GALLERY="{}")
        self.relay = Relay(home / "relay")
        self.relay.install(home / ".local" / "bin" / "ctx-sidecar")
        (data / "User").mkdir(parents=True)
        (data / "User" / "settings.json").write_text(json.dumps(QUIET_SETTINGS | (settings or {})))
        for folder in extensions:
            shutil.copytree(folder, installed / folder.name)
        subprocess.run(
            [*self._command, "--install-extension", VSIX], env=self._environment, cwd=home, check=True
        )

    def __enter__(self):
        with ExitStack() as stack:
            self._url = stack.enter_context(self._serving())
            chromium = stack.enter_context(sync_playwright()).chromium
            self._browser = chromium.launch(
                executable_path=shutil.which("chromium"),
                args=BROWSER_FLAGS,
                env=self._environment,
                timeout=SLOW_MS,
            )
            stack.callback(self._browser.close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    @contextmanager
    def window(self, opened: Path, width=1400, height=900, scale=1):
        """A window on a folder, or on a .code-workspace file."""
        viewport = {"width": width, "height": height}
        with self._browser.new_context(
            viewport=viewport, device_scale_factor=scale, locale="en-US"
        ) as context:
            context.set_default_timeout(SLOW_MS)
            page = context.new_page()
            page.goto(f"{self._url}?{urlencode({'folder' if opened.is_dir() else 'workspace': opened})}")
            yield Window(page)

    @contextmanager
    def _serving(self):
        trust = ["--disable-workspace-trust"] if self._trusted else []
        log = self.home / "code" / "output.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*self._command, *SERVER_FLAGS, *trust],
                env=self._environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            said = eventually(log.read_text, lambda text: "Authentication is disabled" in text)
            yield said.partition("HTTP server listening on ")[2].split()[0]
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
