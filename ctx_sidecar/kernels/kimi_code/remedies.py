"""How a user of Kimi Code frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping="Run /compact followed by what the summary must keep",
    drop_old_results=None,
    start_afresh="Run /new",
    switch_off_connector='Add "enabled": false to {name} in mcp.json, then restart with --continue',
    switch_off_tool=None,
    switch_off_skill=None,
    think_less=None,
    kept=Kept(prompt_tokens=20_000),
)
