"""How a user of Gemini CLI frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

_IN_SETTINGS = " in the project's .gemini/settings.json, then restart with --resume"

REMEDIES = Remedies(
    compact="Run /compress",
    compact_keeping=None,
    drop_old_results=None,
    start_afresh="Run /clear",
    # `/mcp disable` would hold for every project.
    switch_off_connector='Add "{name}" to mcp.excluded' + _IN_SETTINGS,
    switch_off_tool='Add "{name}" to tools.exclude' + _IN_SETTINGS,
    switch_off_skill="Run /skills disable {name}, then /skills reload",
    think_less=None,  # it has no command, and the override in its settings differs by model
    kept=Kept(recent_share=0.3),
)
