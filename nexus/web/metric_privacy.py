"""Keep the names of tenants and model providers out of a scrape that may not know them."""

import math
from collections import defaultdict
from collections.abc import Callable
from copy import copy

from prometheus_client import Metric
from prometheus_client.samples import Sample

from nexus.operations.requests import Actor

HIDDEN = "(hidden)"  # no tenant or host can have this name
# Other series add up. These give the worst case, so that each alert still fires when it should.
_WORST: dict[str, Callable[[list[float]], float]] = {
    "openflows_inbox_age_seconds": max,
    "openflows_trunk_red": max,
    "openflows_budget_usd": max,
    "openflows_budget_left_usd": min,
    "openflows_code_host_rate_limit_remaining": min,
}


def hide_names(family: Metric, actor: Actor | None) -> Metric:
    """Join the series that differ only in a name which `actor` may not see. None has no token."""
    if actor and actor.tenants is None:
        return family

    def show(label: str, value: str) -> str:
        if label == "tenant" and value:
            return value if actor and value in (actor.tenants or ()) else HIDDEN
        return HIDDEN if label == "provider" and value and not actor else value

    series = defaultdict[tuple[str, tuple[tuple[str, str], ...]], list[float]](list)
    for sample in family.samples:
        labels = tuple((label, show(label, value)) for label, value in sample.labels.items())
        series[sample.name, labels].append(sample.value)
    join, joined = _WORST.get(family.name, math.fsum), copy(family)
    joined.samples = [
        Sample(name, dict(labels), join([v for v in values if not math.isnan(v)] or values))
        for (name, labels), values in series.items()
    ]
    return joined
