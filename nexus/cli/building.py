"""`build` and `tweak`."""

import sys
from dataclasses import dataclass

from harness.channel.call import note
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from nexus.cli import accounts, opening, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, wind_down, work_on
from nexus.engine import decisions, goals, intake
from nexus.engine.binding import Repository, bind
from nexus.engine.crews import check_ready
from nexus.engine.start import open_platform
from nexus.flows.goal.account import account_of
from nexus.flows.goal.facts import CRITIQUE
from nexus.views.briefs import briefs_of

_YES, _NO = ("y", "yes"), ("n", "no")


@dataclass(frozen=True)
class Request:
    text: str
    repo: str
    budget: float | None
    merge: bool
    json: bool

    def as_order(self, place: str) -> goals.Order:
        task = intake.parse_task(self.text, place)
        return goals.Order(task, opening.person(), self.budget, self.merge)


def build(request: Request, base: str, auto: bool, ui: bool) -> int:
    settings, order = opening.settings(), request.as_order("The goal")
    repository = Repository.at(request.repo, settings.environ, base)
    with open_platform(settings) as platform:
        binding = bind(platform.store, settings, repository, may_be_empty=True)
        check_ready(platform)
        goal = goals.submit_goal(platform, binding, order, base, auto=auto, ui=ui)
        return _see_through(platform, goal, request.json)


def tweak(request: Request, named: str) -> int:
    settings, order = opening.settings(), request.as_order("The change")
    repository = Repository.at(request.repo, settings.environ)
    with open_platform(settings) as platform:
        binding = bind(platform.store, settings, repository, may_be_empty=True)
        check_ready(platform)
        return _see_through(
            platform, goals.submit_tweak(platform, binding, order, named), request.json
        )


def _see_through(platform: Platform, goal: Ticket, json: bool) -> int:
    if (goal.goal_usd or 0) > (day := platform.registry.limits.day_usd):
        terminal.say(f"Whatever its budget, `limits.day_usd` stops it at ${day:.2f}.", stderr=True)
    while True:
        family, status = work_on(platform, [goal], json)
        goal, account = family[0], account_of(platform.store, family[0])
        if goal.state != "planned" or json or status == INTERRUPTED:
            break
        accounts.print_plan(account)
        if not (decided := _ask(platform, goal)):
            break
        goal = decided
    if json:
        its_own, *children = briefs_of(platform.store, [t for t in family if t.flow != CRITIQUE])
        tickets = [brief.model_dump() for brief in children]
        terminal.print_json({"state": goal.state, "goal": its_own.model_dump(), "tickets": tickets})
    else:
        accounts.print_progress(account)
        terminal.say()
        summaries.report(platform.store, summaries.worth_telling(family), json=False)
    wind_down(platform, status)
    return status


def _ask(platform: Platform, goal: Ticket) -> Ticket | None:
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
    person = opening.person()
    if said.lower() in _YES:
        return platform.apply(goal, decisions.verdict(goal, person, "approve", ""), person)
    return platform.apply(
        goal, decisions.verdict(goal, person, "reject", note(said, "That")), person
    )
