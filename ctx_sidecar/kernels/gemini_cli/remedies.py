"""How a user of Gemini CLI frees context."""

from ctx_sidecar.core.remedies import Remedies

REMEDIES = Remedies(
    compact="Run /compress",
    compact_keeping=None,
    drop_old_results=None,
    start_afresh="Run /clear",
    switch_off_connector="Run /mcp disable {name}",
    switch_off_tool='Add "{name}" to tools.exclude in .gemini/settings.json, then restart with --resume',
    switch_off_skill="Run /skills disable {name}, then /skills reload",
    think_less=None,  # it has no command, and the override in its settings differs by model
)
