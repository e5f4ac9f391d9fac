"""Find out whether edits are a refactor that the old tests hold, by mutating what changed."""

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
from sentinel.mutation.outcomes import Fate, Suite
from sentinel.mutation.suites import find_nearest_tests, list_in_scope, select_old_tests
from sentinel.mutation.tokens import Version
from sentinel.mutation.trials import Trials, open_trials
from sentinel.probes.context import ProbeContext

MAX_STATEMENTS = 200  # that changed; no more could be tried in the time

_OUT_OF_TIME = f"It was not tried within the limit of {LIMIT_SECONDS} seconds for mutants."


class UnheldCode(NamedTuple):
    path: str
    line: int | None  # on the head; None for code that is no longer there
    reason: str  # whole sentences


def find_unheld_code(context: ProbeContext, edits: Sequence[TreeEdit]) -> UnheldCode | None:
    """Return the first place at which the edits are not shown to be a refactor, if there is one."""
    comparison = context.comparison
    old, new = read_versions(comparison, edits)
    if path := _find_unreadable(comparison, edits, old, new):
        return UnheldCode(path, None, "This file cannot be mutated, so no test is seen to hold it.")
    changes = compare_versions(old, new)
    if altered := find_altered_constant(changes):
        statement, was, now = altered
        what = f"`{one_line(was, 60)}` became `{one_line(now, 60)}`"
        reason = f"{what}, and the old tests pass either way."
        return UnheldCode(statement.file.path, statement.line, reason)
    if len(statements := [*changes.new, *changes.old]) > MAX_STATEMENTS:
        reason = f"More than {MAX_STATEMENTS} statements changed, which is too many to try."
        return UnheldCode(statements[0].file.path, None, reason)
    obligations = list(list_obligations(changes))
    if bare := next((each for each in obligations if not all(each.one_of)), None):
        return _report(bare, "No mutant can be made of it, so no test is seen to hold it.")
    for is_old, tree in (False, comparison.kept_tree), (True, comparison.base_tree):
        own = [each for each in obligations if each.is_old == is_old]
        if own and (unheld := _try_obligations(context, tree, own)):
            return unheld
    return None


def _find_unreadable(
    comparison: ChangeTrees, edits: Sequence[TreeEdit], old: Version, new: Version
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
) -> UnheldCode | None:
    comparison, all_runs = context.comparison, context.all_runs
    nearest = find_nearest_tests(comparison, {each.statement.file.path for each in obligations})
    rounds = [select_old_tests(all_runs, nearest)] if nearest else []
    # A test may reach the code by way of other modules, so the last word is the whole suite's.
    rounds.append(select_old_tests(all_runs))
    with open_trials(context.runner, tree, comparison.base, context.mutation_budget) as trials:
        judge = _Judge(trials, rounds)
        for obligation in obligations:
            if reason := judge.explain_failure(obligation):
                return _report(obligation, reason)
    return None


@dataclass(frozen=True)
class _Judge:
    trials: Trials
    rounds: Sequence[Sequence[Suite]]  # each is run only if the one before kills nothing

    def explain_failure(self, obligation: Obligation) -> str:
        """Say why the obligation is not met. Empty if it is."""
        for mutant in obligation.each_of:
            # One that does not compile is no possible behaviour. It is no kill below, either.
            fates = self._try_until_killed([mutant])
            if Fate.KILLED not in fates and fates.keys() != {Fate.INVALID}:
                return _explain(fates)
        tried = map(self._try_until_killed, obligation.one_of)
        return next((_explain(fates) for fates in tried if Fate.KILLED not in fates), "")

    def _try_until_killed(self, mutants: Sequence[Mutant]) -> dict[Fate, Mutant]:
        """Return the first mutant that met each fate."""
        fates: dict[Fate, Mutant] = {}
        for suites in self.rounds:
            for mutant in mutants:
                for suite in list_in_scope(suites, mutant.path):
                    fates.setdefault(self.trials.run(mutant, suite).fate, mutant)
                    if Fate.KILLED in fates or Fate.UNTRIED in fates:
                        return fates
        return fates


def _explain(fates: dict[Fate, Mutant]) -> str:
    if Fate.UNTRIED in fates:
        return _OUT_OF_TIME
    if survivor := fates.get(Fate.SURVIVED):
        return f"No old test fails if {survivor.description}."
    if fates:
        return "None of its mutants compiles, loads and finishes, so no test is seen to hold it."
    return "No check reports old tests for it one by one, so no test is seen to hold it."


def _report(obligation: Obligation, reason: str) -> UnheldCode:
    path, line = obligation.statement.file.path, obligation.statement.line
    if obligation.is_old:
        return UnheldCode(path, None, f"Line {line} of the old file is gone or replaced. {reason}")
    return UnheldCode(path, line, reason)
