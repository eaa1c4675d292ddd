"""Holds the imports to the layout in docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import ctx_sidecar

ROOT = Path(ctx_sidecar.__file__).parent
BELOW_SESSIONS = {"core", "files", "providers"}
BELOW_QUERIES = BELOW_SESSIONS | {"counting", "kernels", "journal", "sessions", "analysis"}
MAY_IMPORT = {
    "protocol": set(),
    "core": set(),
    "analysis": {"core"},
    "files": {"core"},
    "providers": {"core"},
    "counting": BELOW_SESSIONS,
    "kernels": BELOW_SESSIONS,
    "journal": BELOW_SESSIONS,
    "sessions": {"core", "files", "providers", "kernels", "journal"},
    "queries": BELOW_QUERIES,
    "api": {"core", "files", "providers", "journal", "queries"},
    "server": {"core", "files", "journal", "sessions", "analysis", "queries"},
    "cli": (BELOW_QUERIES - {"counting"}) | {"queries"},
}
ONLY_IN = {
    "pygls": "server",
    "lsprotocol": "server",
    "watchfiles": "sessions",
    "tiktoken": "counting",
    "rich": "cli",
}
NO_FILES_IN = {"core", "analysis", "providers"}
# Each of these commands exists for the package that it names.
EXCEPTIONS = {("cli.serve", "server"), ("cli.statusline", "kernels.claude_code")}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_allowed(module, imported):
    layer, (library, *inner) = module[0], imported.split(".")
    if library != "ctx_sidecar":
        touches_files = library in ("os", "pathlib", "sqlite3", "shutil")
        return ONLY_IN.get(library, layer) == layer and not (touches_files and layer in NO_FILES_IN)
    if any(".".join(module) == name and ".".join(inner).startswith(target) for name, target in EXCEPTIONS):
        return True
    if inner[0] == "kernels" and (ROOT / "kernels" / inner[1]).is_dir():
        return module[:2] == tuple(inner[:2])
    return inner[0] in MAY_IMPORT[layer] | {layer, "_version", "protocol", "sidecar", "settings_file"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_what_it_may(layer):
    paths = [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]
    modules = {path: path.relative_to(ROOT).with_suffix("").parts for path in paths}
    assert modules
    assert [
        (path.name, name)
        for path in paths
        for name in imports_of(path)
        if not is_allowed(modules[path], name)
    ] == []


def test_every_package_is_a_known_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} <= MAY_IMPORT.keys()
