"""Collecting a request's messages as blocks, with each result tied to its call."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dicts, as_name, as_text, decode_json, encode_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Role
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers.content import as_parts, read_part, unknown_type
from ctx_sidecar.providers.gaps import not_understood
from ctx_sidecar.providers.tools import attributed, definitions, qualified, server_namespace

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
}
_KNOWN_ROLES = (*_ROLES, "user", "tool", "function")
# A message's fields beside its content. One that is bulky may be prompt, unless it is known not to be.
_BULKY_BYTES = 1000
_FOREIGN_FIELDS = ("parts", "images", "documents", "tools", "tool_plan", "thinking", "toolCalls")
_HARMLESS_FIELDS = ("annotations", "extra_content", "metadata", "provider_specific_fields", "parsed")
# Claude Code's attribution, which the provider takes out before the model reads the prompt.
_BILLING_HEADER = "x-anthropic-billing-header:"


def role_of(message: Json) -> Role:
    return _ROLES.get(as_text(message.get("role")), "user")


def other_fields(body: Json, *content_fields: str) -> Json:
    return {key: value for key, value in body.items() if key not in content_fields}


class BlockBuilder:
    def __init__(self, first_message: int = 0) -> None:
        self._first_message = first_message
        self.blocks: list[Block] = []
        self.place: Json = {}  # where the blocks now being added sit in the body
        self.missing: list[Missing] = []
        self._calls: dict[str, Block] = {}

    def messages(self, field: str, items: object) -> Iterator[Json]:
        """Step through a body's list of messages, keeping `place` up to date."""
        for index, item in enumerate(items if isinstance(items, list) else [items], self._first_message):
            self.place = {"source": f"{field}[{index}]", "message": index}
            if item is not None:
                yield item if isinstance(item, dict) else {"role": "user", "content": item}

    def begin(self, source: str, entry_id: str | None) -> None:
        """Start the next message, for a caller that has rows and no body."""
        self.place = {"source": source, "message": self.place.get("message", -1) + 1, "entry_id": entry_id}

    def add(self, *found: Block) -> None:
        """Add blocks at the present `place`."""
        for block in found:
            self.blocks.append(replace(block, **self.place))

    def note_unknown(self, role: Role, thing: str, name: object) -> None:
        self.missing.append(
            not_understood("systemPrompt" if role == "system" else "conversation", thing, name)
        )

    def check_message(self, message: Json, *read: str) -> None:
        """Note a role that we do not know, and prompt in fields other than the content and those `read`."""
        if message.get("role") not in _KNOWN_ROLES:
            self.note_unknown("user", tr("A message of the kind"), message.get("role") or message.get("type"))
        for name, value in other_fields(message, "role", "content", *read, *_HARMLESS_FIELDS).items():
            if value and (name in _FOREIGN_FIELDS or len(encode_json(value)) > _BULKY_BYTES):
                self.note_unknown(role_of(message), tr("A message's field"), name)

    def check_part(self, role: Role, part: Json) -> None:
        if (kind := unknown_type(part)) is not None:
            self.note_unknown(role, tr("A block of type"), kind)

    def add_instructions(self, field: str, content: object) -> None:
        """A system prompt that lies outside the list of messages."""
        for index, part in enumerate(as_parts(content)):
            self.place = {"source": f"{field}[{index}]" if isinstance(content, list) else field}
            self.add_part("system", part)

    def add_part(self, role: Role, part: Json) -> None:
        self.check_part(role, part)
        self.add_readable(role, part)

    def add_readable(self, role: Role, part: Json) -> None:
        """Whatever can be read of a part whose type the caller has judged."""
        block = read_part(role, part)
        if role == "system" and block.text.startswith(_BILLING_HEADER):
            block = replace(block, text=block.text.partition("\n")[2])
        if block.text or block.opaque or block.image:
            self.add(block)

    def close_message(self, role: Role) -> None:
        """Add an empty block if the message gave none, since it still has its framing."""
        if not self.blocks or self.blocks[-1].source != self.place["source"]:
            self.add(blocks.message(role, ""))

    def add_thinking(self, text: str, opaque: bool = False, signature: object = None) -> None:
        if text or opaque:
            self.add(blocks.thinking(text, opaque=opaque, signature_length=len(as_text(signature))))

    def add_tools(self, tools: object, server: object = None, loaded: Collection[str] | None = None) -> None:
        """Definitions that join the request in mid-conversation. `loaded` is as for `definitions`."""
        namespace = server_namespace(server)
        for tool in as_dicts(tools):
            name = {"name": qualified(as_text(tool.get("name")), namespace)} if namespace else {}
            self.add(*definitions(tool | name, loaded))

    def add_call(self, name: object, call_id: object, arguments: object, namespace: object = None) -> None:
        tool = qualified(as_name(name) or "unknown tool", as_name(namespace))
        block = attributed(_call(tool, as_name(call_id), arguments), tool)
        self._calls[block.call_id or tool] = block
        self.add(block)

    def add_result(self, call_id: object, content: object, name: object = None) -> None:
        """`name` finds the call in APIs that have no ids, and names the tool where the call is gone."""
        parts = as_parts(content)
        for part in parts:
            if "type" in part:  # a result with no type is the tool's own data
                self.check_part("tool", part)
        self.add_result_parts(call_id, (read_part("tool", part) for part in parts), name)

    def add_result_parts(self, call_id: object, parts: Iterable[Block], name: object = None) -> None:
        """A result's texts make one block. Each picture, file or encrypted part is a block of its own."""
        result = self.result(call_id, "", name)
        texts, attachments = [], []
        for part in parts:
            if part.kind == "message" and not part.opaque:
                texts.append(part.text)
            else:
                attachments.append(_attached(part, result))
        self.add(replace(result, text="\n".join(texts)), *attachments)

    def result(self, call_id: object, text: str, name: object = None) -> Block:
        """A result that is tied to its call, but not added yet."""
        identifier, tool = as_name(call_id), as_name(name)
        call = self._calls.get(identifier or tool or "")
        if call is None and tool:
            call = attributed(blocks.tool_call(tool, identifier, ""), tool)
        return blocks.tool_result(call, identifier, text)


def _call(tool: str, call_id: str | None, arguments: object) -> Block:
    """Arguments that were sent as a string keep their own spelling, whether or not they parse."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            parsed = decode_json(arguments.encode(errors="replace"))
            return replace(blocks.tool_call(tool, call_id, parsed), text=arguments)
    return blocks.tool_call(tool, call_id, {} if arguments is None else arguments)


def _attached(part: Block, result: Block) -> Block:
    if part.kind == "message":
        return replace(result, text=part.text, opaque=True)
    owner = result if result.category == "connectors" else part
    return replace(
        part,
        role="tool",
        category=owner.category,
        group=owner.group,
        tool=result.tool,
        call_id=result.call_id,
    )
