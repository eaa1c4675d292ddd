"""`context/usage`."""

from ctx_sidecar.protocol.usage import Usage, UsageParams
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: UsageParams) -> Usage:
    return feed.usage(params.session, params.expect, with_title=params.with_title)
