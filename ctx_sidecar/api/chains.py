"""Rebuilding what `previous_response_id` stands for, from the requests and replies of this process."""

import threading
from typing import Any, NamedTuple

from ctx_sidecar.api.responses import ProviderReply
from ctx_sidecar.api.values import plain
from ctx_sidecar.core.json_values import Json, as_list, as_text
from ctx_sidecar.core.lru import Lru

_LINK = "previous_response_id"
_RESPONSES_KEPT = 256  # those of one chain share their items


class _History(NamedTuple):
    items: list[Any]
    unknown_start: str | None  # the response that these follow, if that was never seen


_histories = Lru[str, _History](_RESPONSES_KEPT)
_lock = threading.RLock()


def whole(body: Json) -> Json:
    """The provider carries over the input and the output, but neither instructions nor tools."""
    with _lock:
        earlier = _histories.get(as_text(body.get(_LINK)))
    if earlier is None:
        return body
    return body | {"input": earlier.items + _items(body), _LINK: earlier.unknown_start}


def remember(whole_body: Json, reply: ProviderReply) -> None:
    if reply.response_id and isinstance(reply.output, list) and whole_body.get("store") is not False:
        history = _History(_items(whole_body) + plain(reply.output), whole_body.get(_LINK))
        with _lock:
            _histories[reply.response_id] = history


def _items(body: Json) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else as_list(given)
