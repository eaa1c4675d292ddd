"""How a user of oh-my-pi frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping="Run /compact followed by what the summary must keep",
    drop_old_results="Run /shake",
    start_afresh="Run /new",
    # `/mcp disable` needs the configured spelling of the name, which a request does not always show.
    switch_off_connector="Run /extensions, select the MCP server {name} and switch it off with Space",
    switch_off_tool="Restart with --continue and a --tools list that leaves out {name}",
    switch_off_skill=(
        'Add "{name}" to skills.ignoredSkills in the project\'s .omp/config.yml, then restart with --continue'
    ),
    think_less="Press Shift+Tab until the thinking level is lower",
    kept=Kept(recent_tokens=20_000),
)
