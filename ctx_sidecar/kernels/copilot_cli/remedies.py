"""How a user of Copilot CLI frees context."""

from ctx_sidecar.core.remedies import Remedies

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping="Run /compact followed by what the summary must keep",
    drop_old_results=None,
    start_afresh="Run /new",
    switch_off_connector="Restart with --continue --disable-mcp-server {name}",
    switch_off_tool="Restart with --continue --excluded-tools {name}",
    switch_off_skill=None,
    think_less="Restart with --continue --reasoning-effort low",
)
