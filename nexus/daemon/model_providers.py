"""Tell the metrics which model providers a host's workers would call."""

from collections.abc import Collection
from contextlib import suppress

from harness.base.errors import InputError
from harness.base.metrics import MODEL_CALLS, MetricSamples
from harness.runner.engine import Engine
from harness.runtimes.catalog import find_upstream


def announce_providers(engine: Engine, roles: Collection[str]) -> None:
    """Prometheus sees a provider's first call only if it has seen a zero before it."""
    zeros: MetricSamples = []
    agents = (agent for role, agent in engine.registry.agents.items() if role in roles)
    for variant in (variant for agent in agents for variant in agent.list_variants()):
        with suppress(InputError):  # its steps block, and say why
            if upstream := find_upstream(variant, engine.settings.environ):
                zeros += MODEL_CALLS.sample(upstream.provider, "ok", amount=0)
    engine.store.counters.add(zeros)
