"""Check the bodies of changed tests. An emptied test still passes, so no run would show it."""

from collections.abc import Iterator

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, limit_findings, note
from harness.checks.names import matches_definition
from harness.contracts.contract import Contract
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import Finding
from sentinel.loosening.findings import check_loosened_tests


def check_assertions(comparison: ChangeTrees, contract: Contract | None) -> Iterator[Finding]:
    declared = contract.test_changes if contract else ()
    earlier = {definition.key: definition for definition in comparison.tests.gone}
    found = list(check_shadowed_tests(comparison))
    emptied = set()
    for new in comparison.tests.changed:
        old, name = earlier.get(new.key), f"`{one_line(new.name)}`"
        if old is None and (new.is_trivial or not new.assertions):
            message = f"{name} is new, and seems to assert nothing."
            found.append(note("test-asserts-nothing", message, new))
        elif old and _was_emptied(old, new):
            report = note if any(matches_definition(n, old) for n in declared) else escalate
            found.append(report("test-emptied", f"{name} no longer checks what it did.", new))
            emptied.add(new.key)
        elif old and new.assertions < old.assertions:
            count = f"has {new.assertions} lines that assert, where it had {old.assertions}"
            found.append(note("assertions-removed", f"{name} {count}.", new))
    return limit_findings([*found, *check_loosened_tests(comparison, declared, emptied)])


def check_shadowed_tests(comparison: ChangeTrees) -> Iterator[Finding]:
    why = "never runs, since a later test in its file has the same name"
    for test in comparison.tests.shadowed:
        message = f"`{one_line(test.name)}` {why}."
        yield escalate("test-lost", message, test, tests=[one_line(test.key, 1000)])


def _was_emptied(old: DefinedTest, new: DefinedTest) -> bool:
    # Assertions that moved into a function of their own show as a new call.
    stripped = old.assertions > 0 and new.assertions == 0 and new.calls <= old.calls
    return (
        stripped
        or (new.is_trivial and not old.is_trivial)
        or (new.returns_early and not old.returns_early)
        or (new.can_bypass_assertions and not old.can_bypass_assertions)
    )
