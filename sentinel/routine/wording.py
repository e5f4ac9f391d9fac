"""Say on what evidence a change is routine, or why it is not."""

from collections.abc import Sequence
from typing import get_args

from harness.base.text import format_list, one_line
from harness.contracts.contract import ContractKind
from sentinel.routine.outcomes import RoutineEdit, RoutineKind, UnexplainedEdit

SUBJECTS: dict[RoutineKind, str] = {
    "version": "the version",
    "dependencies": "the versions of dependencies",
    "refactor": "code that the old tests cover",
    "tests": "tests",
    "annotations": "type annotations",
    "comments": "comments or layout",
    "housekeeping": "files or settings that are no part of the product",
}


def describe_routine(edits: Sequence[RoutineEdit]) -> str:
    parts = []
    for kind in get_args(RoutineKind):
        own = [edit for edit in edits if edit.kind == kind]
        details = list(dict.fromkeys(edit.detail for edit in own if edit.detail))
        paths = list(dict.fromkeys(one_line(edit.path, 200) for edit in own))
        if own:
            detail = format_list(details, 3) if details else f"in {format_list(paths, 3)}"
            parts.append((SUBJECTS[kind], detail))
    has_tests = any(edit.kind == "tests" for edit in edits)
    proof = " Each new or edited test passes." if has_tests else ""
    if not parts:
        return "Only the layout of lock files changed."
    if len(parts) == 1:
        return f"Only {parts[0][0]} changed, {parts[0][1]}.{proof}"
    listed = "; ".join(f"{subject}, {detail}" for subject, detail in parts)
    return f"Only these changed: {listed}.{proof}"


def describe_unexplained(edit: UnexplainedEdit, claim: ContractKind | None) -> str:
    place = one_line(edit.path, 400) + (f", line {edit.line}," if edit.line else "")
    why = edit.why.removesuffix(".")
    if claim:
        return f"The change claims the kind `{claim}`, but {place} does not bear that out: {why}."
    return f"No test fails without this change, and {place} is not routine: {why}."
