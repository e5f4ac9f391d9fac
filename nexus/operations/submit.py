"""Ask for new work: tasks, issues to build, or somebody's pull request to mend."""

from harness.base.errors import InputError
from harness.checks.base_rules import load_repo_config
from harness.config.registry import Registry
from harness.gateway.prices import PriceList
from harness.hosts.factory import open_host
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runtimes.catalog import RUNTIMES
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.intake import pulls
from nexus.intake.issues import import_issue
from nexus.intake.submission import TicketOptions, submit_once, submit_ticket
from nexus.intake.tenants import refresh_tenant
from nexus.operations import decisions
from nexus.operations.requests import Actor
from nexus.protocol.requests import SubmitRequest, TicketRequest
from nexus.protocol.responses import SubmitResponse
from nexus.protocol.tasks import parse_task
from nexus.views.presenters import list_feature_alerts
from nexus.views.summaries import change_of, summarise


def submit(engine: Engine, actor: Actor, request: SubmitRequest) -> SubmitResponse:
    """File a ticket. For an issue or a pull request that has an open one, that one is given."""
    request.check()
    _require_scope(engine, actor, request)
    ticket = file_ticket(engine, actor, request)
    notices = [alert.text for alert in list_feature_alerts(engine.store)]
    if request.merge:
        ticket = decisions.merge(engine, actor, TicketRequest(id=ticket.id))
        if ticket.in_library:
            notices.append(
                "--merge does not apply: you decide on a library change once it is made."
            )
        if change_of(ticket).adopted:
            notices.append(
                "--merge does not apply to somebody else's PR: approve it once it is mended."
            )
    [summary] = summarise(engine.store, [ticket])
    return SubmitResponse(**dict(summary), notices=notices)


def file_ticket(
    engine: Engine, actor: Actor, request: SubmitRequest, host: CodeHost | None = None
) -> Ticket:
    """A caller that has just opened and checked the tenant's repository passes it as `host`."""
    tenant, base = engine.store.tenants.get(request.tenant), request.base
    if request.task is None and not (request.issue or request.pr):
        raise InputError("Say what should change: give a task, an issue or a pull request.")
    if (request.issue or request.pr) and not tenant.is_hosted:
        flag = "--pr" if request.pr else "--issue"
        raise InputError(f"{flag} needs a repository on a server: add --repo OWNER/REPO.")
    waits_for = _find_dependencies(engine, tenant, request.after)
    options = TicketOptions(request.model or "", request.budget_usd, request.priority, waits_for)
    if host is None:
        tenant, host = open_tenant(engine, actor, tenant, base)
    if isinstance(host, RemoteCodeHost) and request.pr:
        return _submit_pull(engine, actor, request, tenant, host, options)
    if isinstance(host, RemoteCodeHost) and request.issue:
        return import_issue(engine, tenant, host, request.issue, actor.name, base, options)
    task = parse_task(request.task or "")
    return submit_ticket(engine, tenant, host, task, actor.name, base=base, options=options)


def _require_scope(engine: Engine, actor: Actor, request: SubmitRequest) -> None:
    """With the scope `submit`, one cannot merge, or spend more than the operator's default."""
    if actor.has("decide"):
        return
    registry = engine.registry
    require_scope_for_options(actor, request.merge, request.budget_usd, registry.limits.ticket_usd)
    if request.pr:
        actor.require("decide", "--pr, which pushes to somebody else's branch,")
    if request.model is not None and may_cost_more(registry, request.model):
        actor.require("decide", f"A model that may cost more than {registry.agents['forge'].model}")


def may_cost_more(registry: Registry, model: str) -> bool:
    """Whether FORGE may cost more with this model than with its own."""
    agent = registry.agents["forge"]
    chosen, own = map(RUNTIMES[agent.runtime].resolve_model, (model, agent.model))
    return chosen != own and not PriceList(registry.prices).is_cheaper_sibling(chosen, own)


def require_scope_for_options(actor: Actor, merges: bool, budget: float | None, cap: float) -> None:
    """For any kind of new work. `cap` is the operator's default budget for that kind."""
    if merges:
        actor.require("decide", "--merge")
    if (budget or 0) > cap:
        actor.require("decide", f"A budget above ${cap:.2f}")


def make_fix_key(act: str) -> str:
    """The idempotency key of a request that was made on the code host."""
    return f"fix:{act}"


def _find_dependencies(engine: Engine, tenant: Tenant, names: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out those that have succeeded. No cycle can form: each is older than the new ticket."""
    others = [engine.store.tickets.get(name) for name in names]
    for other in others:
        if other.tenant != tenant.name:
            raise InputError(f"--after takes a ticket of {tenant.name}, and {other.id} is not one.")
        if other.fell_short:
            raise InputError(f"{other.id} ended as {other.state}, so nothing can start after it.")
    return tuple(dict.fromkeys(other.id for other in others if not other.finished))


def open_tenant(
    engine: Engine, actor: Actor, tenant: Tenant, base: str, *, may_be_empty: bool = False
) -> tuple[Tenant, CodeHost]:
    """Check its base and its configuration, if this machine can reach its repository."""
    settings = engine.settings
    if tenant.is_library and not engine.store.library.status().commit:
        raise InputError("You have no library yet. Begin one with `openflows library init`.")
    host = open_host(settings, tenant)
    needs_check = tenant.name != actor.checked_tenant and tenant.is_reachable_from(settings.host)
    if not needs_check or (may_be_empty and host.is_empty()):
        return tenant, host
    tenant = refresh_tenant(engine.store, settings, tenant, base)
    host, branch = open_host(settings, tenant), base or tenant.base
    load_repo_config(host.mirror, host.fetch(branch), branch, tenant.config)
    return tenant, host


def _submit_pull(
    engine: Engine,
    actor: Actor,
    request: SubmitRequest,
    tenant: Tenant,
    host: RemoteCodeHost,
    options: TicketOptions,
) -> Ticket:
    tickets, number = engine.store.tickets, request.pr
    if earlier := pulls.find_pull_ticket(engine, tenant, number):
        options.require_same_as(earlier, f"PR {number}")
        if request.task and request.task.split() != earlier.body.split():
            say = f"`openflows say {earlier.id} TEXT`"
            raise InputError(f"PR {number} is already {earlier.id}. To tell it more: {say}.")
        return earlier
    pull = pulls.load_open_pull(host, number)
    task = parse_task(request.task) if request.task else None

    def draft(name: str) -> Ticket:
        ticket = pulls.draft_adoption(engine, tenant, host, pull, request.head, task, name)
        pulls.cancel_reviews(engine, tenant, number, f"{name}, which mends the PR")
        return options.apply_to(ticket).replace(heard=(*ticket.heard, *actor.acts))

    if actor.acts:
        key = make_fix_key(actor.acts[-1])
        return tickets.get(submit_once(engine, tenant.name, key, draft, actor.name))
    return engine.apply(draft(tickets.next_id()), Submitted(), actor.name)
