"""Setup for a kernel that loads every script in some folder: one file goes in, and comes out again."""

import codecs
import os
import re
from abc import abstractmethod
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.kernels.base import Environment, FileChange, Installer

_IMPORT = re.compile(r'^import [^;]*? from "([^"]+)";\n', re.MULTILINE)
_NAMED_EXPORT = re.compile(r"^export (?!default )", re.MULTILINE)


class ScriptInstaller(Installer):
    noun: str  # what the kernel calls such a script: "plugin"

    @abstractmethod
    def path(self, environment: Environment) -> Path: ...

    @abstractmethod
    def script(self, data_folder: Path) -> str:
        """Every version must open with `// ctx-sidecar capture <noun>.`, by which we know a file for ours."""

    def is_installed(self, environment: Environment) -> bool:
        return self._our_content(self.path(environment)) is not None

    def plan_install(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        path, wanted = self.path(environment), self.script(data_folder.absolute()).encode()
        present = self._our_content(path)
        if present is None and os.path.lexists(path):
            raise SidecarError("setupRefused", f"{path} is not our {self.noun}. Move it, and run setup again")
        verb = "add" if present is None else "update"
        return [] if present == wanted else [FileChange(path, wanted, f"{verb} the capture {self.noun}")]

    def plan_removal(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        if not self.is_installed(environment):
            return []
        return [FileChange(self.path(environment), None, f"remove the capture {self.noun}")]

    def _our_content(self, path: Path) -> bytes | None:
        try:
            content = path.read_bytes() if path.is_file() else b""
        except OSError:
            return None
        signature = f"// ctx-sidecar capture {self.noun}.".encode()
        return content if content.removeprefix(codecs.BOM_UTF8).startswith(signature) else None


def bundle(entry: Path) -> str:
    """The entry's opening comment, the imports of packages, then each module after those that it imports.

    The modules end up in one scope, so their top-level names must differ, and they must spell a shared
    import of a package alike.
    """
    imports: dict[str, None] = {}
    bodies: dict[Path, str] = {}

    def add(path: Path, source: str) -> None:
        for found in _IMPORT.finditer(source):
            if not found[1].startswith("."):
                imports[found[0]] = None
            elif (imported := (path.parent / found[1]).resolve()) not in bodies:
                add(imported, imported.read_text(encoding="utf-8"))
        bodies[path] = _NAMED_EXPORT.sub("", _IMPORT.sub("", source)).strip() + "\n"

    heading, _, rest = entry.read_text(encoding="utf-8").partition("\n\n")
    add(entry, rest)
    return "\n".join([f"{heading}\n", "".join(imports), *bodies.values()])
