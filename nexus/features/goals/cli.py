"""`build` and `tweak`."""

import sys
from dataclasses import dataclass

from harness.runner.command import clean_note
from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, clean_up, run_tickets
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.goals import goal_printer
from nexus.features.goals import intake as goals
from nexus.features.goals.report import build_goal_report
from nexus.features.goals.state import CRITIQUE
from nexus.intake import decisions, submission
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.views.summaries import summarise

_YES, _NO = ("y", "yes"), ("n", "no")


@dataclass(frozen=True)
class BuildRequest:
    text: str
    repo: str
    budget: float | None
    merge: bool
    json: bool

    def to_goal_request(self, place: str) -> goals.GoalRequest:
        task = submission.parse_task(self.text, place)
        return goals.GoalRequest(task, env.current_user(), self.budget, self.merge)


def build(request: BuildRequest, base: str, auto: bool, ui: bool) -> int:
    settings, order = env.load_settings(), request.to_goal_request("The goal")
    repository = RepositoryRef.parse(request.repo, settings.environ, base)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        goal = goals.submit_goal(engine, binding, order, base, auto=auto, ui=ui)
        return _run_goal(engine, goal, request.json)


def tweak(request: BuildRequest, named: str) -> int:
    settings, order = env.load_settings(), request.to_goal_request("The change")
    repository = RepositoryRef.parse(request.repo, settings.environ)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        return _run_goal(engine, goals.submit_tweak(engine, binding, order, named), request.json)


def _run_goal(engine: Engine, goal: Ticket, json: bool) -> int:
    if (goal.goal_usd or 0) > (day := engine.registry.limits.day_usd):
        terminal.say(f"Whatever its budget, `limits.day_usd` stops it at ${day:.2f}.", stderr=True)
    while True:
        family, status = run_tickets(engine, [goal], json)
        goal, account = family[0], build_goal_report(engine.store, family[0])
        if goal.state != "planned" or json or status == INTERRUPTED:
            break
        goal_printer.print_plan(account)
        if not (decided := _ask_about_plan(engine, goal)):
            break
        goal = decided
    if json:
        its_own, *children = summarise(engine.store, [t for t in family if t.flow != CRITIQUE])
        tickets = [brief.model_dump() for brief in children]
        terminal.print_json({"state": goal.state, "goal": its_own.model_dump(), "tickets": tickets})
    else:
        goal_printer.print_progress(account)
        terminal.say()
        summaries.print_tickets(engine.store, summaries.top_level_tickets(family), json=False)
    clean_up(engine, status)
    return status


def _ask_about_plan(engine: Engine, goal: Ticket) -> Ticket | None:
    """None leaves the plan in the inbox."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    said = "?"
    while len(said.split()) == 1 and said.lower() not in (*_YES, *_NO):  # a slip costs a new plan
        try:
            said = input("\nBuild this? Type yes, no, or a sentence on what to change: ").strip()
        except (EOFError, KeyboardInterrupt):
            return None
    if not said or said.lower() in _NO:
        return None
    person = env.current_user()
    if said.lower() in _YES:
        return engine.apply(goal, decisions.gate_event(goal, person, "approve", ""), person)
    return engine.apply(
        goal, decisions.gate_event(goal, person, "reject", clean_note(said, "That")), person
    )
