"""Fails when the protocol, the settings or the commands drift from their pages and generated files."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from msgspec import inspect, structs

from ctx_sidecar.cli import COMMANDS
from ctx_sidecar.core.branch.freshness import STALE_REASONS
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.methods import DID_CHANGE, METHODS, signature_of
from ctx_sidecar.protocol.base import ErrorKind
from ctx_sidecar.protocol.usage import DidChange
from scripts.generate_protocol import COMMAND, generated_files

ROOT = Path(__file__).parent.parent
PROTOCOL = (ROOT / "docs/protocol.md").read_text(encoding="utf-8")
ONLY_IN_THE_JOURNAL = {"packed", "digest", "continues", "receivedAt"}


def documented_types():
    """Each `type Name = Base & { ... }` of the page, as its bases and its own fields."""
    code = re.sub(r"//.*", "", "\n".join(re.findall(r"```ts\n(.*?)```", PROTOCOL, re.DOTALL)))
    types = {}
    for name, definition in re.findall(r"^type (\w+) =(.*?)(?=^type |\Z)", code, re.DOTALL | re.MULTILINE):
        bases, _, body = definition.partition("{")
        known_bases, known_fields = types.setdefault(name, (set(), set()))
        known_bases.update(set(re.findall(r"\w+", bases)) - {name})
        known_fields.update(re.findall(r"(\w+)\??:", body))
    return types


def documented_fields(name, types):
    bases, fields = types.get(name, ((), set()))
    return fields.union(*(documented_fields(base, types) for base in bases))


def wire_structs():
    roots = [DidChange, *(t for name in METHODS for t in signature_of(name))]
    found, waiting = {}, list(inspect.multi_type_info(roots))
    while waiting:
        info = waiting.pop()
        if not isinstance(info, inspect.StructType):
            waiting += [*getattr(info, "types", ()), *filter(None, [getattr(info, "item_type", None)])]
        elif info.cls not in found and info.fields:
            fields = [field for field in info.fields if field.encode_name not in ONLY_IN_THE_JOURNAL]
            found[info.cls] = {field.encode_name for field in fields} | {info.tag_field} - {None}
            waiting += [field.type for field in fields]
    return found


def test_the_generated_files_are_up_to_date():
    old = [path.name for path, text in generated_files().items() if path.read_text(encoding="utf-8") != text]
    assert old == [], f"Run `{COMMAND}`"


def test_every_type_on_the_wire_is_documented_with_exactly_its_fields():
    types = documented_types()
    drift = {
        cls.__name__: fields ^ documented_fields(cls.__name__, types)
        for cls, fields in wire_structs().items()
    }
    assert {name: fields for name, fields in drift.items() if fields} == {}


def test_the_page_names_exactly_the_methods_that_the_server_has():
    assert set(re.findall(r"context/\w+", PROTOCOL)) == {*METHODS, DID_CHANGE}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("protocol.md", set(get_args(ErrorKind)) - {"invalidParams"}),
        ("protocol.md", STALE_REASONS),
        ("settings.md", [field.encode_name for field in structs.fields(Settings)]),
        ("cli.md", COMMANDS),
    ],
)
def test_a_page_has_every_name(page, names):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}" not in text] == []


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target, _, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)(#([^)]+))?\)", page.read_text(encoding="utf-8")
        ):
            linked = page.parent / target if target else page
            if not linked.exists() or (anchor and anchor not in anchors_of(linked)):
                broken.append((page.name, target, anchor))
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_vs_code_offers_and_passes_on_every_setting():
    extension = ROOT / "editor_clients/vscode"
    offered = json.loads((extension / "package.json").read_bytes())["contributes"]["configuration"][
        "properties"
    ]
    passed_on = (extension / "src/server/settings.ts").read_text(encoding="utf-8")
    for field in structs.fields(Settings):
        assert f"ctxSidecar.{field.encode_name}" in offered and f'"{field.encode_name}"' in passed_on
