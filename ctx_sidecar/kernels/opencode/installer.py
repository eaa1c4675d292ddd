"""Puts the capture plugin into the folder from which opencode loads plugins for every project."""

import json
from pathlib import Path

from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.opencode.brand import OPENCODE, Brand
from ctx_sidecar.kernels.script_installer import ScriptInstaller, bundle

_NAMING = ('const KERNEL = "{}";', "ctx-sidecar setup {}")
_BLANK_FOLDER = 'const DATA_FOLDER = "";'


class PluginInstaller(ScriptInstaller):
    adds = "a plugin that records the system prompt, the tools and the window"
    noun = "plugin"

    def __init__(self, brand: Brand) -> None:
        self._brand = brand

    def path(self, environment: Environment) -> Path:
        settings = environment.folder("XDG_CONFIG_HOME") or environment.home / ".config"
        return settings / self._brand.name / "plugins" / "ctx-sidecar.ts"

    def script(self, data_folder: Path) -> str:
        source = bundle(Path(__file__).parent / "plugin" / "capture.ts")
        for form in _NAMING:
            source = source.replace(form.format(OPENCODE.name), form.format(self._brand.name))
        return source.replace(_BLANK_FOLDER, f"const DATA_FOLDER = {json.dumps(str(data_folder))};")
