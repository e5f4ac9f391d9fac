"""L0: what git alone says about a change."""

from collections.abc import Sequence

from harness.records.change import CONTRACT_FILE
from harness.records.contract import Contract
from harness.records.evidence import Finding
from harness.records.globs import Globs
from harness.text import one_line
from harness.workspaces.mirror import Edit


def scope_findings(edits: Sequence[Edit], contract: Contract | None) -> list[Finding]:
    if not edits:
        message = "The commits change nothing against the base."
        return [Finding(code="empty-change", severity="reject", message=message)]
    if contract is None:
        return []
    claimed = Globs(contract.files)
    findings = []
    for edit in edits:
        path = one_line(edit.path, 400)
        if edit.path == CONTRACT_FILE and edit.old is None:
            code, message = "contract-committed", f"{path} must not be committed."
        elif edit.path not in claimed:
            code, message = "outside-contract", f"{path} is not among the contract's files."
        else:
            continue
        findings.append(Finding(code=code, severity="reject", message=message, path=path))
    return findings
