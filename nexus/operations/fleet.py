"""The operations on all work at once."""

from harness.base.errors import ForbiddenError
from harness.runner.engine import Engine
from nexus.operations.account_holds import lift_hold
from nexus.operations.requests import Actor
from nexus.protocol.requests import HistoryRequest, NoRequest
from nexus.protocol.responses import Response
from nexus.views.fleet import FleetSnapshot, FleetStatus
from nexus.views.history import UsagePeriod, load_usage_history


class HistoryResponse(Response):
    periods: list[UsagePeriod]


def get_fleet(engine: Engine, _: Actor, __: NoRequest) -> FleetStatus:
    """The workers, the steps that are due, and each tenant's merge queue."""
    return FleetSnapshot(engine).fleet


def get_history(engine: Engine, _: Actor, request: HistoryRequest) -> HistoryResponse:
    """Merges and spend in each of the latest 24 hours or 30 days, in UTC."""
    return HistoryResponse(periods=load_usage_history(engine.store, request.by, request.tenant))


def pause_all(engine: Engine, actor: Actor, _: NoRequest) -> Response:
    """Start no more steps, for any tenant. Running ones finish."""
    _require_all_tenants(actor)
    engine.store.scheduler.set_paused(True)
    return Response()


def resume_all(engine: Engine, actor: Actor, _: NoRequest) -> Response:
    """Start steps again, also those that were held for a refused model account."""
    _require_all_tenants(actor)
    engine.store.scheduler.set_paused(False)
    for hold in engine.store.account_holds.all():
        lift_hold(engine, hold, actor.name)
    return Response()


def _require_all_tenants(actor: Actor) -> None:
    if actor.tenants is not None:
        raise ForbiddenError("That affects every tenant, and this token is for only some.")
