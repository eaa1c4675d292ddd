"""A model's window and prices: from the user's settings, else from an offline catalogue."""

import re
import time
from functools import lru_cache
from typing import Literal

from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.settings import Price, Settings
from ctx_sidecar.counting.names import ModelName, read_name, setting_for, split_variant
from ctx_sidecar.counting.price_list import ListedModel, look_up

ListedIn = Literal["setting", "catalog"]

_MOST_LISTINGS = 200
_DAY = 86_400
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


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listings: Lru[tuple[str, str | None], ListedModel] = Lru(_MOST_LISTINGS)
        self._sources = lru_cache(_MOST_LISTINGS)(self._find_sources)  # a timeline asks for each request

    def window(self, model: str, provider: str | None = None) -> tuple[int, ListedIn] | None:
        """The limit on input, and where it is from. None if the model is unlisted or has several windows."""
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
        own, listing, today = self._sources(model, provider, int(time.time() // _DAY))
        if own:
            return own, "setting"
        price = listing.price(today, input_tokens, tier)
        if (
            price is None
            and tier in _OPENAI_TIER_NAMES
            and read_name(split_variant(model)[0]).maker == "openai"
        ):
            price = listing.price(today, input_tokens, _OPENAI_TIER_NAMES[tier])
        return (price, "catalog") if price else None

    def _find_sources(
        self, model: str, provider: str | None, day: int
    ) -> tuple[Price | None, ListedModel, str]:
        """The price from the settings, the catalogue's entry, and this day as a date."""
        plain, prices = split_variant(model)[0], self._settings.prices
        own = setting_for(prices, model, provider) or setting_for(prices, plain, provider)
        return own, self._listing(plain, provider), time.strftime("%Y-%m-%d", time.gmtime(day * _DAY))

    def _listing(self, model: str, provider: str | None) -> ListedModel:
        if (provider or "").lower() in _LOCAL_PROVIDERS:
            return ListedModel()
        listing = self._listings.get((model, provider))
        if listing is None:
            listing = self._listings[model, provider] = look_up(model, provider)
        return listing


def _input_limit(name: ModelName, provider: str | None, listed: int) -> int | None:
    if name.maker == "anthropic" and listed > _CLAUDE_STANDARD_WINDOW:
        return None  # kernels run these with 200,000 tokens or with more, by plan and by setting
    if name.maker != "openai" or name.version < (5, 0) or listed < _GPT_STANDARD_WINDOW:
        return listed
    if listed > _GPT_STANDARD_WINDOW and provider in _CHATGPT_PLANS:
        return None  # the long window is the API's; a plan may have either
    return listed - _GPT_REPLY_RESERVE
