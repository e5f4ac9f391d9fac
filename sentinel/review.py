"""A review: the findings on one change, and the verdict that follows from them."""

from harness.checks.comparison import Comparison
from harness.checks.runner import CheckRunner
from harness.checks.scope import scope_findings
from harness.records.base import Record
from harness.records.config import CONFIG_FILE
from harness.records.contract import Contract
from harness.records.evidence import Finding, Verdict, worst
from harness.records.globs import Globs
from harness.text import fenced, one_line, tail
from sentinel.evidence import gather
from sentinel.gate import judge_runs

MAX_FEEDBACK_ITEMS = 8


class Review(Record):
    base: str
    head: str
    findings: tuple[Finding, ...]
    critic: str = ""  # its report; empty if no model looked

    @property
    def verdict(self) -> Verdict:
        return worst(f.severity for f in self.findings if f.severity != "note")

    @property
    def reason(self) -> str:
        deciding = [f.message for f in self.findings if f.severity == self.verdict]
        if not deciding:
            return "The checks hold" + (", and the critic agrees." if self.critic else ".")
        return deciding[0] + (f" (and {len(deciding) - 1} more)" if deciding[1:] else "")

    @property
    def feedback(self) -> tuple[str, ...]:
        """A short list of what to mend, with failed checks at its top."""
        blocking = [finding for finding in self.findings if finding.severity == "reject"]
        blocking.sort(key=lambda finding: finding.code not in ("test-fails", "check-fails"))
        listed = [
            f"{f.message}\n{fenced(tail(f.detail, 1200))}" if f.detail else f.message
            for f in blocking[:MAX_FEEDBACK_ITEMS]
        ]
        if rest := blocking[MAX_FEEDBACK_ITEMS:]:
            listed.append(f"There are {len(rest)} more like these. Run the checks to see them.")
        return tuple(listed)

    def as_json(self) -> dict[str, object]:
        return {"verdict": self.verdict, "reason": self.reason, **self.model_dump(mode="json")}

    def markdown(self) -> str:
        lines = [f"**{self.verdict}**: {self.reason}", ""]
        lines += [f"- {f.code}: {f.message}" for f in self.findings]
        return "\n".join([*lines, "", self.critic or "Mechanical checks only: no model looked."])


def examine(
    comparison: Comparison, runner: CheckRunner, contract: Contract, frozen: tuple[str, ...] = ()
) -> Review:
    """L0 and L1."""
    findings = scope_findings(comparison.edits, contract)
    if not findings:
        behaviour = bool(comparison.edits_to("code") or comparison.edits_to("test"))
        findings = judge_runs(gather(comparison, runner), contract, frozen, behaviour)
    protected = Globs([CONFIG_FILE, *comparison.config.protected])
    for path in (one_line(edit.path) for edit in comparison.edits if edit.path in protected):
        message = f"{path} is protected, so a person must agree to this change."
        findings.append(
            Finding(code="protected-path", severity="needs_human", message=message, path=path)
        )
    return Review(base=comparison.base, head=comparison.head, findings=tuple(findings))
