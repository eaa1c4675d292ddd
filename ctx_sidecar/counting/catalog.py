"""A model's window and prices: from the user's settings, else from an offline catalogue."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ctx_sidecar.core.settings import Price, Settings
from ctx_sidecar.counting import price_list
from ctx_sidecar.counting.names import ModelName, read_name, setting_for, split_variant
from ctx_sidecar.counting.price_list import Listing
from ctx_sidecar.files.writing import make_private_folder, replace_file

ListedIn = Literal["setting", "catalog"]

_MOST_LISTINGS = 200
_SIZED_VARIANT = re.compile(r"(\d{1,4})([km])")
_UNITS = {"k": 1000, "m": 1_000_000}
_CLAUDE_STANDARD_WINDOW = 200_000
# From OpenAI's model pages: since GPT-5, this much of a listed window is reserved for the reply.
_GPT_REPLY_RESERVE = 128_000
_GPT_STANDARD_WINDOW = 400_000
_CHATGPT_PLANS = ("openai-codex", "chatgpt")
# OpenAI has one quicker tier under two names.
_OPENAI_TIER_NAMES: dict[str | None, str] = {"fast": "priority", "priority": "fast"}
# A model on the user's own machine has the window that its server was started with, and no price.
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "llama.cpp", "llamacpp", "llama-cpp", "vllm")


class _Memo(msgspec.Struct):
    table: str  # which installation of the catalogue the listings are from
    listings: dict[str, Listing] = {}


class Catalog:
    def __init__(self, settings: Settings, cache_folder: Path) -> None:
        self._settings = settings
        self._memo_path = cache_folder / "catalog-3.json"
        self._listings: dict[str, Listing] = {}

    def window(self, model: str, provider: str | None = None) -> tuple[int, ListedIn] | None:
        """The limit on input. None for a model that is not listed, or that has several."""
        if size := setting_for(self._settings.windows, model, provider):
            return size, "setting"
        plain, variant = split_variant(model)
        if sized := _SIZED_VARIANT.fullmatch(variant or ""):
            size = int(sized[1]) * _UNITS[sized[2]]
        elif listed := self._listing(plain, provider).window:
            size = _input_limit(read_name(plain), provider, listed)
        return (size, "catalog") if size else None

    def price(
        self, model: str, provider: str | None = None, input_tokens: int = 0, tier: str | None = None
    ) -> tuple[Price, ListedIn] | None:
        """Today's list price for a request of that size. None for a tier that has no price of its own."""
        plain = split_variant(model)[0]
        prices = self._settings.prices
        if price := setting_for(prices, model, provider) or setting_for(prices, plain, provider):
            return price, "setting"
        listing, today = self._listing(plain, provider), time.strftime("%Y-%m-%d", time.gmtime())
        price = listing.price(today, input_tokens, tier)
        if price is None and tier in _OPENAI_TIER_NAMES and read_name(plain).maker == "openai":
            price = listing.price(today, input_tokens, _OPENAI_TIER_NAMES[tier])
        return (price, "catalog") if price else None

    def _listing(self, model: str, provider: str | None) -> Listing:
        if (provider or "").lower() in _LOCAL_PROVIDERS:
            return Listing()
        key = f"{provider or ''} {model}"
        if key not in self._listings:
            self._listings[key] = self._look_up(key, model, provider)
        return self._listings[key]

    def _look_up(self, key: str, model: str, provider: str | None) -> Listing:
        """Answers are kept on disk, misses too, because a status line starts a process for each one."""
        path = price_list.table_path()
        if path is None or not path.is_file():
            return Listing()
        status = path.stat()
        memo = self._read_memo(f"{status.st_size} {status.st_mtime_ns}")
        if key not in memo.listings:
            memo.listings = dict(list(memo.listings.items())[1 - _MOST_LISTINGS :])
            try:
                memo.listings[key] = price_list.look_up(price_list.read_table(path), model, provider)
            except Exception:  # a release with another layout must not take usage down with it
                return Listing()
            with suppress(OSError, UnicodeError):
                make_private_folder(self._memo_path.parent)
                replace_file(self._memo_path, msgspec.json.encode(memo))
        return memo.listings[key]

    def _read_memo(self, table: str) -> _Memo:
        with suppress(OSError, ValueError):
            memo = msgspec.json.decode(self._memo_path.read_bytes(), type=_Memo)
            if memo.table == table:
                return memo
        return _Memo(table)


def _input_limit(name: ModelName, provider: str | None, listed: int) -> int | None:
    if name.maker == "anthropic" and listed > _CLAUDE_STANDARD_WINDOW:
        return None  # kernels run these with 200,000 tokens or with more, by plan and by setting
    if name.maker != "openai" or name.version < (5, 0) or listed < _GPT_STANDARD_WINDOW:
        return listed
    if listed > _GPT_STANDARD_WINDOW and provider in _CHATGPT_PLANS:
        return None  # the long window is the API's; a plan may have either
    return listed - _GPT_REPLY_RESERVE
