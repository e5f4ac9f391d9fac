"""Run the hidden tests on what each case merged, once no agent is left to see them."""

from collections.abc import Sequence

from harness.base.errors import NeedsOperatorError
from harness.base.record import decode_files
from harness.base.text import one_line, pluralise
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check, RepoConfig
from harness.runner.attempt import Attempt
from harness.runner.ticket_context import TicketContext
from harness.store.tenant_records import BenchmarkCase, BenchmarkSuite
from harness.tickets.events import JournalEntry
from harness.tickets.evidence import CheckResult
from harness.tickets.ticket import BLOCKED, CANCELLED, Ticket
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.features.goals.state import CRITIQUE, DELIVERED
from nexus.features.learning.benchmark import runs
from nexus.features.learning.benchmark.cases import load_suite, write_case_tree
from nexus.features.learning.benchmark.runs import BenchmarkRun, CaseResult, FailureStage

SCRIPTED = "scripted"  # as a model's name


def score_run(attempt: Attempt) -> runs.BenchmarkScored:
    store, suite, run = attempt.store, load_suite(attempt), attempt.ticket
    setting, results, replies = BenchmarkRun.of(run).setting, [], 0
    assert setting is not None
    cases = {case.name: case for case in suite.cases}
    for ticket in store.tickets.get_many(run.tenant, run.children):
        case = cases[ticket.purpose.name]
        family = store.tickets.with_descendants([ticket])
        steps = [step for steps in store.ledger.by_step(family) for step in steps]
        replies += sum(step.turns for step in steps)
        [cost] = store.ledger.costs([ticket])
        outcome, stage, why = _grade_case(attempt, suite, case, family)
        results.append(
            CaseResult(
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
    has_scripted_model = any(SCRIPTED in model for model in setting.models.values())
    return runs.BenchmarkScored(results=tuple(results), scripted=has_scripted_model or not replies)


def _grade_case(
    attempt: Attempt, suite: BenchmarkSuite, case: BenchmarkCase, family: Sequence[Ticket]
) -> tuple[runs.CaseOutcome, FailureStage, str]:
    ticket = family[0]
    if ticket.state in ("merged", DELIVERED):
        try:
            failure = _run_hidden_tests(attempt, suite, case, ticket)
        except NeedsOperatorError as error:
            return "void", "", str(error)
        return ("false_approval", "", failure) if failure else ("solved", "", "")
    if ticket.state == CANCELLED:
        return "void", "", ticket.reason
    costs = attempt.store.ledger.costs(family)
    if costs[0] >= case.usd:
        return "unsolved", "budget", ticket.reason
    for each, cost in zip(family, costs, strict=True):
        is_over_budget = each is not ticket and cost >= attempt.registry.limits.ticket_usd
        if not is_over_budget and any(map(_is_platform_block, attempt.store.journal.read(each))):
            return "void", "", each.reason
    stage = _find_failure_stage(ticket, attempt.store.journal.read(ticket))
    return "unsolved", stage, ticket.reason


def _is_platform_block(entry: JournalEntry) -> bool:
    is_failure = entry.kind in ("faulted", "postponed", "blocked") and not entry.data.get("asked")
    return entry.state == BLOCKED and is_failure


def _find_failure_stage(ticket: Ticket, journal: Sequence[JournalEntry]) -> FailureStage:
    if any(entry.data.get("asked") for entry in journal):
        return "question"
    states = {entry.state for entry in journal}
    if ticket.flow != "change" and "judging" in states:
        return "judging"
    if "review_ready" in states:
        return "review"
    return "building" if "building" in states else "planning"


def _run_hidden_tests(
    attempt: Attempt, suite: BenchmarkSuite, case: BenchmarkCase, ticket: Ticket
) -> str:
    """Describe the failure, if any. It names no test, since an agent may read it later."""
    settings, context = attempt.engine.settings, TicketContext(attempt.engine, ticket)
    mirror, merged = context.mirror, context.host.fetch(ticket.base)
    solved = write_case_tree(settings, mirror, case, solved=True)
    reference = mirror.commit(solved, [], "The reference")
    config = load_repo_config(mirror, reference, case.name, suite.config).config
    # The reference's tests, and none of the agent's, on the agent's code.
    tree = ChangeTrees(mirror, config, merged, reference).red_tree
    tree = mirror.with_files(tree, decode_files(case.hidden))
    registry = attempt.registry
    clones = WorkspaceCloneFactory(
        settings, registry.workspace, mirror, attempt.raise_if_aborted, tools=registry.tools
    )
    runner = CheckRunner(clones, config, attempt.log.write)
    for check in select_graded_checks(config):
        actual = runner.run(check, tree, reference, f"what {ticket.id} merged")
        if case.commit:
            expected = runner.run(check, mirror.get_tree(reference), reference, "the real commit")
            if not list_passing(expected):
                raise NeedsOperatorError(
                    f"Nothing of `{check.name}` passes on {case.commit[:10]} itself."
                )
            missed = len(list_passing(expected) - list_passing(actual))
        else:
            missed = len(actual.ids_with("failed")) or int(
                not (actual.is_green and list_passing(actual))
            )
            missed += len(actual.ids_with("skipped"))
        if missed:
            count = pluralise(missed, "hidden test")
            return f"{count} did not pass." if actual.tests else "The hidden tests failed."
    return ""


def select_graded_checks(config: RepoConfig) -> Sequence[Check]:
    """The checks that report on tests, or all of them if none does."""
    return [check for check in config.checks if check.report != "none"] or config.checks


def list_passing(result: CheckResult) -> set[str]:
    """The ids of the tests that passed. A check with no report counts as one test."""
    return result.ids_with("passed") if result.tests else {""} if result.is_green else set()
