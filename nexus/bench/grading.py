"""Run the hidden tests on what each case merged, once no agent is left to see them."""

from collections.abc import Sequence

from harness.checks.comparison import Comparison
from harness.checks.rules import rules_at
from harness.checks.runner import CheckRunner
from harness.errors import Obstacle
from harness.records.config import Check, RepoConfig
from harness.records.events import JournalEntry
from harness.records.evidence import CheckResult
from harness.records.files import decoded
from harness.records.suite import Case, Suite
from harness.records.ticket import BLOCKED, CANCELLED, Ticket
from harness.steps.attempt import Attempt
from harness.steps.dossier import Dossier
from harness.text import count, one_line
from harness.workspaces.clones import Clones
from nexus.bench.cases import suite_of, tree_of
from nexus.bench.facts import Outcome, Result, Run, Scored, Stage
from nexus.flows.goal.facts import CRITIQUE, DELIVERED

SCRIPTED = "scripted"  # as a model's name


def score(attempt: Attempt) -> Scored:
    store, suite, run = attempt.store, suite_of(attempt), attempt.ticket
    setting, results, replies = Run.of(run).setting, [], 0
    assert setting is not None
    cases = {case.name: case for case in suite.cases}
    for ticket in store.tickets.several(run.tenant, run.children):
        case = cases[ticket.purpose.name]
        family = store.tickets.with_descendants([ticket])
        steps = [step for steps in store.ledger.by_step(family) for step in steps]
        replies += sum(step.turns for step in steps)
        [cost] = store.ledger.costs([ticket])
        outcome, stage, why = _outcome(attempt, suite, case, family)
        results.append(
            Result(
                case=case.name,
                ticket=ticket.id,
                outcome=outcome,
                lost_in=stage,
                why=one_line(why, 300),
                cost_usd=round(cost, 6),
                seconds=round(sum(step.seconds for step in steps), 2),
                tickets=sum(each.flow != CRITIQUE for each in family),
                rounds=ticket.round,
            )
        )
    is_named_so = any(SCRIPTED in model for model in setting.models.values())
    return Scored(results=tuple(results), scripted=is_named_so or not replies)


def _outcome(
    attempt: Attempt, suite: Suite, case: Case, family: Sequence[Ticket]
) -> tuple[Outcome, Stage, str]:
    ticket = family[0]
    if ticket.state in ("merged", DELIVERED):
        try:
            failure = _hidden_tests(attempt, suite, case, ticket)
        except Obstacle as obstacle:
            return "void", "", str(obstacle)
        return ("false_approval", "", failure) if failure else ("solved", "", "")
    if ticket.state == CANCELLED:
        return "void", "", ticket.reason
    costs = attempt.store.ledger.costs(family)
    if costs[0] >= case.usd:
        return "unsolved", "budget", ticket.reason
    for each, cost in zip(family, costs, strict=True):
        is_spent = each is not ticket and cost >= attempt.registry.limits.ticket_usd
        if not is_spent and any(map(_is_an_obstacle, attempt.store.journal.of(each))):
            return "void", "", each.reason
    return "unsolved", _where_it_was_lost(ticket, attempt.store.journal.of(ticket)), ticket.reason


def _is_an_obstacle(entry: JournalEntry) -> bool:
    is_ours = entry.kind in ("faulted", "postponed", "blocked") and not entry.data.get("asked")
    return entry.state == BLOCKED and is_ours


def _where_it_was_lost(ticket: Ticket, journal: Sequence[JournalEntry]) -> Stage:
    if any(entry.data.get("asked") for entry in journal):
        return "question"
    states = {entry.state for entry in journal}
    if ticket.flow != "change" and "judging" in states:
        return "judging"
    return (
        "review" if "review_ready" in states else "building" if "building" in states else "planning"
    )


def _hidden_tests(attempt: Attempt, suite: Suite, case: Case, ticket: Ticket) -> str:
    """What fails, if anything. It names no test, since a coach or a builder may come to read it."""
    settings, own = attempt.platform.settings, Dossier(attempt.platform, ticket)
    mirror, merged = own.mirror, own.host.fetch(ticket.base)
    reference = mirror.commit(tree_of(settings, mirror, case, solved=True), [], "The reference")
    config = rules_at(mirror, reference, case.name, suite.config).config
    # The reference's tests, and none of the agent's, on the agent's code.
    tree = Comparison(mirror, config, merged, reference).red_tree
    tree = mirror.with_files(tree, decoded(case.hidden))
    registry = attempt.registry
    clones = Clones(settings, registry.workspace, mirror, attempt.watch, tools=registry.tools)
    runner = CheckRunner(clones, config, attempt.log.write)
    for check in graded_checks(config):
        got = runner.run(check, tree, reference, f"what {ticket.id} merged")
        if case.commit:
            wanted = runner.run(check, mirror.tree_of(reference), reference, "the real commit")
            if not passing(wanted):
                raise Obstacle(f"Nothing of `{check.name}` passes on {case.commit[:10]} itself.")
            missed = len(passing(wanted) - passing(got))
        else:
            missed = len(got.having("failed")) or int(not (got.is_green and passing(got)))
            missed += len(got.having("skipped"))
        if missed:
            return (
                f"{count(missed, 'hidden test')} did not pass."
                if got.tests
                else "The hidden tests failed."
            )
    return ""


def graded_checks(config: RepoConfig) -> Sequence[Check]:
    """Linters are left out, if something reports on tests."""
    return [check for check in config.checks if check.report != "none"] or config.checks


def passing(result: CheckResult) -> set[str]:
    """A check with no report is one test."""
    return result.having("passed") if result.tests else {""} if result.is_green else set()
