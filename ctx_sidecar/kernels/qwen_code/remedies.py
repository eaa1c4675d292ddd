"""How a user of Qwen Code frees context."""

from ctx_sidecar.core.remedies import Remedies

_IN_SETTINGS = " in the project's .qwen/settings.json, then restart with --continue"

REMEDIES = Remedies(
    compact="Run /compress",
    compact_keeping="Run /compress followed by what the summary must keep",
    drop_old_results="Run /compress-fast",
    start_afresh="Run /clear",
    switch_off_connector='Add "{name}" to mcp.excluded' + _IN_SETTINGS,
    switch_off_tool='Add "{name}" to tools.disabled' + _IN_SETTINGS,
    switch_off_skill='Add "{name}" to skills.disabled' + _IN_SETTINGS,
    think_less="Run /effort low",
)
