"""Render a review's findings as SARIF 2.1.0, for code-scanning tools."""

from urllib.parse import quote

from harness.config.repo_config import CONFIG_FILE
from harness.tickets.evidence import Finding
from sentinel.review import Review

_LEVELS = {"reject": "error", "needs_human": "warning", "note": "note"}


def render_sarif(review: Review) -> dict[str, object]:
    findings = review.findings
    rules = [{"id": code} for code in sorted({finding.code for finding in findings})]
    run = {
        "tool": {"driver": {"name": "OpenFlows SENTINEL", "rules": rules}},
        "results": list(map(_render_result, findings)),
        "properties": {"verdict": review.verdict, "base": review.base, "head": review.head},
    }
    return {"version": "2.1.0", "runs": [run]}


def _render_result(finding: Finding) -> dict[str, object]:
    # GitHub drops a result with no place, so one about the whole change points at the checks.
    location = {
        "artifactLocation": {"uri": quote(finding.path or CONFIG_FILE)},
        "region": {"startLine": finding.line or 1},
    }
    # In a SARIF message, brackets make links and braces make placeholders.
    text = finding.message.translate(str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}))
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }
