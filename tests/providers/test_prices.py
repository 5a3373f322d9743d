from datetime import UTC, datetime, timedelta

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given
from hypothesis import strategies as st

from dcbench.providers.catalog import PROVIDERS
from dcbench.providers.contract import Usage
from dcbench.providers.prices import Pricing
from tests.providers.scripted import model

MIXED = Usage(1_000_000, 100_000, cached_tokens=500_000, cache_write_tokens=200_000, reasoning_tokens=50_000)
LISTED = ["openai", "anthropic", "deepseek/deepseek-v4-pro", "gemini/gemini-2.5-pro", "xai/grok-4"]


def reference(target, usage, at, context=None):
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_reasoning_tokens=usage.reasoning_tokens,
    )
    options = {"provider_id": target.traits.price_id, "genai_request_timestamp": at, "price_context": context}
    return pytest.approx(float(genai_prices.calc_price(counts, target.model_id, **options).total_price))


@st.composite
def usages(draw):
    read = draw(st.integers(1, 400_000) | st.sampled_from([100_000, 100_001, 272_000, 272_001]))
    written, cached = draw(st.integers(0, 9000)), draw(st.integers(0, read))
    return Usage(read, written, cached, draw(st.integers(0, read - cached)), draw(st.integers(0, written)))


def test_every_listed_model_costs_what_genai_prices_says():
    prefixes = {traits.price_id: prefix for prefix, traits in PROVIDERS.items()}
    now, compared = datetime.now(UTC), 0
    for provider in get_snapshot().providers:
        for listing in provider.models if provider.id in prefixes else ():
            target = model(f"{prefixes[provider.id]}/{listing.id}")
            if (pricing := Pricing(target)).known:
                assert pricing.cost(MIXED, now) == reference(target, MIXED, now), target.title
                compared += 1
    assert compared > 500


@given(st.sampled_from(LISTED), usages(), st.integers(0, 24 * 60))
def test_cost_is_exact_and_under_the_ceiling_at_any_hour(name, usage, minutes):
    pricing, at = Pricing(model(name)), datetime.now(UTC) + timedelta(minutes=minutes)
    cost = pricing.cost(usage, at)
    assert cost == reference(model(name), usage, at)
    assert cost <= pricing.ceiling(usage.input_tokens, usage.output_tokens, code=False) + 1e-12


def test_price_follows_the_clock():
    pricing = Pricing(model("deepseek/deepseek-chat"))
    night, day = (
        pricing.cost(Usage(0, 1_000_000), datetime(2025, 6, 1, hour, tzinfo=UTC)) for hour in (20, 10)
    )
    assert (night, day) == pytest.approx((0.55, 1.1))


def test_service_tier_changes_the_price():
    target, now = model("openai", params={"service_tier": "priority"}), datetime.now(UTC)
    assert Pricing(target).cost(MIXED, now) == reference(target, MIXED, now, {"service_tier": "priority"})
    assert Pricing(target).cost(MIXED) > Pricing(model("openai")).cost(MIXED)


@pytest.mark.parametrize("name", ["openai/gpt-99", "ollama/gpt-4o", "vllm/m", "gemini/gemma-3"])
def test_unknown_price_is_never_zero(name):
    pricing = Pricing(model(name))
    assert (pricing.known, pricing.cost(MIXED), pricing.ceiling(1, 1, False)) == (False, None, float("inf"))


@pytest.mark.parametrize(
    ("name", "price", "cost"),
    [
        ("sim/small", None, 0.3 + 0.05 + 0.25 + 0.4),
        ("openai", {"input": 2, "output": 10}, 2 + 1),
        ("vllm/m", {"input": 2, "output": 10, "cached": 0, "cache_write": 3}, 0.6 + 0.6 + 1),
        ("ollama/m", {"input": 0, "output": 0}, 0),
    ],
)
def test_given_prices(name, price, cost):
    assert Pricing(model(name, price=price)).cost(MIXED) == pytest.approx(cost)


def test_ceiling_allows_for_what_the_cap_does_not_bound():
    price = {"input": 1, "output": 10}
    openai, xai = Pricing(model("openai", price=price)), Pricing(model("xai/grok-4", price=price))
    assert openai.ceiling(1000, 100, False) == pytest.approx(0.002)
    assert openai.ceiling(1000, 100, True) > 4 * 0.002 + 0.03
    assert xai.ceiling(1000, 100, False) > xai.cost(Usage(1000, 60_000, reasoning_tokens=59_900))
