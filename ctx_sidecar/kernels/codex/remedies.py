"""How a user of Codex frees context."""

from ctx_sidecar.core.remedies import Remedies

# A thread keeps the servers and skills that it began with, even through a compaction.
_DELAY = "; it leaves the context at the next /new"

REMEDIES = Remedies(
    compact="Run /compact",
    compact_keeping=None,  # /compact with words after it is sent as an ordinary prompt
    drop_old_results=None,
    start_afresh="Run /new",
    # Requests spell `my-server` as `my_server`, and Codex refuses a table for a server that it does not know.
    switch_off_connector=(
        "Put enabled = false under [mcp_servers.{name}] in the project's .codex/config.toml,"
        " spelling the name as /mcp does" + _DELAY
    ),
    switch_off_tool=None,
    switch_off_skill="Run /skills, choose Enable/Disable Skills and untick {name}" + _DELAY,
    think_less="Run /model, keep the model and choose a lower reasoning level",
)
