"""What has been found out about single requests, so that they need not be rebuilt to find it again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import zstandard

from ctx_sidecar.core.branch.exchanges import Exchange

_Value = TypeVar("_Value")


class StoredFact(msgspec.Struct, frozen=True, array_like=True):
    at: float  # of the latest request that it rests on
    value: bytes  # compressed MessagePack, with no message text


class Facts:
    def __init__(self, known: dict[str, StoredFact]) -> None:
        self.known = dict(known)
        self.added = 0

    def get(self, name: str, about: Exchange, shape: Any, default: object = None) -> Any:
        """The value. The default if it is unknown, or if another build stored it in another shape."""
        with suppress(KeyError, msgspec.DecodeError, zstandard.ZstdError):
            content = zstandard.decompress(self.known[_key(name, about)].value)
            return msgspec.msgpack.decode(content, type=shape)
        return default

    def put(self, name: str, about: Exchange, value: object, latest: Exchange | None = None) -> None:
        """`latest` is the newest request that it rests on, if a later one. A pending one is not kept."""
        latest = latest or about
        if latest.outcome is not None:
            self.known[_key(name, about)] = StoredFact(latest.at, _packed(value))
            self.added += 1

    def drop_next(self, name: str, at: float) -> bool:
        """Drops the first such fact about a request at or after this time. Returns whether there was one."""
        later = [
            (fact.at, key) for key, fact in self.known.items() if key.startswith(f"{name} ") and fact.at >= at
        ]
        return bool(later and self.known.pop(min(later)[1]))

    def remembered(self, name: str, about: Exchange, shape: Any, find: Callable[[], _Value]) -> _Value:
        """The fact, which `find` gives if it is not known yet. None is a value like any other."""
        value: _Value = self.get(name, about, shape, msgspec.UNSET)
        if value is msgspec.UNSET:
            self.put(name, about, value := find())
        return value


def _packed(value: object) -> bytes:
    # The copy frees the room that was set aside for the worst case.
    return bytes(memoryview(zstandard.compress(msgspec.msgpack.encode(value), 1)))


def _key(name: str, about: Exchange) -> str:
    return f"{name} {about.id} {about.at} {about.record is not None}"
