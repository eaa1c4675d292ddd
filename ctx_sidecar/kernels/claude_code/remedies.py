"""How a user of Claude Code frees context."""

from ctx_sidecar.core.remedies import Remedies

# What a conversation has once been offered stays in its requests until the history is replaced.
_DELAY = "; it leaves the context at the next /compact or /clear"

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping="Run /compact followed by what the summary must keep",
    drop_old_results=None,
    start_afresh="Run /clear",
    switch_off_connector="Run /mcp, select {name} and choose Disable in this project" + _DELAY,
    switch_off_tool='Add "{name}" to permissions.deny in .claude/settings.local.json' + _DELAY,
    # /skills sets the same, but does not list the skills that come with Claude Code.
    switch_off_skill=(
        'Add "{name}": "off" to skillOverrides in .claude/settings.local.json,'
        " or if it is a plugin's, disable the plugin in /plugin" + _DELAY
    ),
    think_less="Run /effort and choose a lower level",
)
