"""Holds the imports to the layout in docs/architecture.md."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import ctx_sidecar
from ctx_sidecar.methods import METHODS

ROOT = Path(ctx_sidecar.__file__).parent
BELOW_SESSIONS = {"core", "files", "providers"}
BELOW_SIDECAR = BELOW_SESSIONS | {"counting", "kernels", "journal", "sessions", "settings_file"}
MAY_IMPORT = {
    "protocol": set(),
    "core": set(),
    "analysis": {"core"},
    "files": {"core"},
    "providers": {"core"},
    "log": {"core"},
    "locales": {"core"},
    "freezing": set(),
    "settings_file": {"core", "files", "locales"},
    "counting": BELOW_SESSIONS,
    "kernels": BELOW_SESSIONS,
    "journal": BELOW_SESSIONS,
    "sessions": BELOW_SESSIONS | {"kernels", "journal"},
    "index": BELOW_SIDECAR | {"analysis"},
    "sidecar": BELOW_SIDECAR | {"index"},
    "view": BELOW_SIDECAR | {"analysis", "index", "sidecar"},
    "subscriptions": {"core", "log", "sessions", "sidecar"},
    "methods": {"core", "files", "kernels", "sessions", "analysis", "sidecar", "view", "subscriptions"},
    "api": {"core", "providers", "journal", "sidecar", "view"},
    "server": {"core", "files", "journal", "log", "sidecar", "view", "subscriptions", "methods"},
    "acp": {"core", "log", "kernels", "analysis", "sidecar", "methods"},
    "cli": (BELOW_SIDECAR - {"counting"}) | {"analysis", "sidecar", "view", "methods"},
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
EXCEPTIONS = {
    ("cli.serve", "server"),
    ("cli.demo.client", "server.framing"),
    ("cli.statusline", "kernels.claude_code"),
    ("cli.acp", "acp"),
    ("cli.acp", "log"),
    ("acp.clerk", "server.child"),
    ("acp.clerk", "server.child_protocol"),
    # `watch` is a server and its client in one process.
    ("cli.watch.board", "subscriptions"),
    ("cli.watch.counts", "subscriptions"),
    ("cli.watch.counts", "server.child"),
    ("cli.watch.counts", "log"),
}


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
    return inner[0] in MAY_IMPORT[layer] | {layer, "_version", "protocol"}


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
    assert {path.stem for path in ROOT.glob("[!_]*.py")} <= MAY_IMPORT.keys()


def test_no_modules_import_each_other_in_a_circle():
    """Also not inside a function, or for the type checker alone."""
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
    }
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports_of(path)} - {module}
        for module, path in paths.items()
    }
    assert paths.keys() <= set(TopologicalSorter(needs).static_order())  # a circle raises


def test_a_type_name_means_one_thing():
    places = defaultdict(list)
    for path in ROOT.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            named = node.targets[0] if isinstance(node, ast.Assign) else None
            name = node.name if isinstance(node, ast.ClassDef) else getattr(named, "id", "")
            if re.match("[A-Z][a-z]", name):
                places[name].append(path.relative_to(ROOT).as_posix())
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


def test_each_method_has_a_file_named_after_it_and_each_file_a_method():
    for name, method in METHODS.items():
        assert method.module.replace("_", "") == name.removeprefix("context/").lower()
    files = {path.stem for path in ROOT.glob("methods/[!_]*.py")}
    assert files == {method.module for method in METHODS.values()} | {"estimate", "markdown"}
