"""A review: the findings on one change, and the verdict that follows from them."""

import re
from collections.abc import Iterable, Sequence

from harness.base.record import Record, digest
from harness.base.text import clip, code_fence, format_list, pluralise, tail
from harness.tickets.evidence import Finding, Observation, TestResult, Verdict, pick_worst_verdict
from sentinel.criteria import CriterionResult, apply_observations, check_criteria
from sentinel.critic_records import (
    CRITIC_FINDING,
    CRITIC_VETO,
    CriticProbe,
    StoredFinding,
    judge_stored_findings,
)
from sentinel.evidence import CanaryOutcome
from sentinel.excuses import list_excused

MAX_FEEDBACK_ITEMS = 8
MAX_MESSAGE_CHARACTERS = 8000  # of a finding, where it goes into the ticket's record
_FAILED_CHECKS = ("no-report", "test-fails", "check-fails")
# In a ticket, FORGE may mend or explain these before a person is asked.
QUERIED_CODES = ("special-cased", "test-loosened", "untested-change")
_LINE_NUMBER = re.compile(r"(?i)\blines? \d+((, | and | to |-)\d+)*|(?<=\w):\d+")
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
    red_by_status: bool = False  # it has no per-test report, and went from red to green as a whole
    gained: tuple[TestResult, ...] = ()  # pass on the head, and did not on the base
    kept: str = ""  # a hash of the ids of those that pass on both
    carried: bool = False  # true only in a stored review: its runs were from an earlier round


def hash_tests(ids: Iterable[str]) -> str:
    return digest("\n".join(sorted(ids)))


class ReviewRunStats(Record):
    """What was run for this review."""

    runs: int = 0
    whole_runs: int = 0  # those of `runs` that were given no selection of tests
    check_seconds: float = 0
    mutants: int = 0
    mutation_seconds: float = 0
    secret_scan_seconds: float = 0


class Review(Record):
    """Read `findings` and `criteria`. They add the critic's commands to the stored fields."""

    base: str
    head: str
    tree: str
    found: tuple[Finding, ...]  # all findings but those about criteria, and `stored_findings`
    assessed: tuple[CriterionResult, ...] = ()  # the criteria, by tests and checks alone
    checks: tuple[CheckSummary, ...] = ()
    observations: tuple[Observation, ...] = ()
    probes: tuple[CriticProbe, ...] = ()
    stored_findings: tuple[StoredFinding, ...] = ()
    critic: str = ""  # its report; empty if no model looked
    effort: ReviewRunStats = ReviewRunStats()
    is_untested: bool = False  # by its contract, which `untested-change` then tells a person

    @property
    def criteria(self) -> list[CriterionResult]:
        return list(apply_observations(self.assessed, self.observations, self.tree))

    @property
    def findings(self) -> list[Finding]:
        """All findings, the most severe first."""
        already_failing = any(finding.code in _FAILED_CHECKS for finding in self.found)
        about_criteria = () if already_failing else check_criteria(self.criteria)
        if self.is_untested:  # its one finding already says that no test shows the criteria
            about_criteria = (f for f in about_criteria if f.code != "criterion-unobserved")
        shown = judge_stored_findings(self.stored_findings)
        return sorted([*self.found, *shown, *about_criteria], key=_rank)

    @property
    def verdict(self) -> Verdict:
        return pick_worst_verdict(f.severity for f in self.findings if f.severity != "note")

    @property
    def mechanical_verdict(self) -> Verdict:
        """The verdict that no model can lift.

        The critic may still observe a criterion, or withdraw a finding that a person disputes.
        """
        liftable = {("criterion-unobserved", "needs_human"), (CRITIC_FINDING, "needs_human")}
        final = (f.severity for f in self.findings if (f.code, f.severity) not in liftable)
        return pick_worst_verdict(severity for severity in final if severity != "note")

    @property
    def reason(self) -> str:
        verdict = self.verdict
        if deciding := [f for f in self.findings if f.severity == verdict]:
            first = clip(deciding[0].message.partition("\n```")[0], MAX_MESSAGE_CHARACTERS)
            if deciding[0].code == CRITIC_VETO:
                first = f"In the critic's opinion: {first}"
            return first + (f" (and {len(deciding) - 1} more)" if deciding[1:] else "")
        if not self.checks:
            return "Only documentation changed."
        count = sum(check.turned_green for check in self.checks)
        whole = (f"The check `{check.name}`" for check in self.checks if check.red_by_status)
        red = pluralise(count, "test") if count else next(whole, "")
        proof = f"{red} went from red to green, and nothing"
        sentences = [finding.message for finding in self.found if finding.code == "routine-change"]
        sentences += [f"{proof if red else 'Nothing'} that passed before was lost."]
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
        return format_feedback([f for f in self.findings if f.severity == "reject"])

    @property
    def queried_codes(self) -> list[str]:
        """FORGE is not asked about a lack of tests that its contract declared."""
        return [c for c in QUERIED_CODES if not (self.is_untested and c == "untested-change")]

    @property
    def queries(self) -> dict[str, str]:
        """The findings to ask FORGE about, by fingerprints that hold when their lines move."""
        asked = (f for f in self.findings if f.code in self.queried_codes and f.severity != "note")
        return {
            digest(f"{f.code} {f.path} {_LINE_NUMBER.sub('', f.message)}")[:16]: _format_query(f)
            for f in asked
        }

    def as_json(self) -> dict[str, object]:
        stored = {"base", "head", "observations", "probes", "stored_findings", "critic", "effort"}
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "findings": [finding.model_dump(mode="json") for finding in self.findings],
            "criteria": [criterion.model_dump(mode="json") for criterion in self.criteria],
            **self.model_dump(mode="json", include=stored),
            "checks": [
                check.model_dump(mode="json", exclude={"gained", "kept"}) for check in self.checks
            ],
        }


def _rank(finding: Finding) -> tuple[int, bool, bool]:
    """Within one severity, failed checks come first, and opinions and no red proof last."""
    code = finding.code
    is_weak = code in ("no-red-proof", CRITIC_VETO)
    return _SEVERITIES.index(finding.severity), code not in _FAILED_CHECKS, is_weak


def _format_query(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    message = clip(finding.message, 1000)
    return format_feedback([finding.replace(message=f"{place}: {message}" if place else message)])[
        0
    ]


def format_feedback(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Format findings as a short list of what FORGE must fix."""
    listed = [
        clip(f.message, MAX_MESSAGE_CHARACTERS)
        + (f"\nThis must exit with 0:\n{code_fence(f.command, 'bash')}" if f.command else "")
        + (f"\n{code_fence(tail(f.detail, 1200))}" if f.detail else "")
        for f in findings[:MAX_FEEDBACK_ITEMS]
    ]
    if rest := findings[MAX_FEEDBACK_ITEMS:]:
        listed.append(f"There are {len(rest)} more like these. Run the checks to see them.")
    return tuple(listed)
