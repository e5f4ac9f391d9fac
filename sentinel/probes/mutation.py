"""Note the mutants of the changed code that no new test notices."""

import random
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from harness.checks.findings import note
from harness.tickets.evidence import Finding
from sentinel.mutation.changes import compare_versions, read_versions
from sentinel.mutation.mutants import Kind, Mutant, interleave
from sentinel.mutation.obligations import list_new_mutants
from sentinel.mutation.outcomes import MutantStatus
from sentinel.mutation.suites import list_in_scope, select_new_tests
from sentinel.mutation.tester import open_tester
from sentinel.probes.context import ProbeContext

MAX_MUTANTS = 8


def note_surviving_mutants(context: ProbeContext) -> Iterator[Finding]:
    if not (context.is_thorough and (suites := select_new_tests(context.all_runs, generated=True))):
        return
    comparison, budget = context.comparison, context.mutation_budget
    with open_tester(context.runner, comparison.head_tree, comparison.base, budget) as tester:
        for mutant in _choose_mutants(context):
            statuses = {tester.run(mutant, s).status for s in list_in_scope(suites, mutant.path)}
            if statuses == {MutantStatus.SURVIVED}:
                yield note("mutant-survives", describe_survivor(mutant), mutant.path, mutant.line)


def describe_survivor(mutant: Mutant) -> str:
    message = f"No new test fails if {mutant.description}."
    if mutant.kind is Kind.RESULT and mutant.statement.file.rules.is_dynamic:
        # The type is known only when it runs, so the mutant may have changed nothing.
        return f"{message} Ignore this if it gives an object, since only plain values are altered."
    return message


def _choose_mutants(context: ProbeContext) -> list[Mutant]:
    """Choose mutants spread over the changed statements, the same ones for the same tree."""
    comparison = context.comparison
    changes = compare_versions(*read_versions(comparison, comparison.code_edits))
    by_statement = list(list_new_mutants(changes).values())
    random.Random(comparison.head_tree).shuffle(by_statement)
    return interleave(map(_choose_for_statement, by_statement[: 10 * MAX_MUTANTS]))[:MAX_MUTANTS]


def _choose_for_statement(candidates: Sequence[Mutant]) -> list[Mutant]:
    """Choose one for each operator and constant, or failing those one for the whole statement."""
    mutants = sorted(candidates, key=lambda mutant: mutant.kind)
    subtle: dict[Node, Mutant] = {}
    for mutant in (each for each in mutants if each.kind <= Kind.OPERATOR):
        subtle.setdefault(mutant.node, mutant)
    return list(subtle.values()) or [each for each in mutants if each.kind >= Kind.RESULT][:1]
