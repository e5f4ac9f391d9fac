"""With the tenants' names hidden, an alert still sees the worst of them."""

import math

import pytest
from prometheus_client.core import GaugeMetricFamily

from nexus.web.metric_privacy import hide_names


@pytest.mark.parametrize(
    ("name", "values", "joined"),
    [
        ("inbox_depth", [1, 2], 3),
        ("inbox_age_seconds", [60, 5], 60),
        ("trunk_red", [1, 0, 1], 1),
        ("budget_usd", [20, 20], 20),
        ("budget_left_usd", [20, 1], 1),
        ("code_host_rate_limit_remaining", [math.nan, 900, 7], 7),
        ("code_host_rate_limit_remaining", [math.nan], math.nan),
    ],
)
def test_the_series_of_hidden_tenants_become_one(name, values, joined):
    family = GaugeMetricFamily(f"openflows_{name}", "", labels=["tenant"])
    for at, value in enumerate(values):
        family.add_metric([f"shop-{at}"], value)

    [sample] = hide_names(family, None).samples

    assert sample.labels == {"tenant": "(hidden)"}
    assert sample.value == pytest.approx(joined, nan_ok=True)
