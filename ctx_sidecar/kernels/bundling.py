"""Joining a hook's TypeScript modules into the one file that a kernel loads."""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import [^;]*? from "([^"]+)";\n', re.MULTILINE)
_NAMED_EXPORT = re.compile(r"^export (?!default )", re.MULTILINE)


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
