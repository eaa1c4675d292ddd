"""How a user of Kilo frees context."""

from ctx_sidecar.kernels.opencode.remedies import remedies_with

REMEDIES = remedies_with("kilo.json")
