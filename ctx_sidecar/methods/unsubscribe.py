"""`context/unsubscribe`."""

from ctx_sidecar.protocol.base import Nothing
from ctx_sidecar.protocol.usage import UnsubscribeParams
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: UnsubscribeParams) -> Nothing:
    feed.unsubscribe(params.subscription_id)
    return Nothing()
