"""How a user of opencode frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies


def remedies_with(settings_file: str, about_pruning: str = "") -> Remedies:
    in_settings = f" in the project's {settings_file}, then restart with --continue"
    return Remedies(
        compact="Run /compact",
        compact_keeping=None,  # /compact with words after it is sent as an ordinary prompt
        drop_old_results='Add "prune": true to compaction' + in_settings + about_pruning,
        start_afresh="Run /new",
        switch_off_connector='Add "{name}": {"enabled": false} to mcp' + in_settings,
        switch_off_tool='Add "{name}": false to tools' + in_settings,
        switch_off_skill='Add "{name}": "deny" to permission.skill' + in_settings,
        think_less="Run /variants and choose a lower level",
        kept=Kept(recent_tokens=2_000),  # the least; it keeps more under a large window
    )


REMEDIES = remedies_with("opencode.json", about_pruning=" (opencode 1.x only)")
