"""`context/subscribe`."""

from ctx_sidecar.protocol.base import SessionParams
from ctx_sidecar.protocol.usage import Subscribed
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: SessionParams) -> Subscribed:
    return feed.subscribe(params.session)
