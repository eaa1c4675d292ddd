"""How a kernel's user does what a finding advises."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from ctx_sidecar.core.text.language import tr


class Kept(Struct, frozen=True, kw_only=True):
    """What a kernel's compaction leaves word for word, by its defaults."""

    recent_tokens: int = 0
    recent_share: float = 0  # of the conversation
    prompt_tokens: int = 0  # of the user's own latest messages, however far back they lie


class Remedies(Struct, frozen=True, kw_only=True):
    """Each is an instruction with no full stop, such as "Run /compact".

    `{name}` stands for the connector, tool or skill. None means that the kernel has no way to do it, so it is
    never advised.
    """

    compact: str | None
    compact_keeping: str | None  # compact, and tell the summary what to keep
    drop_old_results: str | None  # and keep the rest of the conversation word for word
    start_afresh: str | None
    switch_off_connector: str | None
    switch_off_tool: str | None
    switch_off_skill: str | None
    think_less: str | None
    kept: Kept = Kept()

    def steps(self) -> dict[str, str]:
        """By their fields. The catalogues take them from here, so they need no marks."""
        return {name: step for name, step in asdict(self).items() if isinstance(step, str)}

    def translated(self) -> "Remedies":
        return replace(self, **{name: tr(step) for name, step in self.steps().items()})


# For an agent whose commands we do not know. Its user is most likely its author.
ANY_AGENT = Remedies(
    compact="Summarise or drop the older messages",
    compact_keeping=None,
    drop_old_results="Replace old tool results with a short note",
    start_afresh="Start a new conversation",
    switch_off_connector="Stop offering the tools of the MCP server {name}",
    switch_off_tool="Leave {name} out of the request's tools",
    switch_off_skill="Leave {name} out of the skill listing",
    think_less="Ask for a lower reasoning effort",
)
