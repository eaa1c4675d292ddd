"""`context/subscribe`."""

from ctx_sidecar.protocol.usage import Subscribed, UsageParams
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: UsageParams) -> Subscribed:
    return feed.subscribe(params.session, with_title=params.with_title)
