"""A review: the findings on one change, and the verdict that follows from them."""

from collections.abc import Sequence

from harness.base.record import Record
from harness.base.text import clip, code_fence, format_list, pluralise, tail
from harness.tickets.evidence import Finding, Observation, TestResult, Verdict, worst_verdict
from sentinel.criteria import CriterionResult, apply_observations, check_criteria
from sentinel.evidence import CanaryOutcome
from sentinel.excuses import list_excused

MAX_FEEDBACK_ITEMS = 8
MAX_MESSAGE_CHARACTERS = 8000  # of a finding, where it goes into the ticket's record
_FAILED_CHECKS = ("no-report", "test-fails", "check-fails")
_SEVERITIES = ("reject", "needs_human", "note")


class CheckSummary(Record):
    name: str
    per_test: bool
    passes: bool
    passed: int
    failed: int
    skipped: int
    turned_green: int
    canary: CanaryOutcome
    gained: tuple[TestResult, ...] = ()  # pass on the head, and did not on the base
    carried: bool = False  # true only in a stored review: its runs were from an earlier round


class ReviewCost(Record):
    """What was run for this review."""

    runs: int = 0
    check_seconds: float = 0
    mutants: int = 0
    mutation_seconds: float = 0
    secret_scan_seconds: float = 0


class Review(Record):
    base: str
    head: str
    tree: str
    found: tuple[Finding, ...]
    assessed: tuple[CriterionResult, ...] = ()  # by tests and checks alone
    checks: tuple[CheckSummary, ...] = ()
    observations: tuple[Observation, ...] = ()
    critic: str = ""  # its report; empty if no model looked
    effort: ReviewCost = ReviewCost()

    @property
    def criteria(self) -> list[CriterionResult]:
        return list(apply_observations(self.assessed, self.observations, self.tree))

    @property
    def findings(self) -> list[Finding]:
        """The worst first. Among those, failed checks lead, and the mere lack of proof is last."""
        already_failing = any(finding.code in _FAILED_CHECKS for finding in self.found)
        every = [*self.found, *(() if already_failing else check_criteria(self.criteria))]
        return sorted(
            every,
            key=lambda f: (
                _SEVERITIES.index(f.severity),
                f.code not in _FAILED_CHECKS,
                f.code == "no-red-proof",
            ),
        )

    @property
    def verdict(self) -> Verdict:
        return worst_verdict(f.severity for f in self.findings if f.severity != "note")

    @property
    def mechanical_verdict(self) -> Verdict:
        """What no model can lift. A critic may still observe a criterion that has no test."""
        return worst_verdict(
            f.severity
            for f in self.findings
            if f.severity != "note" and f.code != "criterion-unobserved"
        )

    @property
    def reason(self) -> str:
        verdict = self.verdict
        if deciding := [f.message for f in self.findings if f.severity == verdict]:
            first = clip(deciding[0], MAX_MESSAGE_CHARACTERS)
            return first + (f" (and {len(deciding) - 1} more)" if deciding[1:] else "")
        red = sum(check.turned_green for check in self.checks)
        shown = (
            f"{pluralise(red, 'test')} went from red to green, and nothing" if red else "Nothing"
        )
        if not self.checks:
            return "Only documentation changed."
        sentences = [f"{shown} that passed before was lost."]
        if excused := self.excused:
            sentences.append(f"Excused, as failing on the base too: {format_list(excused, 3)}.")
        if self.critic:
            sentences.append("The critic found no defect.")
        return " ".join(sentences)

    @property
    def excused(self) -> list[str]:
        return list_excused(self.found)

    @property
    def feedback(self) -> tuple[str, ...]:
        return format_feedback(
            [finding for finding in self.findings if finding.severity == "reject"]
        )

    def as_json(self) -> dict[str, object]:
        def dump(records: Sequence[Record]) -> list[object]:
            return [record.model_dump(mode="json") for record in records]

        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "findings": dump(self.findings),
            "criteria": dump(self.criteria),
            **self.model_dump(
                mode="json", include={"base", "head", "observations", "critic", "effort"}
            ),
            "checks": [check.model_dump(mode="json", exclude={"gained"}) for check in self.checks],
        }


def format_feedback(findings: Sequence[Finding]) -> tuple[str, ...]:
    """A short list of what to mend."""
    listed = [
        clip(f.message, MAX_MESSAGE_CHARACTERS)
        + (f"\n{code_fence(tail(f.detail, 1200))}" if f.detail else "")
        for f in findings[:MAX_FEEDBACK_ITEMS]
    ]
    if rest := findings[MAX_FEEDBACK_ITEMS:]:
        listed.append(f"There are {len(rest)} more like these. Run the checks to see them.")
    return tuple(listed)
