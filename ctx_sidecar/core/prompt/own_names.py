"""Our own names for parts, in the chosen language. What a user or a kernel has named stays as it is."""

from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.core.prompt.labels import short_path
from ctx_sidecar.core.text.language import marked, tr, voice

OWN_NAMES = frozenset(
    [
        marked("archived history"),
        marked("attached file"),
        marked("audio or video"),
        marked("base prompt"),
        marked("code mode"),
        marked("custom instructions"),
        marked("deferred tools"),
        marked("developer instructions"),
        marked("environment"),
        marked("file list"),
        marked("files"),
        marked("global AGENTS.md"),
        marked("hook output"),
        marked("hooks"),
        marked("image"),
        marked("images"),
        marked("list of subagents"),
        marked("local command"),
        marked("local commands"),
        marked("MCP listing"),
        marked("MCP resources"),
        marked("memories"),
        marked("model instructions"),
        marked("output format"),
        marked("permissions"),
        marked("recent turns"),
        marked("reminder"),
        marked("reminders"),
        marked("replies"),
        marked("reply"),
        marked("shell command"),
        marked("shell commands"),
        marked("skill listing"),
        marked("subagent report"),
        marked("subagent reports"),
        marked("subagents"),
        marked("summaries"),
        marked("summary"),
        marked("system prompt"),
        marked("thinking"),
        marked("tool listing"),
        marked("tool result"),
        marked("unknown server"),
        marked("unknown tool"),
        marked("unnamed namespace"),
        marked("unnamed tool"),
        marked("user command"),
        marked("user commands"),
        marked("user message"),
        marked("user messages"),
    ]
)
# Of a part that goes with a server or a tool.
_ENDINGS = {
    " instructions": marked("{name} instructions"),
    " listing": marked("{name} listing"),
    " resource": marked("{name} resource"),
    " tools": marked("{name} tools"),
    " (listing)": marked("{name} (listing)"),
    " (wording)": marked("{name} (wording)"),
    " (name only)": marked("{name} (name only)"),
}


def group_name(block: Block, workspace: str | None) -> str:
    return short_path(worded(block.group, block), workspace)


def worded(name: str, block: Block) -> str:
    """Takes the block's group or label."""
    if voice().catalogue is None:
        return name
    is_ours = block.category in ("systemPrompt", "conversation") and not block.tool
    if name in OWN_NAMES and (is_ours or " " in name):
        return name if block.kind == "file" and name == block.label and " " not in name else tr(name)
    if block.kind == "image" and name.startswith("image "):
        return tr("image") + name.removeprefix("image")
    if block.kind in ("instructions", "definition") or name.endswith(" resource"):
        for ending, message in _ENDINGS.items():
            if name.endswith(ending):
                return tr(message, name=name.removesuffix(ending))
    return name
