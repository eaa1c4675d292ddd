"""Puts the capture plugin into the folder from which opencode loads plugins for every project."""

import json
from pathlib import Path

from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.script_installer import ScriptInstaller, bundle

_BLANK_FOLDER = 'const DATA_FOLDER = "";'


class PluginInstaller(ScriptInstaller):
    adds = "a plugin that records the system prompt, the tools and the window"
    noun = "plugin"

    def path(self, environment: Environment) -> Path:
        settings = environment.folder("XDG_CONFIG_HOME") or environment.home / ".config"
        return settings / "opencode" / "plugins" / "ctx-sidecar.ts"

    def script(self, data_folder: Path) -> str:
        source = bundle(Path(__file__).parent / "plugin" / "capture.ts")
        return source.replace(_BLANK_FOLDER, f"const DATA_FOLDER = {json.dumps(str(data_folder))};")
