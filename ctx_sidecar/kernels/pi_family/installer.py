"""Puts the capture extension into the folder from which a kernel loads its extensions."""

import json
from collections.abc import Callable
from pathlib import Path

from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.script_installer import ScriptInstaller, bundle

_BLANK_SETUP = 'const SETUP = { kernel: "", dataFolder: "" };'


class CaptureInstaller(ScriptInstaller):
    adds = "an extension that records each request, the window and the live branch"
    noun = "extension"

    def __init__(self, kernel_name: str, agent_folder: Callable[[Environment], Path]) -> None:
        self._kernel_name = kernel_name
        self._agent_folder = agent_folder

    def path(self, environment: Environment) -> Path:
        """Each kernel has a copy of its own, because one variable can give both the same folder."""
        return self._agent_folder(environment) / "extensions" / f"ctx-sidecar-{self._kernel_name}.ts"

    def script(self, data_folder: Path) -> str:
        source = bundle(Path(__file__).with_name("capture.ts"))
        setup = json.dumps({"kernel": self._kernel_name, "dataFolder": str(data_folder)})
        return source.replace(_BLANK_SETUP, f"const SETUP = {setup};")
