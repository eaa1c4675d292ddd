"""How a user of pi frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

REMEDIES = Remedies(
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
