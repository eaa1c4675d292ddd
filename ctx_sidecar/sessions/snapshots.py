"""What a snapshot says, and for how long that is true."""

from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.json_values import Json, as_dicts, as_list, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.protocol.base import Category, Missing
from ctx_sidecar.protocol.records import SnapshotRecord
from ctx_sidecar.providers import parse_request, parse_tools

CAVEAT = Missing(
    "tools", "A snapshot shows the prompt and tools as the kernel holds them, not as they were sent"
)

# A host sends a state and the snapshot that goes with it a moment apart.
_SAME_OCCASION_SECONDS = 1.0
_IN_THE_PROMPT: tuple[Category, ...] = ("systemPrompt", "connectors", "skills")


def still_holds(branch: Branch, snapshot: SnapshotRecord, taken_at: float, sent_at: float) -> bool:
    later = branch.records.stating("changed").after(taken_at + _SAME_OCCASION_SECONDS)
    if any(at <= sent_at and "configChange" in (state.changed or ()) for at, state in later):
        return False
    if not snapshot.per_turn:
        return True
    # If the turn has no state, the plugin that took the snapshot was no longer there to renew it.
    prompted_at = next((e.at for e in branch.entries() if e.kind == "prompt" and e.at <= sent_at), 0.0)
    state = branch.records.states.latest(sent_at)
    return state is not None and state.at >= prompted_at


def preamble_of(content: Json) -> Prompt:
    texts = enumerate(map(as_text, as_list(content.get("systemPrompt"))))
    prompt = [blocks.instructions(text, source=f"systemPrompt[{i}]", message=0) for i, text in texts if text]
    missing = [] if "tools" in content else [Missing("tools", "The snapshot has no tool definitions")]
    if "systemPrompt" not in content:
        missing += [Missing(category, "The snapshot has no system prompt") for category in _IN_THE_PROMPT]
    return Prompt(prompt + parse_tools(as_dicts(content.get("tools"))), missing=missing)


def messages_of(content: Json, kernel: Kernel | None) -> Prompt:
    messages = as_dicts(content.get("messages"))
    own = kernel.read_messages(messages) if kernel else None
    return own or parse_request("openai-chat", {"messages": messages})
