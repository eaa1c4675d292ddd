"""`ctx-sidecar schema`: msgspec's JSON Schema of the wire types, described by their comments."""

import argparse
import ast
import inspect
import pkgutil
import tokenize
from collections.abc import Iterator
from importlib import import_module
from io import StringIO
from typing import Any, Literal, get_origin

from msgspec import structs
from msgspec.json import schema_components

from ctx_sidecar import protocol
from ctx_sidecar.cli.arguments import print_json
from ctx_sidecar.methods import DID_CHANGE, METHODS, signature_of

Schema = dict[str, Any]
_Role = Literal["result", "params", "inside params"]
_NULL = {"type": "null"}
_MODULES = [import_module(f"{protocol.__name__}.{m.name}") for m in pkgutil.iter_modules(protocol.__path__)]
_NAMED = {name: value for module in _MODULES for name, value in vars(module).items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    print_json(protocol_schema())
    return 0


def protocol_schema() -> Schema:
    defs: Schema = {}
    # Results go first, so that a type which a client sends back keeps the shape in which it was given.
    results = {name: _refer(signature_of(name)[1].__name__, "result", defs) for name in METHODS}
    notifications = {DID_CHANGE: {"params": _refer("DidChange", "result", defs)}}
    methods = {}
    for name, method in METHODS.items():
        params = _refer(signature_of(name)[0].__name__, "params", defs)
        methods[name] = {"description": method.summary, "params": params, "result": results[name]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "methods": methods,
        "notifications": notifications,
        "errorData": _refer("ErrorData", "result", defs),
        "$defs": dict(sorted(defs.items())),
    }


def _refer(name: str, role: _Role, defs: Schema) -> Schema:
    """Return a reference to a struct or an alias, and add it to `defs` if it is new."""
    if name not in defs:
        defs[name] = {}  # a type may hold itself
        named = _NAMED[name]
        (inline,), components = schema_components([named])
        if get_origin(named):
            defs[name] = _linked(inline, {}, role, defs)
        else:
            defs[name] = _struct(named, components[name], role, defs)
    return {"$ref": f"#/$defs/{name}"}


def _struct(cls: Any, generated: Schema, role: _Role, defs: Schema) -> Schema:
    """Return the struct's bases and own fields as they cross the wire; msgspec says how they are decoded."""
    config = cls.__struct_config__
    tag_field = None if cls.__subclasses__() else config.tag_field
    properties = {tag_field: generated["properties"][tag_field]} if tag_field else {}
    required = list(properties)
    for name, aliases, comment in _own_fields(cls):
        if comment.startswith("journal only"):
            continue
        field = generated["properties"][name]
        notes = {"default": field.pop("default")} if "default" in field else {}
        is_nullable = _NULL in field.get("anyOf", [])
        if is_nullable:
            field = _any_of([option for option in field["anyOf"] if option != _NULL])
        if comment.startswith("required on the wire"):
            is_nullable, comment, notes = False, "", {}
            required.append(name)
        elif name in generated["required"] or (notes and role == "result" and not config.omit_defaults):
            notes = {}  # a result spells out its defaults
            required.append(name)
        elif role == "params":
            is_nullable = True
        field = _linked(field, aliases, "result" if role == "result" else "inside params", defs)
        field = _any_of([field, _NULL] if is_nullable else [field])
        properties[name] = field | notes | ({"description": comment} if comment else {})
    bases = [_refer(base.__name__, role, defs) for base in cls.__bases__ if base.__struct_fields__]
    described = {"description": " ".join((cls.__doc__ or "").split()), "allOf": bases}
    shape = {"type": "object", "properties": properties, "required": required}
    return {key: value for key, value in described.items() if value} | shape


def _any_of(options: list[Schema]) -> Schema:
    return {"anyOf": options} if len(options) > 1 else options[0]


def _linked(node: Any, aliases: Schema, role: _Role, defs: Schema) -> Any:
    """Return `node` with the aliases referred to by name, and define all that it refers to."""
    if isinstance(node, list):
        return [_linked(item, aliases, role, defs) for item in node]
    if not isinstance(node, dict):
        return node
    alias = next((name for name, inline in aliases.items() if inline == node), None)
    if alias or "$ref" in node:
        return _refer(alias or node["$ref"].removeprefix("#/$defs/"), role, defs)
    return {key: _linked(value, aliases, role, defs) for key, value in node.items()}


def _own_fields(cls: Any) -> Iterator[tuple[str, Schema, str]]:
    """Yield each field's name on the wire, the enums and unions that its type names, and its comment."""
    source = inspect.getsource(cls)
    comments = [t for t in tokenize.generate_tokens(StringIO(source).readline) if t.type == tokenize.COMMENT]
    wire_names = {field.name: field.encode_name for field in structs.fields(cls)}
    for node in ast.iter_child_nodes(ast.parse(source).body[0]):
        if isinstance(node, ast.AnnAssign):
            used = [name.id for name in ast.walk(node.annotation) if isinstance(name, ast.Name)]
            alias_names = [name for name in used if get_origin(_NAMED.get(name))]
            aliases = {name: schema_components([_NAMED[name]])[0][0] for name in alias_names}
            choices = {name: inline for name, inline in aliases.items() if "type" not in inline}
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            own = [comment.string[2:] for comment in comments if comment.start[0] in lines]
            yield wire_names[ast.unparse(node.target)], choices, " ".join(own)
