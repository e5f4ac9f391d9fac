"""The wording and order of a review, shared by its Markdown and terminal forms."""

from typing import NamedTuple

from harness.base.text import pluralise
from harness.tickets.evidence import Finding
from sentinel.critic_records import CRITIC_VETO, StoredFinding
from sentinel.review import CheckSummary, Review

HEADLINES = {"approve": "Approved", "needs_human": "Needs a person", "reject": "Rejected"}
GROUPS = {"reject": "To mend", "needs_human": "To decide", "note": "Worth knowing"}
CRITERIA_COLUMNS = ("Criterion", "Evidence", "Result")
RUNS_TITLE = "What the critic ran"
RAN_NOTHING = "The critic ran nothing through the platform, so its report is opinion."
OPINION = "Opinion: no command shows this."
_SELF_TEST = "Self-test passed: the runner reports a failing test as failing."


class ShownRun(NamedTuple):
    """One of the critic's commands."""

    title: str
    command: str
    result: str
    outputs: dict[str, str]  # by side; none is empty


def list_runs(review: Review) -> list[ShownRun]:
    """All but the open findings, which are shown among the review's own."""
    runs = []
    for probe in review.probes:
        result = f"Base: {probe.base.summary}. Head: {probe.head.summary}."
        outputs = {"Base": probe.base.output, "Head": probe.head.output}
        if probe.has_same_output:
            outputs = {"Both": probe.head.output}
        runs.append(ShownRun(probe.text, probe.command, result, outputs))
    for seen in review.observations:
        result = "It holds." if seen.status == 0 else "It does not hold."
        runs.append(ShownRun(seen.criterion, seen.command, result, {"Head": seen.output}))
    runs += [_show_closed(each) for each in review.stored_findings if not each.is_open]
    return [run._replace(outputs={k: v for k, v in run.outputs.items() if v}) for run in runs]


def _show_closed(finding: StoredFinding) -> ShownRun:
    result = f"Withdrawn: {finding.withdrawn}" if finding.withdrawn else "It passes now."
    return ShownRun(f"Finding {finding.id}: {finding.text}", finding.command, result, {})


def ran_nothing(review: Review) -> bool:
    commands = review.probes or review.observations or review.stored_findings
    return bool(review.critic) and not commands


def is_opinion(finding: Finding) -> bool:
    return finding.code == CRITIC_VETO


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
