"""Writes the schema file, the clients' types and the protocol page's reference from `ctx-sidecar schema`.

Run it after any change to `ctx_sidecar/protocol/` or to the table of methods:

    python scripts/generate_protocol.py
"""

import json
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from ctx_sidecar.cli.schema import Schema, protocol_schema
from ctx_sidecar.methods import METHODS
from ctx_sidecar.protocol.base import Name, Tokens

COMMAND = "python scripts/generate_protocol.py"
NOTICE = f"Generated from ctx_sidecar/protocol by `{COMMAND}`. Do not edit."
ROOT = Path(__file__).parent.parent
WIDTH = 110  # as in the clients' formatters
NULL = {"type": "null"}
BOUNDS = {
    "minimum": "at least {:,.0f}",
    "exclusiveMinimum": "over {:,.0f}",
    "maximum": "at most {:,.0f}",
    "maxLength": "at most {:,} characters",
}
BOUNDED_IN_THE_PROSE = [msgspec.json.schema(Name), msgspec.json.schema(Tokens)]


def generated_files() -> dict[Path, str]:
    """Return the text that each generated file should have."""
    schema = protocol_schema()
    page = ROOT / "docs/protocol.md"
    prose, marker, _ = page.read_text(encoding="utf-8").partition(f"<!-- The rest of this page: {NOTICE} -->")
    if not marker:
        raise ValueError(f"{page} has lost the comment that opens its generated part")
    return {
        ROOT / "docs/protocol.schema.json": json.dumps(schema, indent=2) + "\n",
        ROOT / "editor_clients/typescript/src/protocol.ts": joined(typescript(schema)),
        ROOT / "editor_clients/typescript/src/calls.ts": joined(typescript_calls(schema)),
        ROOT / "editor_clients/neovim/lua/ctx-sidecar/types.lua": joined(lua(schema)),
        page: prose + joined([marker, *reference(schema)]),
    }


def joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"


# Reading the schema


def name_of(reference: Schema) -> str:
    return str(reference["$ref"]).removeprefix("#/$defs/")


def bases_of(struct: Schema) -> list[str]:
    return [name_of(base) for base in struct.get("allOf", [])]


def choices_of(node: Schema) -> list[Schema]:
    """Return a union's members, flat, but for a param's null: leaving the param out says the same."""
    if "enum" in node:
        return [{"const": value} for value in node["enum"]]
    if "anyOf" not in node:
        return [node]
    options = [option for option in node["anyOf"] if option != NULL or "default" not in node]
    return [choice for option in options for choice in choices_of(option)]


def names_in(node: object) -> Iterator[str]:
    """Yield the name of each type that `node` refers to."""
    if isinstance(node, dict):
        if "$ref" in node:
            yield name_of(node)
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from names_in(item)


def remark_on(field: Schema) -> str:
    """Return a field's description, followed by its default and its bounds."""
    remarks = [field.get("description")]
    if field.get("default"):
        remarks.append(f"by default {json.dumps(field['default'])}")
    value = choices_of(field)[0]
    if not any(common.items() <= value.items() for common in BOUNDED_IN_THE_PROSE):
        remarks += [wording.format(value[key]) for key, wording in BOUNDS.items() if key in value]
    return "; ".join(filter(None, remarks))


# TypeScript


def ts_members(node: Schema) -> list[str]:
    return [ts_member(choice) for choice in choices_of(node)]


def ts_type(node: Schema) -> str:
    return " | ".join(ts_members(node))


def ts_member(node: Schema) -> str:
    match node:
        case {"$ref": _}:
            return name_of(node)
        case {"const": value}:
            return json.dumps(value)
        case {"type": "array", "items": item}:
            return f"({ts_type(item)})[]" if len(choices_of(item)) > 1 else f"{ts_type(item)}[]"
        case {"propertyNames": key, "additionalProperties": value}:
            return f"{{ [key in {ts_type(key)}]?: {ts_type(value)} }}"
        case {"additionalProperties": value}:
            return f"{{ [key: string]: {ts_type(value)} }}"
        case {"type": "integer"}:
            return "number"
        case {"type": "number" | "string" | "boolean" | "null" | "object" as name}:
            return str(name)
    raise ValueError(f"No TypeScript type for {node}")


def ts_declaration(head: str, node: Schema, indent: str = "") -> str:
    """Return `head` and the type as Biome lays them out: on one line, on two, or with one member a line."""
    for layout in (f"{indent}{head} {ts_type(node)};", f"{indent}{head}\n{indent}  {ts_type(node)};"):
        if len(layout.splitlines()[-1]) <= WIDTH:
            return layout
    return "\n".join([indent + head, *(f"{indent}  | {member}" for member in ts_members(node))]) + ";"


def ts_key(name: str, struct: Schema) -> str:
    return f"{name}:" if name in struct["required"] else f"{name}?:"


def ts_definition(name: str, node: Schema) -> Iterator[str]:
    if "description" in node:
        yield f"/** {node['description']} */"
    if not node.get("properties"):
        yield ts_declaration(f"export type {name} =", (node.get("allOf") or [node])[0])
        return
    extends = f" extends {', '.join(bases_of(node))}" if bases_of(node) else ""
    yield f"export interface {name}{extends} {{"
    for key, field in node["properties"].items():
        if remark := remark_on(field):
            yield f"  /** {remark} */"
        yield ts_declaration(ts_key(key, node), field, indent="  ")
    yield "}"


def typescript(schema: Schema) -> Iterator[str]:
    yield f"// {NOTICE}"
    methods = [
        f'  "{name}": [{name_of(method["params"])}, {name_of(method["result"])}];'
        for name, method in schema["methods"].items()
    ]
    yield "\n".join(["/** Each method's params and result. */", "export interface Methods {", *methods, "}"])
    for name, node in schema["$defs"].items():
        yield "\n".join(ts_definition(name, node))


def typescript_calls(schema: Schema) -> Iterator[str]:
    yield f"// {NOTICE}"
    yield 'import type { RequestOptions } from "./connection";\nimport type * as p from "./protocol";'
    yield (
        "/** A call for each of the protocol's methods. */\nexport abstract class Calls {\n"
        "  abstract request<M extends keyof p.Methods>(method: M, params: p.Methods[M][0],"
        " options?: RequestOptions): Promise<p.Methods[M][1]>;"
    )
    for name, method in schema["methods"].items():
        params, result = name_of(method["params"]), name_of(method["result"])
        default = "" if schema["$defs"][params].get("required") else " = {}"
        yield (
            f"  /** {METHODS[name].summary} */\n"
            f"  {name.removeprefix('context/')}(params: p.{params}{default}, options?: RequestOptions):"
            f' Promise<p.{result}> {{\n    return this.request("{name}", params, options);\n  }}'
        )
    yield "}"


# LuaCATS


def lua_type(choices: list[Schema]) -> str:
    return "|".join(lua_member(choice) for choice in choices)


def lua_member(node: Schema) -> str:
    match node:
        case {"$ref": _}:
            return f"ctx_sidecar.{name_of(node)}"
        case {"const": value}:
            return json.dumps(value)
        case {"type": "array", "items": item}:
            items = [{"const": False} if choice == NULL else choice for choice in choices_of(item)]
            return f"({lua_type(items)})[]" if len(items) > 1 else f"{lua_type(items)}[]"
        case {"additionalProperties": value}:
            key = node.get("propertyNames", {"type": "string"})
            return f"table<{lua_type(choices_of(key))}, {lua_type(choices_of(value))}>"
        case {"type": "object"}:
            return "table"
        case {"type": "null"}:
            return "nil"
        case {"type": "integer" | "number" | "string" | "boolean" as name}:
            return str(name)
    raise ValueError(f"No Lua type for {node}")


def lua_definition(name: str, node: Schema) -> Iterator[str]:
    if "description" in node:
        yield f"---{node['description']}"
    if "properties" not in node:
        yield f"---@alias ctx_sidecar.{name} {lua_type(choices_of(node))}"
        return
    bases = ", ".join(f"ctx_sidecar.{base}" for base in bases_of(node))
    yield f"---@class ctx_sidecar.{name}" + (f": {bases}" if bases else "")
    for key, field in node["properties"].items():
        choices, remark = choices_of(field), remark_on(field)
        mark = "" if key in node["required"] and NULL not in choices else "?"
        line = f"---@field {key}{mark} {lua_type([choice for choice in choices if choice != NULL])}"
        yield f"{line} # {remark}" if remark else line


def lua(schema: Schema) -> Iterator[str]:
    yield f"---@meta\n-- {NOTICE}\n-- A JSON null is nil, or false in a list."
    for name, node in schema["$defs"].items():
        yield "\n".join(lua_definition(name, node))


# The page's reference


def wrapped(pieces: list[str], separator: str, indent: str) -> list[str]:
    """Return the pieces in lines that fit the page, with none of them broken."""
    text = separator.join(piece.replace(" ", "\0") for piece in pieces)
    lines = textwrap.wrap(
        text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def page_definition(name: str, node: Schema) -> Iterator[str]:
    """Yield a type as compact TypeScript: fields share a line unless they have a remark."""
    if "description" in node:
        yield f"// {node['description']}"
    if "properties" not in node:
        first, *others = ts_members(node)
        yield from wrapped([f"type {name} = {first}", *(f"| {member}" for member in others)], " ", "  ")
        return
    head = f"type {name} = " + "".join(f"{base} & " for base in bases_of(node))
    lines: list[str] = []
    plain: list[str] = []
    for key, field in node["properties"].items():
        declaration = f"{ts_key(key, node)} {ts_type(field)}"
        if remark := remark_on(field):
            lines += [*wrapped(plain, "; ", ""), f"{declaration:<32}  // {remark}"]
            plain = []
        else:
            plain.append(declaration)
    one_line = f"{head}{{ {'; '.join(plain)} }}".replace("{  }", "{}")
    if not lines and len(one_line) <= WIDTH:
        yield one_line
    else:
        yield from [head + "{", *(f"  {line}" for line in lines + wrapped(plain, "; ", "")), "}"]


def new_types(node: object, defs: Schema, shown: set[str]) -> Iterator[str]:
    """Yield the lines that define the types which `node` leads to, but for those already `shown`."""
    for name in names_in(node):
        if name not in shown:
            shown.add(name)
            yield from page_definition(name, defs[name])
            yield from new_types(defs[name], defs, shown)


def reference(schema: Schema) -> Iterator[str]:
    """Yield a table of the methods, then a section for each. A type stands where it is first used."""
    rows = [
        f"| [`{name}`](#{name.replace('/', '').lower()}) | {method['description']} |"
        for name, method in schema["methods"].items()
    ]
    yield "\n".join(["| Method | What it does |", "| --- | --- |", *rows])
    sections = [
        (name, f"`{name_of(method['params'])}` → `{name_of(method['result'])}`", method)
        for name, method in schema["methods"].items()
    ]
    for name, notification in schema["notifications"].items():
        sections.append((name, f"The server sends `{name_of(notification['params'])}`.", notification))
    error = schema["errorData"]
    sections.append(("Error data", f"A [failure](#errors) carries `{name_of(error)}`.", error))
    shown: set[str] = set()
    for title, signature, node in sections:
        yield f"### {title}\n\n{signature}"
        if lines := list(new_types(node, schema["$defs"], shown)):
            yield "\n".join(["```ts", *lines, "```"])


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
