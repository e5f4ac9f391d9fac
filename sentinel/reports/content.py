"""The wording and order of a review, shared by its Markdown and terminal forms."""

from harness.base.text import pluralise
from harness.tickets.evidence import Finding
from sentinel.review import CheckSummary, Review

HEADLINES = {"approve": "Approved", "needs_human": "Needs a person", "reject": "Rejected"}
GROUPS = {"reject": "To mend", "needs_human": "To decide", "note": "Worth knowing"}
CRITERIA_COLUMNS = ("Criterion", "Evidence", "Result")
_SELF_TEST = "Self-test passed: the runner reports a failing test as failing."


def group_findings(review: Review) -> dict[str, list[Finding]]:
    findings = review.findings
    groups = {title: [f for f in findings if f.severity == s] for s, title in GROUPS.items()}
    return {title: group for title, group in groups.items() if group}


def format_location(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path or ""


def format_criteria(review: Review) -> list[tuple[str, str, str]]:
    return [
        (f"{c.id}: {c.text}", c.evidence, f"{c.result} (carried over)" if c.carried else c.result)
        for c in review.criteria
    ]


def format_check(check: CheckSummary) -> str:
    if not (check.per_test and check.passed + check.failed + check.skipped):
        return f"{check.name}: {'passes' if check.passes else 'fails'}"
    counts = {"failed": check.failed, "skipped": check.skipped, "red to green": check.turned_green}
    parts = [f"{check.passed} passed", *(f"{n} {what}" for what, n in counts.items() if n)]
    line = f"{check.name}: {', '.join(parts)}"
    return f"{line}. {_SELF_TEST}" if check.canary == "caught" else line


def format_footer(review: Review) -> str:
    effort = review.effort
    parts = [f"{review.base[:10]}..{review.head[:10]}."]
    if review.checks:
        parts.append(f"Checks: {pluralise(effort.runs, 'run')} in {effort.check_seconds:.1f} s.")
    if effort.mutants:
        mutants = pluralise(effort.mutants, "mutant")
        parts.append(f"Mutation: {mutants} in {effort.mutation_seconds:.1f} s.")
    if effort.secret_scan_seconds >= 0.1:
        parts.append(f"Secret scan: {effort.secret_scan_seconds:.1f} s.")
    if carried := sum(row.carried for row in review.criteria):
        parts.append(f"Carried over: {carried} of {len(review.criteria)} criteria.")
    if not review.critic:
        parts.append("Mechanical checks only: no model looked.")
    return " ".join(parts)
