"""How a user of Codex frees context."""

from ctx_sidecar.core.remedies import Kept, Remedies

# A thread keeps the servers and skills that it began with, even through a compaction.
_DELAY = "; it leaves the context at the next /new"

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping=None,  # /compact with words after it is sent as an ordinary prompt
    drop_old_results=None,
    start_afresh="Run /new",
    # A new table in the project's file would be narrower. But requests spell `my-server` as `my_server`, and
    # Codex does not start with a table for a server that it does not know.
    switch_off_connector="Add enabled = false to the mcp_servers table of {name} in config.toml" + _DELAY,
    switch_off_tool=None,
    switch_off_skill="Run /skills, choose Enable/Disable Skills and untick {name}" + _DELAY,
    think_less="Run /model, keep the model and choose a lower reasoning level",
    kept=Kept(prompt_tokens=20_000),
)
