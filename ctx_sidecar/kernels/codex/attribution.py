"""The source of each message in a request: by its label where the rollout has one, else by its markers."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.codex.rows import INJECTED
from ctx_sidecar.kernels.codex.tool_attribution import Commands, attribute_tools


class Evidence(Struct, frozen=True):
    """What a rollout says of a request, and its body does not."""

    labels: Mapping[tuple[int | None, str], str] = {}  # by a part's message number and text
    mcp_calls: Mapping[str, list[Json]] = {}  # by the id of the call whose result they led to


class Met(Struct):
    """What attribution has met so far in a request, and needs for the blocks that follow."""

    base_prompt: bool = False
    commands: Commands = {}


def _section(name: str) -> Source:
    return Source("systemPrompt", name, kind="instructions")


_BASE_PROMPT = _section("base prompt")
_AGENTS_MD = spans.instruction_file("AGENTS.md")
_SKILL = spans.skill_body("skill")
_TOOL_LISTING = Source("tools", "tool listing", kind="instructions")

# By the tag that opens a text. Any other tag of Codex's names its own section.
_TAGS = {
    "skills_instructions": spans.SKILL_LISTING,
    "skill": _SKILL,
    "personality_spec": spans.skill_body("personality"),
    "tools": _TOOL_LISTING,
    "apps_instructions": spans.server_instructions("codex_apps"),
    "user_instructions": _AGENTS_MD,
    "environment_context": spans.ENVIRONMENT,
    "turn_aborted": spans.REMINDER,
    "permissions": _section("permissions"),
    "model_switch": _section("model instructions"),
    "multi_agent_role": _section("subagents"),
    "multi_agent_mode": _section("subagents"),
    "subagent_notification": spans.SUBAGENT_REPORT,
    "user_shell_command": Source("conversation", "shell commands", "shell command"),
}
_OPENINGS = {
    "# AGENTS.md instructions": _AGENTS_MD,
    "Another language model started to solve": spans.SUMMARY,
    "The following tools are no longer": _TOOL_LISTING,
    "This is an incremental tools": _TOOL_LISTING,
}
# By a whole label, or else by what precedes its dot.
_LABELS = {
    "model.base_instructions": _BASE_PROMPT,
    "model": _section("model instructions"),
    "host_skills": spans.SKILL_LISTING,
    "skills.selected_skill_instructions": _SKILL,
    "skills": spans.SKILL_LISTING,
    "agents_md": _AGENTS_MD,
    "tools": _TOOL_LISTING,
    "multi_agent.subagent_notification": spans.SUBAGENT_REPORT,
    "multi_agent": _section("subagents"),
    "compaction.summary": spans.SUMMARY,
}

_TAG = re.compile(r"\s*<([a-z][a-z_]{1,40})[ >]")
_SKILL_NAME = re.compile(r"<name>([^<\n]{1,200})</name>")
_LISTED_SKILL = re.compile(r"^- ([^\s`]{1,200}):(?: .*)?(?:\n(?!- |#|</).*)*", re.MULTILINE)
_LISTED_NAMESPACE = re.compile(
    r"^- (\w{1,200})(?:[.:].*)?$(?:\n(?!- |</|No deferred|\w+ deferred).*)*", re.MULTILINE
)
_AGENTS_FOLDER = re.compile(r"# AGENTS\.md instructions for (.{1,400})")
_PROJECT_DOC = "--- project-doc ---"


def attribute(prompt: Prompt, evidence: Evidence | None = None, met: Met | None = None) -> Prompt:
    """`met` comes from the blocks before these, if there are any, and is brought up to date."""
    evidence, met = evidence or Evidence(), met or Met()
    blocks: list[Block] = []
    for block in prompt.blocks:
        if block.kind in ("instructions", "message") and block.group in ("base prompt", "user messages"):
            label = evidence.labels.get((block.message, block.text), "")
            source = _source_of(block, label, not met.base_prompt)
            met.base_prompt = met.base_prompt or source is _BASE_PROMPT
            blocks += _pieces(block, source) if source else [block]
        else:
            blocks.append(block)
    return replace(prompt, blocks=attribute_tools(blocks, evidence.mcp_calls, met.commands))


def _source_of(block: Block, label: str, may_be_base: bool) -> Source | None:
    family = label.partition(".")[0]
    if family == "user":
        return None
    if source := _LABELS.get(label) or _LABELS.get(family):
        return source
    labelled = label not in ("", "unknown")
    tag = _TAG.match(block.text)
    # Users type tags too, so in their role only the known ones count.
    if tag and (block.role == "system" or labelled or INJECTED.match(block.text)):
        return _TAGS.get(tag[1]) or _section(tag[1].replace("_", " "))
    if opening := next(filter(block.text.startswith, _OPENINGS), None):
        return _OPENINGS[opening]
    if labelled:
        return _section(family.replace("_", " "))
    if block.role == "system":
        return _BASE_PROMPT if may_be_base else _section("developer instructions")
    return spans.REMINDER if INJECTED.match(block.text) else None


def _pieces(block: Block, source: Source) -> list[Block]:
    if source is _SKILL and (name := _SKILL_NAME.search(block.text)):
        source = replace(source, group=name[1])
    block = assign(block, source)
    if source is spans.SKILL_LISTING:
        return split(block, _listed_skills(block.text))
    if source is _TOOL_LISTING:
        return split(block, _listed_servers(block.text))
    return _instruction_files(block) if source is _AGENTS_MD else [block]


def _listed_skills(text: str) -> list[Span]:
    start = text.find("### Available skills")
    end = text.find("\n### ", start + 1)
    end = end if 0 <= start < end else len(text)
    return spans.each(_LISTED_SKILL, text, max(start, 0), end, spans.listed_skill)


def _listed_servers(text: str) -> Iterator[Span]:
    for found in _LISTED_NAMESPACE.finditer(text):
        if server := spans.server_of(found[1]):
            yield Span(*found.span(), Source("connectors", server, f"{server} listing"))


def _instruction_files(block: Block) -> list[Block]:
    """Codex marks where the user's own file ends. It joins a project's files with no mark at all."""
    folder = _AGENTS_FOLDER.match(block.text)
    block = replace(block, label=f"{folder[1].strip()}/AGENTS.md") if folder else block
    end = block.text.find(_PROJECT_DOC)
    return split(block, [Span(0, end, spans.instruction_file("global AGENTS.md"))]) if end > 0 else [block]
