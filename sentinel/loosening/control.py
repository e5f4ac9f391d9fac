"""What a branch of a test does to the statements around it."""

import re

from harness.languages.dialect import AssertionDialect
from harness.languages.terms import Term

_BROAD = ("AssertionError", "Exception", "BaseException")
_ONLY_REPORTS = re.compile(r"print|log|warn(ing)?|debug|info|error|exception|str|skip|xfail")


def fails(branch: Term, dialect: AssertionDialect) -> bool:
    """Whether the test fails if it gets here."""
    is_raised = any(statement.kind == "raise" for statement in _list_statements(branch))
    return is_raised or _calls(branch, dialect.failures)


def leaves(branch: Term, dialect: AssertionDialect) -> bool:
    """Whether it skips the statements after it. `return done(error)` reports a failure."""
    return _calls(branch, dialect.skips) or any(
        statement.kind in ("exit", "break") and all(p.kind != "call" for p in statement.parts)
        for statement in _list_statements(branch)
    )


def breaks(body: Term) -> bool:
    """Whether a loop with this body ends after its first turn."""
    return any(statement.kind in ("break", "exit") for statement in _list_statements(body))


def swallows_failures(handler: Term) -> bool:
    """Whether this `except`, `catch` or `suppress` lets a test pass after an assertion failed."""
    if handler.callee == "suppress":
        return any(part.text in _BROAD for part in handler.parts[1:])
    if handler.kind not in ("except", "catch") or not handler.parts:
        return False
    *caught, body = handler.parts
    names = {term.text for part in caught for term in part.walk()}
    if handler.kind == "except" and caught and names.isdisjoint(_BROAD):
        return False
    return not any(
        term.kind in ("raise", "assert")
        or (term.callee and not _ONLY_REPORTS.fullmatch(term.callee))
        for term in body.walk()
    )


def _list_statements(branch: Term) -> tuple[Term, ...]:
    return branch.parts if branch.kind == "block" else (branch,)


def _calls(branch: Term, pattern: str) -> bool:
    called = (each.parts[0] for each in _list_statements(branch) if each.kind == "call")
    return any(re.fullmatch(pattern, callee.dotted_name) for callee in called)
