"""The methods that may load a tokenizer or read a whole transcript. The server's child runs them."""

from ctx_sidecar.queries import breakdown, explorer

SLOW_METHODS = breakdown.METHODS | explorer.METHODS
