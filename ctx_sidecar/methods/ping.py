"""`context/ping`."""

from ctx_sidecar.protocol.base import Nothing
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: Nothing) -> Nothing:
    """It runs on the loop that sends the pushes, so an answer shows that none is being held up."""
    return Nothing()
