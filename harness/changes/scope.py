"""L0: what git alone says about a change."""

import posixpath
from collections.abc import Collection, Sequence

from harness.base.globs import GlobSet
from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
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
    "go.sum": "go.mod",
}


def is_claimed_lock_file(path: str, changed: Collection[str], claimed: GlobSet) -> bool:
    """A package manager rewrites the lock file by itself, so claiming the manifest claims both."""
    folder, name = posixpath.split(path)
    if name not in _MANIFEST_OF:
        return False
    # A workspace's members share the lock file at its root.
    below = (other for other in changed if other.startswith(posixpath.join(folder, "")))
    return any(posixpath.basename(p) == _MANIFEST_OF[name] and p in claimed for p in below)


def check_scope(
    edits: Sequence[TreeEdit], contract: Contract | None, theirs: Collection[str] = ()
) -> list[Finding]:
    """`theirs` are the paths that stand as a person left them. A contract does not bind those."""
    if not edits:
        message = "The commits change nothing against the base."
        return [Finding(code="empty-change", severity="reject", message=message)]
    if contract is None:
        return []
    claimed, changed = GlobSet(contract.files), [edit.path for edit in edits]
    findings = []
    for edit in (edit for edit in edits if edit.path not in theirs):
        path = one_line(edit.path, 400)
        if edit.path == CONTRACT_FILE and edit.old is None:
            code, message = "contract-committed", f"{path} must not be committed."
        elif edit.old and edit.new and is_claimed_lock_file(edit.path, changed, claimed):
            continue
        elif edit.path not in claimed:
            code, message = "outside-contract", f"{path} is not among the contract's files."
        else:
            continue
        findings.append(Finding(code=code, severity="reject", message=message, path=path))
    return findings


def check_commit(attempt: Attempt, commit: str) -> list[Finding]:
    """What the features find."""
    return [found for each in attempt.extensions for found in each.check_commit(attempt, commit)]


def check_confinement(attempt: Attempt, comparison: ChangeTrees) -> list[Finding]:
    """The limits that whoever filed the ticket has set, whatever its contract claims."""
    only, found = attempt.change.confined_to, check_commit(attempt, comparison.head)
    for path in (edit.path for edit in comparison.edits if only and edit.path not in GlobSet(only)):
        said = (
            f"{one_line(path)} is out of bounds: this ticket may change only {format_list(only)}."
        )
        found.append(Finding(code="outside-contract", severity="reject", message=said, path=path))
    return found
