"""Python's doctests live in code and in docs, where the base's version cannot be kept apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from harness.checks.comparison import Comparison
from harness.checks.naming import means
from harness.records.evidence import Finding
from harness.text import one_line
from sentinel.evidence import Runs

_EXAMPLE = re.compile(rb"(?m)^[ \t]*>>> (.*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*)")


def rewritten_examples(
    comparison: Comparison, all_runs: Sequence[Runs], declared: Sequence[str]
) -> Iterator[Finding]:
    def examples(content: bytes) -> list[str]:
        return [" ".join(e.decode(errors="replace").split()) for e in _EXAMPLE.findall(content)]

    remaining = {e for edit in comparison.edits for e in examples(comparison.content(edit.new))}
    for edit in comparison.edits:
        lost = [e for e in examples(comparison.content(edit.old)) if e not in remaining]
        if not lost:
            continue
        path = PurePosixPath(edit.path)
        module = path.parent.name if path.stem == "__init__" else path.stem
        # A doctest is reported under its object's dotted name, or under its file's.
        own = re.compile(rf"([\w.]+\.)?{re.escape(module)}(\.[\w.]+)?")
        ran = [
            t
            for r in all_runs
            for t in r.base.tests
            if t.outcome == "passed" and own.fullmatch(t.name)
        ]
        if ran and not any(means(name, test) for name in declared for test in ran):
            message = f"A doctest's example was changed or removed: `{one_line(lost[0], 100)}`."
            shown = one_line(edit.path, 400)
            yield Finding(code="test-lost", severity="needs_human", message=message, path=shown)
