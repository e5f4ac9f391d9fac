"""Find out whether edits are a refactor that the old tests cover, by mutating what changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.git.mirror import TreeEdit
from sentinel.mutation.budget import LIMIT_SECONDS
from sentinel.mutation.changes import compare_versions, read_versions
from sentinel.mutation.mutants import Mutant
from sentinel.mutation.obligations import Obligation, find_altered_constant, list_obligations
from sentinel.mutation.outcomes import MutantStatus, Suite
from sentinel.mutation.suites import find_nearest_tests, list_in_scope, select_old_tests
from sentinel.mutation.tester import MutantTester, open_tester
from sentinel.mutation.tokens import ParsedFiles
from sentinel.probes.context import ProbeContext

MAX_STATEMENTS = 200  # that changed; no more could be tried in the time

_OUT_OF_TIME = f"It was not tried within the limit of {LIMIT_SECONDS} seconds for mutants."


class UncoveredCode(NamedTuple):
    path: str
    line: int | None  # on the head; None for code that is no longer there
    reason: str  # whole sentences


def find_uncovered_code(context: ProbeContext, edits: Sequence[TreeEdit]) -> UncoveredCode | None:
    """Return the first place at which the edits are not shown to be a refactor, if there is one."""
    comparison = context.comparison
    old, new = read_versions(comparison, edits)
    if path := _find_unreadable(comparison, edits, old, new):
        return UncoveredCode(
            path, None, "This file cannot be mutated, so no test is known to cover it."
        )
    changes = compare_versions(old, new)
    if altered := find_altered_constant(changes):
        statement, was, now = altered
        what = f"`{one_line(was, 60)}` became `{one_line(now, 60)}`"
        reason = f"{what}, and the old tests pass either way."
        return UncoveredCode(statement.file.path, statement.line, reason)
    if len(statements := [*changes.new, *changes.old]) > MAX_STATEMENTS:
        reason = f"More than {MAX_STATEMENTS} statements changed, which is too many to try."
        return UncoveredCode(statements[0].file.path, None, reason)
    obligations = list(list_obligations(changes))
    if bare := next((each for each in obligations if not all(each.one_of)), None):
        return _report(bare, "No mutant can be made of it, so no test is known to cover it.")
    for is_old, tree in (False, comparison.kept_tree), (True, comparison.base_tree):
        own = [each for each in obligations if each.is_old == is_old]
        if own and (uncovered := _try_obligations(context, tree, own)):
            return uncovered
    return None


def _find_unreadable(
    comparison: ChangeTrees, edits: Sequence[TreeEdit], old: ParsedFiles, new: ParsedFiles
) -> str | None:
    for edit in edits:
        if edit.old and edit.new and edit.old.mode != edit.new.mode:
            return edit.path
        for entry, version in (edit.old, old), (edit.new, new):
            if entry and not (comparison.is_readable(entry) and edit.path in version.imports):
                return edit.path
    return None


def _try_obligations(
    context: ProbeContext, tree: str, obligations: Sequence[Obligation]
) -> UncoveredCode | None:
    comparison, all_runs = context.comparison, context.all_runs
    nearest = find_nearest_tests(comparison, {each.statement.file.path for each in obligations})
    rounds = [select_old_tests(all_runs, nearest)] if nearest else []
    # A test may reach the code through other modules, so the whole suite is tried last.
    rounds.append(select_old_tests(all_runs))
    with open_tester(context.runner, tree, comparison.base, context.mutation_budget) as tester:
        judge = _Judge(tester, rounds)
        for obligation in obligations:
            if reason := judge.explain_failure(obligation):
                return _report(obligation, reason)
    return None


@dataclass(frozen=True)
class _Judge:
    tester: MutantTester
    rounds: Sequence[Sequence[Suite]]  # each is run only if the one before kills nothing

    def explain_failure(self, obligation: Obligation) -> str:
        """Say why the obligation is not met. Empty if it is."""
        for mutant in obligation.each_of:
            # A mutant that does not compile need not be killed, and does not count as a kill.
            statuses = self._try_until_killed([mutant])
            if MutantStatus.KILLED not in statuses and statuses.keys() != {MutantStatus.INVALID}:
                return _explain(statuses)
        tried = map(self._try_until_killed, obligation.one_of)
        return next((_explain(each) for each in tried if MutantStatus.KILLED not in each), "")

    def _try_until_killed(self, mutants: Sequence[Mutant]) -> dict[MutantStatus, Mutant]:
        """Return the first mutant that met each status."""
        statuses: dict[MutantStatus, Mutant] = {}
        for suites in self.rounds:
            for mutant in mutants:
                for suite in list_in_scope(suites, mutant.path):
                    statuses.setdefault(self.tester.run(mutant, suite).status, mutant)
                    if MutantStatus.KILLED in statuses or MutantStatus.UNTRIED in statuses:
                        return statuses
        return statuses


def _explain(statuses: dict[MutantStatus, Mutant]) -> str:
    if MutantStatus.UNTRIED in statuses:
        return _OUT_OF_TIME
    if survivor := statuses.get(MutantStatus.SURVIVED):
        return f"No old test fails if {survivor.description}."
    if statuses:
        return "None of its mutants compiles, loads and finishes, so no test is known to cover it."
    return "No check reports old tests for it one by one, so no test is known to cover it."


def _report(obligation: Obligation, reason: str) -> UncoveredCode:
    path, line = obligation.statement.file.path, obligation.statement.line
    if obligation.is_old:
        return UncoveredCode(
            path, None, f"Line {line} of the old file is gone or replaced. {reason}"
        )
    return UncoveredCode(path, line, reason)
