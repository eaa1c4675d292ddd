"""A tool as OpenAI's models read it: a TypeScript declaration, with descriptions as comments.

OpenAI publishes this form for its open models, in the Harmony format.
"""

from ctx_sidecar.core.json_values import Json, as_dict, as_list, as_text, compact_json

_DEEPEST = 20
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def declaration(tool: Json) -> str:
    schema = as_dict(tool["parameters"])
    comment = _comment(tool["description"])
    if "definition" in schema and schema.get("type") == "grammar":
        return f"{comment}type {tool['name']} = (FREEFORM) => any;\n{schema['definition']}\n\n"
    argument = ""
    if schema.get("properties"):
        argument = f"_: {_comment(schema.get('description'))}{_TypeWriter(schema).type_of(schema, 0)}"
    return f"{comment}type {tool['name']} = ({argument}) => any;\n\n"


class _TypeWriter:
    def __init__(self, root: Json) -> None:
        # Each is written out once, which also ends a schema that refers to itself.
        self._definitions = as_dict(root.get("$defs")) | as_dict(root.get("definitions"))

    def type_of(self, value: object, depth: int) -> str:
        schema = as_dict(value)
        if depth > _DEEPEST:
            return "any"
        if reference := as_text(schema.get("$ref")):
            return self.type_of(self._definitions.pop(reference.rpartition("/")[2], None), depth + 1)
        if choices := as_list(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
            return " | ".join(map(compact_json, choices))
        if variants := as_list(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
            return " | ".join(self.type_of(variant, depth + 1) for variant in variants)
        named = filter(None, map(as_text, as_list(schema.get("type")) or [schema.get("type")]))
        return " | ".join(self._of_kind(kind, schema, depth) for kind in dict.fromkeys(named) or [""])

    def _of_kind(self, kind: str, schema: Json, depth: int) -> str:
        if kind == "array":
            return self.type_of(schema.get("items"), depth + 1) + "[]"
        if kind in ("object", "") and as_dict(schema.get("properties")):
            return self._object(schema, depth)
        return "object" if kind == "object" else _SCALARS.get(kind, "any")

    def _object(self, schema: Json, depth: int) -> str:
        required = as_list(schema.get("required"))
        lines = []
        for name, value in schema["properties"].items():
            field = as_dict(value)
            mark = "" if name in required else "?"
            default = f" // default: {compact_json(field['default'])}" if "default" in field else ""
            comment = _comment(field.get("description"))
            lines.append(f"{comment}{name}{mark}: {self.type_of(field, depth + 1)},{default}")
        if any("//" in line for line in lines):
            return "{\n" + "\n".join(lines) + "\n}"
        return "{ " + " ".join(lines).removesuffix(",") + " }"


def _comment(description: object) -> str:
    lines = (line.strip() for line in as_text(description).splitlines())
    return "".join(f"// {line}\n" for line in lines if line)
