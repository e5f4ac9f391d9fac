"""Report a change whose tests are red only for a missing name, and notice no wrong behaviour."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from harness.base.text import one_line, pluralise
from harness.checks.findings import escalate, note
from harness.languages.catalog import LANGUAGES
from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_text
from harness.tickets.evidence import Finding, TestResult
from sentinel.evidence import CheckRunSet
from sentinel.mutation.changes import compare_versions, read_versions
from sentinel.mutation.mutants import Kind, Mutant, interleave, list_mutants
from sentinel.mutation.outcomes import MutantStatus
from sentinel.mutation.statements import Statement
from sentinel.mutation.suites import list_in_scope, select_new_tests
from sentinel.mutation.tester import open_tester
from sentinel.probes.context import ProbeContext

MAX_MUTANTS = 16
MAX_STATEMENTS = 2000  # from which mutants are chosen
MAX_LINE = 300  # characters of a test's line that are read

# These keep the types of values, and come in the order in which good tests notice them.
_KINDS = (Kind.RESULT, Kind.CONDITION, Kind.VALUE, Kind.OPERATOR, Kind.CONSTANT, Kind.STATEMENT)
_MISSING_NAME = re.compile(
    "|".join(language.mutations.missing_name for language in LANGUAGES if language.mutations)
)


def check_untested_change(context: ProbeContext) -> Iterator[Finding]:
    comparison, all_runs = context.comparison, context.all_runs
    proofs = [runs for runs in all_runs if runs.proves_change]
    if not proofs or not all(map(is_red_only_by_name, proofs)):
        return
    suites, survivors, is_complete = select_new_tests(all_runs), [], True
    changed = compare_versions(*read_versions(comparison, comparison.code_edits, whole=False)).new
    words = {word for test in comparison.tests.changed for word in re.findall(r"\w+", test.text)}
    sources = {name: source for runs in all_runs for name, source in runs.sources.items()}
    budget = context.mutation_budget
    with open_tester(context.runner, comparison.head_tree, comparison.base, budget) as tester:
        for mutant in choose_mutants(changed, words):
            outcomes = [tester.run(mutant, suite) for suite in list_in_scope(suites, mutant.path)]
            killers = (test for outcome in outcomes for test in outcome.killers)
            if any(notices_behaviour(test, sources.get(test.id), mutant) for test in killers):
                return
            statuses = {outcome.status for outcome in outcomes}
            survivors += [mutant] if statuses == {MutantStatus.SURVIVED} else []
            is_complete &= MutantStatus.UNTRIED not in statuses
    if survivors:
        yield _report(survivors, is_complete)
    elif not is_complete:
        message = "The time for mutants ran out before they showed what the new tests check."
        yield note("guarantee-missing", message)


def is_red_only_by_name(runs: CheckRunSet) -> bool:
    """Whether each test that turned green failed only to load, or to find a name."""
    if runs.red is None or not runs.turned_green:
        return False
    before = runs.red.by_id()
    results = (before.get(test.id) for test in runs.turned_green)
    failed = (test for test in results if test and test.outcome == "failed")
    return all(test.load_error or _MISSING_NAME.search(test.message) for test in failed)


def choose_mutants(statements: Iterable[Statement], test_words: Collection[str]) -> list[Mutant]:
    """Take mutants from each function in turn, starting with those that the tests name."""
    by_function: dict[Statement, list[Mutant]] = defaultdict(list)
    for statement in list(statements)[:MAX_STATEMENTS]:
        # A function's last result is usually its main one.
        mutants = filter(_keeps_types, list_mutants(statement))
        by_function[statement.owner or statement][:0] = mutants
    named: list[list[Mutant]] = []
    others: list[list[Mutant]] = []
    for owner, mutants_of_one in by_function.items():
        mutants_of_one.sort(key=lambda mutant: _KINDS.index(mutant.kind))
        (named if owner.name in test_words else others).append(mutants_of_one)
    first, rest = interleave(named), interleave(others)
    # What the tests name may only hand its work to the rest.
    lead = MAX_MUTANTS // 2
    return [*first[:lead], *interleave([rest, first[lead:]])][:MAX_MUTANTS]


def _keeps_types(mutant: Mutant) -> bool:
    """Without a key, a `return` or a definition, even a test that something exists would fail."""
    holder = mutant.node.parent
    if holder and holder.child_by_field_name("key") == mutant.node:
        return False
    if mutant.kind is not Kind.STATEMENT:
        return mutant.kind in _KINDS
    statement = mutant.statement
    defines = statement.name and statement.file.rules.is_dynamic
    return bool(statement.owner) and not (defines or get_text(mutant.node).startswith("return"))


def notices_behaviour(failure: TestResult, test: DefinedTest | None, mutant: Mutant) -> bool:
    """Whether the test saw that the mutant is wrong, and did not merely crash or find nothing."""
    rules = mutant.statement.file.rules
    if re.search(rules.shallow_failure, failure.message):
        return False
    if mutant.kind is Kind.RESULT or test is None:
        return True  # a wrong result keeps its type, and is empty only if the right one is
    lines = (line[:MAX_LINE].strip() for line in test.text.splitlines())
    shallow = sum(bool(re.search(rules.shallow_assertion, line)) for line in lines)
    return not 0 < test.assertions <= shallow


def _report(survivors: Sequence[Mutant], is_complete: bool) -> Finding:
    first = survivors[0]
    message = (
        "The new tests fail on the old code only because a name is missing, and they notice no "
        f"wrong behaviour: they still pass if {first.description}. Add a test that checks a result."
    )
    lines = [f"The new tests pass with {pluralise(len(survivors), 'deliberate fault')}:"]
    lines += [f"{one_line(each.path)}:{each.line}: {each.description}" for each in survivors]
    if not is_complete:
        lines.append("The time for mutants ran out before the others were tried.")
    return escalate("untested-change", message, first.path, first.line, detail="\n".join(lines))
