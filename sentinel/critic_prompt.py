"""What the critic is shown. None of it is FORGE's account of the change."""

from harness.base.text import clip
from harness.contracts.contract import Contract
from harness.runner.attempt import Attempt
from sentinel.critic import MAX_DIFF_CHARACTERS, load_evidence
from sentinel.critic_records import CRITIC_VETO, StoredFinding
from sentinel.experiments.runs import load_last_read
from sentinel.reports.markdown import render_evidence
from sentinel.review import Review

_MAX_PATHS = 500

VARIABLES = {
    "contract": Contract,
    "evidence": str,
    "unobserved": list,
    "criteria": list,
    "tools": dict,
    "diff": str,
    "is_diff_cut": bool,
    "approved_by_code": bool,
    "earlier_findings": list[StoredFinding],
    "earlier_opinions": list,
    "diff_since": str,
}


def get_variables(attempt: Attempt) -> dict[str, object]:
    review, earlier = load_evidence(attempt), load_last_read(attempt)
    diff = attempt.mirror.diff(review.base, attempt.head)
    said = earlier.found if earlier else ()
    return {
        "contract": attempt.contract if attempt.change.contract else None,
        "evidence": render_evidence(review.replace(stored_findings=())),
        "unobserved": [row.id for row in review.criteria if row.result == "unobserved"],
        "criteria": [row.id for row in review.assessed],
        "tools": attempt.registry.tools,
        "diff": clip(diff, MAX_DIFF_CHARACTERS),
        "is_diff_cut": len(diff) > MAX_DIFF_CHARACTERS,
        "approved_by_code": attempt.change.approved_by_code,
        "earlier_findings": list(review.stored_findings),
        "earlier_opinions": [finding.message for finding in said if finding.code == CRITIC_VETO],
        "diff_since": _diff_since(attempt, earlier, review) if earlier else "",
    }


def _diff_since(attempt: Attempt, earlier: Review, review: Review) -> str:
    """Only in the change's own files, since the base may have been merged in."""
    mirror = attempt.mirror
    if not (mirror.has_commit(earlier.head) and mirror.has_commit(earlier.base)):
        return ""  # its history was rewritten, and this host never had the old one
    own = {edit.path for r in (earlier, review) for edit in mirror.list_edits(r.base, r.head)}
    paths = sorted(own) if earlier.base != review.base and len(own) <= _MAX_PATHS else []
    diff = mirror.diff(earlier.head, review.head, *paths)
    return clip(diff, MAX_DIFF_CHARACTERS // 2) or "No file has changed."
