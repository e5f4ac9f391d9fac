"""Ask for a test that went from red to green, unless every edit is shown to be routine."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import get_args

from harness.base.globs import GlobSet
from harness.checks.findings import escalate, note
from harness.contracts.contract import Contract, ContractKind
from harness.tickets.evidence import Finding
from sentinel.evidence import CheckRunSet
from sentinel.gate import has_passing_test
from sentinel.probes.context import ProbeContext
from sentinel.probes.refactoring import find_uncovered_code
from sentinel.routine.classification import ChangeClassifier
from sentinel.routine.outcomes import Outcome, RoutineEdit, RoutineKind, UnexplainedEdit
from sentinel.routine.wording import SUBJECTS, describe_routine, describe_unexplained

MAX_LISTED = 10

_HARMLESS: tuple[RoutineKind, ...] = ("comments", "annotations", "housekeeping")
# What bears out each claim. Nothing does for a feature or a fix.
_ALLOWED: Mapping[ContractKind | None, Collection[RoutineKind]] = {
    "docs": _HARMLESS,
    "test": (*_HARMLESS, "tests", "dependencies"),
    "refactor": (*_HARMLESS, "tests", "refactor"),
    "chore": get_args(RoutineKind),
    None: get_args(RoutineKind),
}


def is_untested(contract: Contract | None, all_runs: Sequence[CheckRunSet]) -> bool:
    """Whether the change comes with no test, as its contract said that it would."""
    is_declared = contract is not None and contract.is_untested
    return is_declared and not any(runs.proves_change for runs in all_runs)


def check_red_proof(context: ProbeContext) -> Iterator[Finding]:
    comparison, claim = context.comparison, context.kind
    if is_untested(context.contract, context.all_runs):
        message = (
            f"No test shows this {claim}: its contract names none, and none went from red to "
            "green. Read the change, and approve it only if it is right."
        )
        yield escalate("untested-change", message)
        return
    if not (comparison.code_edits or comparison.test_edits):
        return
    if not any(map(has_passing_test, context.all_runs)):
        return  # the gate reports that nothing ran
    is_proved = any(runs.proves_change for runs in context.all_runs)
    if claim not in _ALLOWED:
        if not is_proved:
            message = (
                f"The change claims the kind `{claim}`, but no added, edited or named test fails "
                "on the base's code and passes on the head."
            )
            yield escalate("no-red-proof", message)
    elif claim or not is_proved:
        # A routine kind is held to its claim even beside a red proof, since the plan gate and
        # the criteria ask less of a contract that promises no change in behaviour.
        outcomes = list(ChangeClassifier(comparison, context.all_runs).classify())
        # A person reads each protected file anyway, so one question about it is enough.
        protected = GlobSet(comparison.config.protected)
        others = [each for each in outcomes if claim or each.path not in protected]
        finding = _judge_routine(context, others)
        if others == outcomes or finding.severity != "note":
            yield finding


def _judge_routine(context: ProbeContext, outcomes: Sequence[Outcome]) -> Finding:
    allowed = _ALLOWED[context.kind]
    routine = [outcome for outcome in outcomes if isinstance(outcome, RoutineEdit)]
    unexplained = [outcome for outcome in outcomes if isinstance(outcome, UnexplainedEdit)]
    if not all(edit.kind in allowed for edit in routine):
        other = next(edit for edit in routine if edit.kind not in allowed)
        return _ask(
            context,
            [
                *unexplained,
                UnexplainedEdit(
                    other.path, None, f"it changes {SUBJECTS[other.kind]}, which is of another kind"
                ),
            ],
        )
    # Mutants cost runs, so they are tried only where they can settle the matter.
    if unexplained and "refactor" in allowed and all(e.may_be_refactor for e in unexplained):
        routine += [RoutineEdit("refactor", edit.path) for edit in unexplained]
        unexplained = _find_uncovered(context, {edit.path for edit in unexplained})
    if unexplained:
        # Code that might be a refactor was not tried if something else settled the matter.
        return _ask(context, sorted(unexplained, key=lambda edit: edit.may_be_refactor))
    return note("routine-change", describe_routine(routine))


def _ask(context: ProbeContext, edits: Sequence[UnexplainedEdit]) -> Finding:
    first, *rest = edits
    detail = "\n".join(f"{e.path}:{e.line or 1}: {e.why}" for e in rest[:MAX_LISTED])
    message = describe_unexplained(first, context.kind)
    return escalate("no-red-proof", message, first.path, first.line, detail=detail)


def _find_uncovered(context: ProbeContext, paths: Collection[str]) -> list[UnexplainedEdit]:
    edits = [edit for edit in context.comparison.edits if edit.path in paths]
    if uncovered := find_uncovered_code(context, edits):
        why = f"the code changes, and is not shown to be a refactor. {uncovered.reason}"
        return [UnexplainedEdit(uncovered.path, uncovered.line, why)]
    return []
