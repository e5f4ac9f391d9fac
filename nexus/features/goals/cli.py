"""`build` and `tweak`."""

import sys
from typing import Annotated

import typer

from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, run_tickets
from nexus.cli.main import INTERRUPTED
from nexus.cli.options import Base, Budget, Json, RepoOrUrl
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.goals import presenter
from nexus.features.goals.intake import GoalRequest, submit_goal, submit_tweak
from nexus.features.goals.report import build_goal_report
from nexus.features.goals.state import CRITIQUE
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.operations import decisions
from nexus.operations.requests import Actor
from nexus.protocol.requests import TicketRequest
from nexus.protocol.tasks import parse_task
from nexus.views.progress import top_level_tickets
from nexus.views.summaries import summarise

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
    settings = env.load_settings()
    request = GoalRequest(parse_task(goal, "The goal"), env.current_user(), budget, merge)
    repository = RepositoryRef.parse(repo, settings.environ, base)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        ticket = submit_goal(engine, binding, request, base, auto=auto, ui=ui)
        return _run_goal(engine, ticket, json)


def tweak(
    change: Annotated[str, typer.Argument(help="What should be different.")],
    repo: RepoOrUrl = ".",
    goal: Annotated[str, typer.Option(metavar="ID", help="Default: the latest delivered.")] = "",
    budget: Budget = None,
    merge: MergeGoal = False,
    json: Json = False,
) -> int:
    settings = env.load_settings()
    request = GoalRequest(parse_task(change, "The change"), env.current_user(), budget, merge)
    repository = RepositoryRef.parse(repo, settings.environ)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        return _run_goal(engine, submit_tweak(engine, binding, request, goal), json)


def _run_goal(engine: Engine, goal: Ticket, json: bool) -> int:
    if (goal.goal_usd or 0) > (day := engine.registry.limits.day_usd):
        terminal.warn(f"Whatever its budget, `limits.day_usd` stops it at ${day:.2f}.")
    while True:
        family, status = run_tickets(engine, [goal], json)
        goal, report = family[0], build_goal_report(engine.store, family[0])
        if goal.state != "planned" or json or status == INTERRUPTED:
            break
        presenter.print_plan(report)
        if not (decided := _ask_about_plan(engine, goal)):
            break
        goal = decided
    if json:
        summary, *children = summarise(engine.store, [t for t in family if t.flow != CRITIQUE])
        tickets = [child.model_dump() for child in children]
        terminal.print_json({"state": goal.state, "goal": summary.model_dump(), "tickets": tickets})
    else:
        presenter.print_progress(report)
        terminal.say()
        summaries.print_tickets(engine.store, top_level_tickets(family), json=False)
    clean_up(engine, status)
    return status


def _ask_about_plan(engine: Engine, goal: Ticket) -> Ticket | None:
    """Ask in the terminal. Returns None if the plan stays in the inbox."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    reply = "?"
    while len(reply.split()) == 1 and reply.lower() not in (*_YES, *_NO):  # a slip costs a new plan
        try:
            reply = input("\nBuild this? Type yes, no, or a sentence on what to change: ").strip()
        except (EOFError, KeyboardInterrupt):
            return None
    if not reply or reply.lower() in _NO:
        return None
    is_yes = reply.lower() in _YES
    request = TicketRequest(id=goal.id, version=goal.version, notes="" if is_yes else reply)
    decide = decisions.approve if is_yes else decisions.reject
    return decide(engine, Actor(env.current_user()), request)
