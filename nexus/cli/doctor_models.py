"""`doctor`'s check of one role: its agent, its logins and its models' prices."""

from harness.base.settings import Settings
from harness.config.registry import DEFAULT_MODEL, AgentConfig, Registry
from harness.gateway.login_check import try_login
from harness.gateway.prices import PriceList
from harness.runtimes.catalog import RUNTIMES, check_agent, find_upstream
from nexus.ui import DoctorWarning
from nexus.views.costs import describe_unpriced


def needs_its_own_check(agent: AgentConfig, registry: Registry) -> bool:
    """A role that is like another is checked only if it would call a model differently."""

    def describe(agent: AgentConfig) -> list[object]:
        return [(each.runtime, each.model, each.upstream) for each in agent.list_variants()]

    if not agent.like:
        return True
    return any(each not in describe(registry.agents[agent.like]) for each in describe(agent))


def check_role(settings: Settings, registry: Registry, agent: AgentConfig) -> str:
    check_agent(agent, settings.environ)
    if agent.runtime == "none":
        return "no agent: mechanical checks only"
    logins, unpriced = dict[str, tuple[bool, str]](), set[str]()
    for variant in agent.list_variants():
        if upstream := find_upstream(variant, settings.environ):
            model = RUNTIMES[agent.runtime].resolve_model(variant.model)
            if upstream.account not in logins:
                logins[upstream.account] = try_login(upstream, model)
            prices = PriceList(registry.prices, upstream.url)
            if _may_call_a_model(variant) and not prices.find(model):
                unpriced.add(model)
    notes = [
        f"The login {'works' if works else 'could not be tried'}: {answer}"
        for works, answer in logins.values()
    ]
    notes += [describe_unpriced(sorted(unpriced))] if unpriced else []
    summary = f"{agent.runtime}, at most {agent.max_instances} at once"
    message = f"{summary}. {' '.join(notes)}" if notes else summary
    if unpriced or not all(works for works, _ in logins.values()):
        raise DoctorWarning(message)
    return message


def _may_call_a_model(agent: AgentConfig) -> bool:
    """A command that was given no model chooses its own, if any."""
    return RUNTIMES[agent.runtime].needs_a_model or agent.model != DEFAULT_MODEL
