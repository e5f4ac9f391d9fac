"""What a change to the library is held to, beyond its own checks."""

from harness.checks.comparison import Comparison
from harness.library.lint import lint_commit
from harness.records.evidence import Finding
from harness.records.globs import Globs
from harness.steps.dossier import Dossier
from harness.text import listing, one_line


def lint_findings(dossier: Dossier, commit: str) -> list[Finding]:
    if not dossier.ticket.in_library:
        return []
    return [
        Finding(code="library-lint", severity="reject", message=str(p), path=p.path, line=p.line)
        for p in lint_commit(dossier.mirror, commit, dossier.platform.catalog)
    ]


def library_findings(dossier: Dossier, comparison: Comparison) -> list[Finding]:
    found = lint_findings(dossier, comparison.head)
    only = dossier.change.confined_to
    for path in (edit.path for edit in comparison.edits if only and edit.path not in Globs(only)):
        said = f"{one_line(path)} is out of bounds: this ticket may change only {listing(only)}."
        found.append(Finding(code="outside-contract", severity="reject", message=said, path=path))
    return found
