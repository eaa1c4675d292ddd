"""`context/usage`."""

from ctx_sidecar.protocol.base import SessionParams
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.subscriptions.feed import Feed


def answer(feed: Feed, params: SessionParams) -> Usage:
    return feed.usage(params.session, params.expect)
