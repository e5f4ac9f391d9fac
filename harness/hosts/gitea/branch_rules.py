"""Reads a branch's protection on Gitea."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from harness.hosts.api import NotFoundOnHostError
from harness.hosts.branch_rules import BranchRules
from harness.hosts.gitea.client import GiteaClient, GiteaForbiddenError

_METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commits"}
_METHODS["rebase"] = "allow_rebase"


def read_rules(client: GiteaClient, name: str) -> BranchRules:
    repository, branch = client.get(), client.get(f"branches/{quote(name)}")
    forbidden = tuple(method for method, key in _METHODS.items() if not repository[key])
    if not branch["protected"]:
        return BranchRules(forbidden_methods=forbidden)
    rule = find_protection(client, branch)
    restrictions = [] if branch["user_can_merge"] else ["The token's user may not merge into it."]
    if patterns := rule.get("protected_file_patterns"):
        restrictions.append(f"It refuses changes to {patterns}.")
    # With the checks enabled and none named, Gitea wants all of them to pass.
    checks = (branch["status_check_contexts"] or ["*"]) if branch["enable_status_check"] else []
    return BranchRules(
        checks=tuple(checks),
        approvals=branch["required_approvals"],
        up_to_date=bool(rule.get("block_on_outdated_branch")),
        dismisses_approvals=any(
            map(rule.get, ("dismiss_stale_approvals", "ignore_stale_approvals"))
        ),
        signatures=bool(rule.get("require_signed_commits")),
        forbidden_methods=forbidden,
        restrictions=tuple(restrictions),
        is_partial=not rule,
    )


def find_protection(client: GiteaClient, branch: Any) -> dict[str, Any]:
    """Return the whole rule that protects a branch. Only an administrator is told it."""
    if name := branch["effective_branch_protection_name"]:
        with suppress(GiteaForbiddenError, NotFoundOnHostError):
            rules = client.get("branch_protections")
            return next((rule for rule in rules if rule["rule_name"] == name), {})
    return {}
