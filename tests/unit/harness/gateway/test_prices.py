"""What a call costs, however its model is spelt."""

import pytest

from harness.config.registry import build_registry
from harness.gateway.metering import CallUsage, TokenCounts
from harness.gateway.prices import PriceList

INPUT = TokenCounts(input=100_000)


def price_list(url="", **own):
    return PriceList(build_registry({"prices": own}).prices, url)


def cost(model, tokens=INPUT, prices=None, requested="", **terms):
    usage = CallUsage(requested or model, model, tokens, terms)
    return pytest.approx((prices or price_list()).cost(usage))


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-sonnet-5-6", 0.2),
        ("claude-sonnet-4-5-20250929", 0.3),
        ("claude-sonnet-4-5@20250929", 0.3),
        ("anthropic/claude-sonnet-4.5", 0.3),
        ("openrouter/anthropic/claude-sonnet-4.5", 0.3),
        ("our-proxy/claude-sonnet-5-6", 0.2),
        ("global.anthropic.claude-sonnet-5-6", 0.2),
        ("bedrock/us.anthropic.claude-sonnet-5-6", 0.22),
        ("gpt-6.1-sol", 0.2),
        ("gpt-4.1-2025-04-14", 0.2),
        ("never-heard-of", 1.5),
        ("/models/a/b.gguf", 1.5),
        ("", 1.5),
    ],
)
def test_routers_and_dated_names_are_priced_and_no_model_is_free(model, usd):
    assert cost(model) == usd


def test_the_cache_long_prompts_and_tiers_have_their_own_rates():
    cached = TokenCounts(output=1000, cache_read=100_000, cache_write=30_000, cache_hour=10_000)
    assert cost("claude-sonnet-5-6", cached) == 0.01 + 0.01 + 0.05 + 0.04
    assert cost("gpt-6.1-sol", TokenCounts(input=100_000, cache_read=200_000)) == 0.4 + 0.04
    assert cost("gpt-6.1-sol", service_tier="priority") == 0.4


def test_the_operators_longest_pattern_wins_and_the_star_is_only_for_unknown_models():
    own = {"gpt-*": 1, "gpt-6*": 3, "*": 7}
    prices = price_list(**{name: {"input": n, "output": 0} for name, n in own.items()})
    models = ("gpt-4.1", "gpt-6.1-sol", "claude-sonnet-5-6", "other")
    assert [cost(model, prices=prices) for model in models] == [0.1, 0.3, 0.2, 0.7]


def test_a_name_of_the_servers_own_is_priced_as_the_model_that_was_asked_for():
    assert cost("deployment-7", requested="gpt-6.1-sol") == 0.2
    assert cost("claude-opus-5-6", requested="claude-sonnet-5-6") == 0.4
    assert not price_list().is_priced(CallUsage("ours", "deployment-7", INPUT))


@pytest.mark.parametrize(
    ("model", "own", "is_allowed"),
    [
        ("claude-haiku-5-5", "claude-sonnet-5-6", True),
        ("claude-opus-5-6", "claude-sonnet-5-6", False),
        ("claude-sonnet-5", "claude-sonnet-5-6", False),  # its cache is dearer
        ("never-heard-of", "claude-sonnet-5-6", False),
        ("claude-haiku-5-5", "a-local-model", False),  # whose server does not have it
        ("claude-haiku-5-5", "anthropic.claude-sonnet-5", False),
    ],
)
def test_only_a_cheaper_model_of_the_same_provider_is_a_sibling(model, own, is_allowed):
    assert price_list().is_cheaper_sibling(model, own) == is_allowed


def test_the_operators_price_holds_for_an_alias_and_does_not_part_siblings():
    prices = price_list(
        **{"ours": {"input": 0, "output": 0}, "*-sonnet-*": {"input": 1, "output": 9}}
    )
    assert cost("gpt-6.1-sol", prices=prices, requested="ours") == 0
    assert prices.is_cheaper_sibling("claude-haiku-5-5", "claude-sonnet-5-6")
