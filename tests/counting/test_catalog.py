import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import pytest

from ctx_sidecar.core.settings import Price, Settings
from ctx_sidecar.counting import price_list
from ctx_sidecar.counting.catalog import Catalog
from ctx_sidecar.counting.names import read_name


@pytest.fixture
def catalog():
    return Catalog(Settings())


@pytest.mark.parametrize(
    ("model", "provider", "size"),
    [
        ("gpt-4o", "openai", 128_000),
        ("openai/gpt-4o-2024-08-06", "my-gateway", 128_000),
        ("gpt-5", None, 272_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "amazon-bedrock", 200_000),
        ("claude-haiku-4-5@20251001", "google-vertex", 200_000),
        ("claude-opus-4-6[1m]", None, 1_000_000),
        ("claude-opus-4-6", None, None),
        ("gpt-5.4", "openai-codex", None),
        ("gpt-4o", "ollama", None),
        ("deepseek-r1:8b", None, None),
        ("a-model-of-our-own", None, None),
        ("", None, None),
    ],
)
def test_the_window_is_the_input_limit_of_a_model_that_has_just_one(catalog, model, provider, size):
    assert catalog.window(model, provider) == (size and (size, "catalog"))


def test_settings_come_first_and_the_closest_one_wins():
    windows = {"*": 1, "gpt-*": 2, "gpt-4o": 3, "azure/gpt-4o": 4}
    catalog = Catalog(Settings(windows=windows, prices={"gpt-4o": Price(1, 2)}))
    asked = [("x", None), ("openai/gpt-5", None), ("gpt-4o-2024-08-06", "openai"), ("gpt-4o", "azure")]

    assert [catalog.window(*each) for each in asked] == [(size, "setting") for size in (1, 2, 3, 4)]
    assert catalog.price("gpt-4o[1m]", "openai", 5) == (Price(1, 2), "setting")


def test_a_setting_for_a_model_does_not_shrink_its_larger_variant():
    catalog = Catalog(Settings(windows={"claude-opus-4-6": 200_000}))
    assert catalog.window("claude-opus-4-6[1m]", None) == (1_000_000, "catalog")


def test_the_price_follows_the_day_and_the_size_of_the_request():
    gemini, o3 = (price_list.look_up(model, None) for model in ("gemini-2.5-pro", "o3"))
    assert [gemini.price("2026-01-01", size).input for size in (200_000, 200_001)] == [1.25, 2.5]
    assert [o3.price(day, 1).input for day in ("2025-05-01", "2025-07-01")] == [10, 2]


def test_only_a_listed_model_has_a_price(catalog):
    price, source = catalog.price("gpt-4o", "openai", 5)
    assert (0 < price.cache_read < price.input < price.output, source) == (True, "catalog")
    assert catalog.price("a-model-of-our-own", None, 5) is None


def test_claude_keeps_its_window_at_a_reseller(catalog):
    assert catalog.window("anthropic/claude-sonnet-4.5", "openrouter") == (200_000, "catalog")


def test_a_tag_is_not_the_model_and_does_not_cost_what_the_maker_asks(catalog):
    assert catalog.price("deepseek/deepseek-v4-pro:free", "openrouter") == (Price(0, 0), "catalog")
    assert catalog.price("deepseek-r1:8b") is None
    assert [read_name(name).maker for name in ("gpt-oss:latest", "ollama:gpt-oss:latest")] == ["openai"] * 2


def test_the_table_is_the_export_of_the_pinned_release():
    from scripts.export_prices import table

    assert price_list.TABLE_PATH.read_bytes() == table(), "run `python scripts/export_prices.py`"


def test_the_exported_names_are_those_that_the_package_matches():
    from genai_prices.data_snapshot import get_snapshot

    sellers = msgspec.json.decode(price_list.TABLE_PATH.read_bytes(), type=list[price_list.Seller])
    for provider, seller in zip(get_snapshot().providers, sellers, strict=True):
        exported = msgspec.json.decode(seller.models, type=list[tuple[price_list.NameSet, msgspec.Raw]])
        for model, (names, _) in zip(provider.models, exported, strict=True):
            own = model.id.lower()
            for name in (own, own[:-1], f"us.{own}", f"{own}-mini", f"{own}-20260101", f"{own}-2026-01-01"):
                assert (name in names) == model.is_match(name), name
                is_maker = bool(provider.model_match and provider.model_match.is_match(name))
                assert (name in seller.own_models) == is_maker, name


def test_our_look_ups_agree_with_the_package():
    from genai_prices.data_snapshot import get_snapshot

    now, compared = datetime.now(UTC), 0
    for provider in get_snapshot().providers:
        for name in [model.id for model in provider.models[:40]]:
            theirs = provider.find_model(name)
            if theirs is None or "TimeOfDate" in repr(theirs.prices):
                continue
            ours = price_list.look_up(name, provider.id)
            price, their_prices = ours.price(now.date().isoformat(), 1), theirs.get_prices(now)
            assert theirs.context_window in (None, ours.window) or "claude" in name, name
            if their_prices.input_mtok is not None:
                expected = (their_prices.input_mtok, their_prices.output_mtok or 0)
                assert [price.input, price.output] == [float(getattr(p, "base", p)) for p in expected], name
                compared += 1
    assert compared > 300


def test_the_package_and_its_http_client_are_never_imported():
    script = """
import sys
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.catalog import Catalog
print(Catalog(Settings()).window("gpt-4o", None)[0])
print(*(name for name in sys.modules if name.startswith(("genai_prices", "pydantic", "httpx", "tiktoken"))))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"128000"]
