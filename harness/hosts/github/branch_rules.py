"""Reads a branch's rules, which GitHub has in two systems: branch protection and rulesets."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from harness.base.errors import NeedsOperatorError
from harness.hosts.branch_rules import BranchRules
from harness.hosts.github.client import GitHubClient
from harness.hosts.github.replies import Json

_METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit"}
_METHODS["rebase"] = "allow_rebase_merge"
_RESTRICTIONS = {
    "update": "Only those who may bypass its rules can update it.",
    "required_deployments": "It requires a successful deployment.",
    "workflows": "It requires certain workflows to pass.",
    "code_scanning": "It requires results from code scanning.",
    "commit_message_pattern": "It restricts commit messages.",
    "commit_author_email_pattern": "It restricts the addresses of authors.",
    "committer_email_pattern": "It restricts the addresses of committers.",
    "lock_branch": "It is locked.",
    "restrictions": "Only certain people, teams and apps may merge into it.",
}


def read_rules(client: GitHubClient, root: str, branch: str) -> BranchRules:
    name = quote(branch, safe="")
    rules: list[Json] = []
    is_partial = True
    with suppress(NeedsOperatorError):
        summary = client.get(f"{root}/branches/{name}").parse_object().get("protection", {})
        if summary.get("enabled"):
            # Anybody may read the required checks, but only an administrator the rest.
            rules = _translate_protection(summary)
            whole = client.get(f"{root}/branches/{name}/protection").parse_object()
            rules = _translate_protection(whole)
        is_partial = False
    with suppress(NeedsOperatorError):  # an older server, or a plan without rulesets
        rules += client.paginate(f"{root}/rules/branches/{name}")
    repository = client.get(root).parse_object()
    allowed = {method for method, key in _METHODS.items() if repository.get(key, True)}
    return _combine(rules, allowed)._replace(is_partial=is_partial)


def _translate_protection(protection: Json) -> list[Json]:
    """Restate branch protection as the rules of a ruleset."""
    checks = protection.get("required_status_checks") or {}
    reviews = protection.get("required_pull_request_reviews") or {}
    enabled = [
        key for key, value in protection.items() if isinstance(value, dict) and value.get("enabled")
    ]
    names = checks.get("contexts", ()) if checks.get("enforcement_level") != "off" else ()
    of_checks = {
        "required_status_checks": [{"context": name} for name in names],
        "strict_required_status_checks_policy": checks.get("strict"),
    }
    of_reviews = reviews | {
        "dismiss_stale_reviews_on_push": reviews.get("dismiss_stale_reviews"),
        "require_code_owner_review": reviews.get("require_code_owner_reviews"),
        "required_review_thread_resolution": "required_conversation_resolution" in enabled,
    }
    return [
        {"type": "required_status_checks", "parameters": of_checks},
        {"type": "pull_request", "parameters": of_reviews},
        *({"type": kind} for kind in enabled),
        *([{"type": "restrictions"}] if protection.get("restrictions") else []),
    ]


def _combine(rules: Iterable[Json], allowed: set[str]) -> BranchRules:
    """Every rule applies, so the strictest of each kind counts."""
    by_kind: dict[str, list[Json]] = {}
    for rule in rules:
        by_kind.setdefault(rule["type"], []).append(rule.get("parameters") or {})
    checks, reviews = by_kind.get("required_status_checks", []), by_kind.get("pull_request", [])
    for review in reviews:
        allowed = allowed.intersection(review.get("allowed_merge_methods") or _METHODS)
    if "required_linear_history" in by_kind:
        allowed = allowed - {"merge"}
    names = (check["context"] for one in checks for check in one.get("required_status_checks", ()))

    def is_asked(parameter: str) -> bool:
        return any(one.get(parameter) for one in (*checks, *reviews))

    return BranchRules(
        checks=tuple(dict.fromkeys(names)),
        approvals=max((r.get("required_approving_review_count", 0) for r in reviews), default=0),
        up_to_date=is_asked("strict_required_status_checks_policy"),
        dismisses_approvals=is_asked("dismiss_stale_reviews_on_push"),
        last_push_approval=is_asked("require_last_push_approval"),
        code_owners=is_asked("require_code_owner_review"),
        resolved_threads=is_asked("required_review_thread_resolution"),
        signatures="required_signatures" in by_kind,
        forbidden_methods=tuple(method for method in _METHODS if method not in allowed),
        restrictions=tuple(text for kind, text in _RESTRICTIONS.items() if kind in by_kind),
    )
