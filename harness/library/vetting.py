"""What a change to the library is held to, beyond its own checks."""

from harness.checks.comparison import ChangeTrees
from harness.library.lint import lint_commit
from harness.records.evidence import Finding
from harness.records.globs import GlobSet
from harness.steps.dossier import TicketContext
from harness.text import format_list, one_line


def lint_findings(dossier: TicketContext, commit: str) -> list[Finding]:
    if not dossier.ticket.in_library:
        return []
    return [
        Finding(code="library-lint", severity="reject", message=str(p), path=p.path, line=p.line)
        for p in lint_commit(dossier.mirror, commit, dossier.engine.catalog)
    ]


def library_findings(dossier: TicketContext, comparison: ChangeTrees) -> list[Finding]:
    found = lint_findings(dossier, comparison.head)
    only = dossier.change.confined_to
    for path in (edit.path for edit in comparison.edits if only and edit.path not in GlobSet(only)):
        said = (
            f"{one_line(path)} is out of bounds: this ticket may change only {format_list(only)}."
        )
        found.append(Finding(code="outside-contract", severity="reject", message=said, path=path))
    return found
