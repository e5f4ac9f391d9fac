"""Note the mutants of the changed code that no new test notices."""

import random
from collections.abc import Iterator
from itertools import chain, zip_longest

from harness.checks.findings import note
from harness.tickets.evidence import Finding
from sentinel.mutation.changes import compare_versions, read_versions
from sentinel.mutation.mutants import Kind, Mutant, list_mutants
from sentinel.mutation.suites import list_in_scope, select_new_tests
from sentinel.mutation.trials import Fate, open_trials
from sentinel.probes.context import ProbeContext

MAX_MUTANTS = 8
_KINDS = (Kind.BOUNDARY, Kind.CONSTANT, Kind.OPERATOR, Kind.RESULT, Kind.CONDITION, Kind.STATEMENT)


def note_surviving_mutants(context: ProbeContext) -> Iterator[Finding]:
    if not (context.is_thorough and (suites := select_new_tests(context.all_runs))):
        return
    comparison, budget = context.comparison, context.mutation_budget
    with open_trials(context.runner, comparison.head_tree, comparison.base, budget) as trials:
        for mutant in _choose_mutants(context):
            fates = {trials.run(mutant, suite).fate for suite in list_in_scope(suites, mutant.path)}
            if fates == {Fate.SURVIVED}:
                message = f"No new test fails if {mutant.description}."
                yield note("mutant-survives", message, mutant.path, mutant.line)


def _choose_mutants(context: ProbeContext) -> list[Mutant]:
    """Choose mutants spread over the changed statements, the same ones for the same tree."""
    comparison = context.comparison
    statements = list(compare_versions(*read_versions(comparison, comparison.code_edits)).new)
    random.Random(comparison.head_tree).shuffle(statements)
    by_statement = []
    for statement in statements[: 10 * MAX_MUTANTS]:
        mutants = (mutant for mutant in list_mutants(statement) if mutant.kind in _KINDS)
        # One for each part of the statement, and the subtlest first.
        parts = {m.node: m for m in sorted(mutants, key=lambda mutant: -mutant.kind)}
        by_statement.append(sorted(parts.values(), key=lambda mutant: mutant.kind))
    return list(filter(None, chain.from_iterable(zip_longest(*by_statement))))[:MAX_MUTANTS]
