"""Check that a change stays within the files that it may touch (level L0 of a review)."""

import posixpath
from collections.abc import Collection, Sequence

from harness.base.globs import GlobSet
from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import reject
from harness.contracts.contract import Contract
from harness.git.mirror import TreeEdit
from harness.runner.attempt import Attempt
from harness.tickets.change import CONTRACT_FILE
from harness.tickets.evidence import Finding

_MANIFEST_OF = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock"), "pyproject.toml"),
    **dict.fromkeys(
        ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
        "package.json",
    ),
    "Pipfile.lock": "Pipfile",
    "Cargo.lock": "Cargo.toml",
    "Gemfile.lock": "Gemfile",
    "composer.lock": "composer.json",
    "go.sum": "go.mod",
}


def is_claimed_lock_file(path: str, changed: Collection[str], claimed: GlobSet) -> bool:
    """Whether it is the lock file of a changed manifest, which claiming the manifest covers."""
    folder, name = posixpath.split(path)
    if name not in _MANIFEST_OF:
        return False
    # A workspace's members share the lock file at its root.
    below = (other for other in changed if other.startswith(posixpath.join(folder, "")))
    return any(posixpath.basename(p) == _MANIFEST_OF[name] and p in claimed for p in below)


def check_scope(
    edits: Sequence[TreeEdit], contract: Contract | None, exempt: Collection[str] = ()
) -> list[Finding]:
    """Check the edits against the contract's files, except for the paths in `exempt`."""
    if not edits:
        return [reject("empty-change", "The commits change nothing against the base.")]
    if contract is None:
        return []
    claimed, changed = GlobSet(contract.files), [edit.path for edit in edits]
    findings = []
    for path, old, new in (edit for edit in edits if edit.path not in exempt):
        is_lock_file = old and new and is_claimed_lock_file(path, changed, claimed)
        if path == CONTRACT_FILE and old is None:
            findings.append(reject("contract-committed", f"{path} must not be committed.", path))
        elif not (is_lock_file or path in claimed):
            message = f"{one_line(path, 400)} is not among the contract's files."
            findings.append(reject("outside-contract", message, path))
    return findings


def check_commit(attempt: Attempt, commit: str) -> list[Finding]:
    """Run the features' own checks on a commit."""
    return [found for each in attempt.extensions for found in each.check_commit(attempt, commit)]


def check_confinement(attempt: Attempt, comparison: ChangeTrees) -> list[Finding]:
    """Check the limits that the ticket was filed with, whatever its contract claims."""
    only, found = attempt.change.confined_to, check_commit(attempt, comparison.head)
    for path in (edit.path for edit in comparison.edits if only and edit.path not in GlobSet(only)):
        why = f"{one_line(path)} is out of bounds: this ticket may change only {format_list(only)}."
        found.append(Finding(code="outside-contract", severity="reject", message=why, path=path))
    return found
