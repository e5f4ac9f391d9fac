"""`build` and `tweak`."""

from typing import Annotated

import typer

from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.client import Backend, NamedRepository, print_view
from nexus.cli.main import INTERRUPTED
from nexus.cli.options import Base, Budget, Json, RepoOrUrl
from nexus.features.goals.protocol import BUILD, GET_GOAL, TWEAK, BuildRequest, TweakRequest
from nexus.protocol.operations import ACT, Client
from nexus.protocol.requests import ActionRequest, TextRequest, TicketRef
from nexus.protocol.responses import SubmitResponse, TicketSummary
from nexus.protocol.tasks import parse_task

_YES, _NO = ("y", "yes"), ("n", "no")


MergeGoal = Annotated[bool, typer.Option("--merge", help="Merge its PR if SENTINEL approves.")]


def build(
    goal: Annotated[str, typer.Argument(help="The product, titled by its first line.")],
    repo: RepoOrUrl = ".",
    auto: Annotated[bool, typer.Option("--auto", help="Do not ask about the plan.")] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Start from the design system.")] = False,
    budget: Budget = None,
    merge: MergeGoal = False,
    base: Base = "",
    json: Json = False,
) -> int:
    parse_task(goal, "The goal")  # before a store is opened for it
    with open_backend() as backend:
        tenant = _prepare(backend, repo, base)
        request = BuildRequest(
            tenant=tenant, goal=goal, base=base, budget_usd=budget, auto=auto, ui=ui, merge=merge
        )
        return _follow_goal(backend, backend.call(BUILD, request), json)


def tweak(
    change: Annotated[str, typer.Argument(help="What should be different.")],
    repo: RepoOrUrl = ".",
    goal: Annotated[str, typer.Option(metavar="ID", help="Default: the latest delivered.")] = "",
    budget: Budget = None,
    merge: MergeGoal = False,
    json: Json = False,
) -> int:
    parse_task(change, "The change")
    with open_backend() as backend:
        tenant = _prepare(backend, repo)
        request = TweakRequest(
            tenant=tenant, change=change, goal=goal, budget_usd=budget, merge=merge
        )
        return _follow_goal(backend, backend.call(TWEAK, request), json)


def _prepare(backend: Backend, repo: str, base: str = "") -> str:
    """Return the tenant, once it is clear that the work can be done."""
    tenant = backend.find_tenant(NamedRepository(repo, base, may_be_empty=True), for_new_work=True)
    backend.require_agents()
    return tenant


def _follow_goal(backend: Backend, goal: SubmitResponse, json: bool) -> int:
    for notice in goal.notices:
        terminal.warn(notice)
    while True:
        status = backend.follow(goal.tenant, [goal.id], json)
        now = backend.call(GET_GOAL, TicketRef(id=goal.id))
        if now.state != "planned" or json or status == INTERRUPTED:
            break
        print_view(backend, TextRequest(view="plan", tickets=(goal.id,)))
        if not _ask_about_plan(backend, now.goal):
            break
    if json:
        terminal.print_json(now.model_dump())
    else:
        print_view(backend, TextRequest(view="outcome", tickets=(goal.id,)))
    return status


def _ask_about_plan(client: Client, goal: TicketSummary) -> bool:
    """Ask in the terminal. Returns False if the plan stays in the inbox."""
    if not terminal.can_ask():
        return False
    reply = "?"
    while len(reply.split()) == 1 and reply.lower() not in (*_YES, *_NO):  # a slip costs a new plan
        reply = terminal.ask("Build this? Type yes, no, or a sentence on what to change")
    if not reply or reply.lower() in _NO:
        return False
    request = ActionRequest(id=goal.id, version=goal.version, action="approve")
    if reply.lower() not in _YES:
        request = request.replace(action="reject", notes=reply)
    client.call(ACT, request)
    return True
