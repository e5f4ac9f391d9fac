"""Findings in the bodies of changed tests. An emptied test still passes, so no run shows it."""

from collections.abc import Iterator

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import matches_definition
from harness.checks.sources.definitions import DefinedTest
from harness.contracts.contract import Contract
from harness.tickets.evidence import Finding, Severity
from sentinel.static.limit import limit_findings


def check_assertions(comparison: ChangeTrees, contract: Contract | None) -> Iterator[Finding]:
    declared = contract.test_changes if contract else ()
    earlier = {definition.key: definition for definition in comparison.tests.gone}
    found = check_shadowed_tests(comparison)
    for new in comparison.tests.changed:
        old = earlier.get(new.key)
        if old is None and (new.is_trivial or not new.assertions):
            found.append(
                _make_finding(
                    new, "test-asserts-nothing", "note", "is new, and seems to assert nothing"
                )
            )
        elif old and _was_emptied(old, new):
            severity: Severity = (
                "note" if any(matches_definition(n, old) for n in declared) else "needs_human"
            )
            found.append(
                _make_finding(new, "test-emptied", severity, "no longer checks what it did")
            )
        elif old and new.assertions < old.assertions:
            fewer = f"has {new.assertions} lines that assert, where it had {old.assertions}"
            found.append(_make_finding(new, "assertions-removed", "note", fewer))
    return limit_findings(found)


def check_shadowed_tests(comparison: ChangeTrees) -> list[Finding]:
    why = "never runs, since a later test in its file has the same name"
    return [
        _make_finding(test, "test-lost", "needs_human", why).replace(
            tests=(one_line(test.key, 1000),)
        )
        for test in comparison.tests.shadowed
    ]


def _was_emptied(old: DefinedTest, new: DefinedTest) -> bool:
    # Assertions that moved into a function of their own show as a new call.
    stripped = old.assertions > 0 and new.assertions == 0 and new.calls <= old.calls
    return (
        stripped
        or (new.is_trivial and not old.is_trivial)
        or (new.returns_early and not old.returns_early)
        or (new.can_bypass_assertions and not old.can_bypass_assertions)
    )


def _make_finding(test: DefinedTest, code: str, severity: Severity, what: str) -> Finding:
    message, path = f"`{one_line(test.name)}` {what}.", one_line(test.path, 400)
    return Finding(code=code, severity=severity, message=message, path=path, line=test.line)
