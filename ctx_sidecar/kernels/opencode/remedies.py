"""How a user of opencode frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

_IN_SETTINGS = " in the project's opencode.json, then restart with --continue"

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping=None,  # /compact with words after it is sent as an ordinary prompt
    drop_old_results='Add "prune": true to compaction' + _IN_SETTINGS + " (opencode 1.x only)",
    start_afresh="Run /new",
    switch_off_connector='Add "{name}": {"enabled": false} to mcp' + _IN_SETTINGS,
    switch_off_tool='Add "{name}": false to tools' + _IN_SETTINGS,
    switch_off_skill='Add "{name}": "deny" to permission.skill' + _IN_SETTINGS,
    think_less="Run /variants and choose a lower level",
    kept=Kept(recent_tokens=2_000),  # the least; it keeps more under a large window
)
