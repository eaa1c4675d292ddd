"""Attributing a request of Kilo: as opencode's, with its own tools, whose names look like an MCP server's."""

from msgspec.structs import replace

from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels.opencode import attribution
from ctx_sidecar.protocol.base import Missing

_OWN_TOOLS = frozenset(
    """
    agent_manager agent_manager_models background_process board_post board_read browser_open cancel_wakeup
    codebase_search cron_create cron_delete cron_list generate_image get_context_info goal_report
    kilo_local_recall kilo_memory_recall kilo_memory_save link_pr notebook_edit notebook_execute notebook_read
    notify_user open_plan repo_clone repo_overview schedule_wakeup semantic_search send_file
    """.split()  # noqa: SIM905
)
_DETAILS = Missing("conversation", marked("The environment details that Kilo adds to each of your messages"))


def attribute(prompt: Prompt) -> Prompt:
    is_from_database = any(block.entry_id and block.role == "user" for block in prompt.blocks)
    missing = [*prompt.missing, _DETAILS] if is_from_database else prompt.missing
    return attribution.attribute(replace(prompt, missing=missing), _OWN_TOOLS)
