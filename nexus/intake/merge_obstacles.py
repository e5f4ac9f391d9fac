"""Finds what would keep a hosted repository's tickets from merging, before any is paid for."""

from collections.abc import Iterator

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.text import format_list, pluralise
from harness.config.registry import Registry
from harness.config.repo_config import CONFIG_FILE, RepoConfig
from harness.hosts.branch_rules import BranchRules, matches_check
from harness.hosts.remote import RemoteCodeHost
from harness.hosts.workflow_files import explain_outdated_fork

_NO_WORKFLOW_PERMISSION = (
    "The login lacks GitHub's workflow permission, so a ticket that changes .github/workflows "
    "will stop at its push."
)


def find_merge_obstacles(
    host: RemoteCodeHost, base: str, registry: Registry, config: RepoConfig
) -> list[str]:
    """Return a warning for each."""
    try:
        rules = host.api.get_branch_rules(base)
        needs_count = _needs_reviews(rules) or rules.is_partial
        approvers = host.api.count_approvers() if needs_count else None
        found = list(describe_obstacles(rules, base, approvers, registry, config))
    except (PlatformError, NeedsOperatorError) as error:  # the host enforces them all the same
        found = [f"The rules of {base} could not be read, and one may stop a merge. {error}"]
    if outdated := explain_outdated_fork(host, base, host.fetch(base)):
        found.append(outdated)
    elif not host.api.may_push_workflows():
        found.append(_NO_WORKFLOW_PERMISSION)
    return found


def _needs_reviews(rules: BranchRules) -> int:
    return max(rules.approvals, rules.last_push_approval)


def describe_obstacles(
    rules: BranchRules, base: str, approvers: int | None, registry: Registry, config: RepoConfig
) -> Iterator[str]:
    """`approvers` counts the people with write access but the login's own, if that is known."""
    yield from _describe_reviews(rules, base, approvers)
    if (method := registry.merge.method) in rules.forbidden_methods:
        yield f"No ticket can merge: {base} allows no `{method}`. Set `merge.method` to another."
    if rules.signatures and not registry.signing:
        yield f"{base} requires signed commits. Set `signing` in the registry."
    if ignored := [name for name in rules.checks if matches_check(config.ci.ignore, name)]:
        yield f"{base} requires {format_list(ignored)}, so {CONFIG_FILE} cannot ignore that."
    if rules.resolved_threads:
        yield f"{base} requires resolved conversations. SENTINEL resolves only those that it began."
    if rules.restrictions:
        yield " ".join([f"Other rules of {base} may stop a merge.", *rules.restrictions])
    if rules.is_partial:
        alone = " Nobody but the login's own user could give an approval." if approvers == 0 else ""
        yield (
            f"{base} is protected, and only an administrator's login may read all its rules. "
            f"Look yourself for any that would stop a merge.{alone}"
        )


def _describe_reviews(rules: BranchRules, base: str, approvers: int | None) -> Iterator[str]:
    needed = _needs_reviews(rules)
    reviews = pluralise(needed, "approving review")
    if approvers is not None and approvers < needed:
        others = f"only {approvers} other" if approvers else "no other"
        yield (
            f"No ticket can merge by itself: {base} requires {reviews}. The login's user opens the "
            f"pull requests and cannot approve them, and {others} "
            f"{'people have' if approvers > 1 else 'person has'} write access. Give OpenFlows an "
            "account of its own, require fewer reviews, or merge by hand."
        )
    elif needed or rules.code_owners:
        asked = [reviews] if needed else []
        asked += ["a review by the code owners"] if rules.code_owners else []
        yield (
            f"{base} requires {' and '.join(asked)} on each pull request, and the login's user "
            "cannot give one. `/openflows approve` and `merge.approval: auto` do not count."
        )
    if needed and rules.up_to_date and (rules.dismisses_approvals or rules.last_push_approval):
        yield (
            f"{base} requires branches to be up to date, and a push can void an approval. When "
            f"{base} moves on, a pull request may have to be approved again."
        )
