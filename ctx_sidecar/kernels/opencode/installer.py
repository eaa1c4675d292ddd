"""Puts the capture plugin into the folder from which opencode loads plugins for every project."""

import json
from pathlib import Path

from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.script_installer import ScriptInstaller

_BLANK_FOLDER = 'const DATA_FOLDER = "";'


class PluginInstaller(ScriptInstaller):
    adds = "a plugin that records the system prompt, the built-in tools and the window"
    noun = "plugin"

    def path(self, environment: Environment) -> Path:
        settings = environment.folder("XDG_CONFIG_HOME") or environment.home / ".config"
        return settings / "opencode" / "plugins" / "ctx-sidecar.ts"

    def script(self, data_folder: Path) -> str:
        source = Path(__file__).with_name("capture.ts").read_text(encoding="utf-8")
        return source.replace(_BLANK_FOLDER, f"const DATA_FOLDER = {json.dumps(str(data_folder))};")
