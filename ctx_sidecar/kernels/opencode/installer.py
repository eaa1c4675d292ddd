"""Puts the capture plugin into the folder from which opencode loads plugins for every project."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.kernels.base import Environment, FileChange, Installer

_TEMPLATE = Path(__file__).with_name("capture.ts")
_SIGNATURE = b"// ctx-sidecar capture plugin."
_BLANK_FOLDER = 'const DATA_FOLDER = "";'


class PluginInstaller(Installer):
    adds = "a plugin that records the system prompt, the built-in tools and the window"

    def is_installed(self, environment: Environment) -> bool:
        with suppress(OSError):
            path = _plugin_path(environment)
            return path.is_file() and _SIGNATURE in path.read_bytes()[:100]
        return False

    def plan_install(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        path = _plugin_path(environment)
        filled = f"const DATA_FOLDER = {json.dumps(str(data_folder.absolute()))};"
        plugin = _TEMPLATE.read_text(encoding="utf-8").replace(_BLANK_FOLDER, filled).encode()
        if not os.path.lexists(path):
            return [FileChange(path, plugin, "add the capture plugin")]
        if not self.is_installed(environment):
            raise SidecarError("setupRefused", f"{path} is not our plugin. Move it, and run setup again")
        return [] if path.read_bytes() == plugin else [FileChange(path, plugin, "update the capture plugin")]

    def plan_removal(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        removal = FileChange(_plugin_path(environment), None, "remove the capture plugin")
        return [removal] if self.is_installed(environment) else []


def _plugin_path(environment: Environment) -> Path:
    settings = environment.folder("XDG_CONFIG_HOME") or environment.home / ".config"
    return settings / "opencode" / "plugins" / "ctx-sidecar.ts"
