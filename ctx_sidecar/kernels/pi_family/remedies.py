"""How users of pi and oh-my-pi free context."""

from ctx_sidecar.core.remedies import Kept, Remedies

PI = Remedies(
    compact="Run /compact",
    compact_keeping="Run /compact followed by what the summary must keep",
    drop_old_results=None,
    start_afresh="Run /new",
    switch_off_connector="Run /mcp, select {name} and choose Disable in this project",
    # The defaultTools setting would miss the tools of extensions, which are the large ones.
    switch_off_tool="Restart with --continue --exclude-tools {name}",
    switch_off_skill="Run pi config --local in a shell and switch {name} off, then run /reload in pi",
    think_less="Run /thinking and choose a lower level",
    kept=Kept(recent_tokens=20_000),
)

OMP = Remedies(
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
