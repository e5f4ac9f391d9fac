"""What people are told about a branch's rules: at `tenant add`, and when a merge waits."""

import pytest

from harness.config.registry import build_registry
from harness.config.repo_config import parse_config
from harness.hosts.api import PullRequestReview
from harness.hosts.branch_rules import BranchRules
from nexus.changes.merge_queue.branch_protection import explain_reviews
from nexus.intake.merge_obstacles import describe_obstacles


@pytest.mark.parametrize(
    ("rules", "approvers", "words"),
    [
        (BranchRules(checks=("ci",), up_to_date=True, dismisses_approvals=True), 0, None),
        (BranchRules(approvals=1), 0, "no other person has write access"),
        (BranchRules(approvals=3), 2, "only 2 other people have write access"),
        (BranchRules(last_push_approval=True), 0, "No ticket can merge by itself"),
        (BranchRules(approvals=1), 1, "`merge.approval: auto` do not count"),
        (BranchRules(approvals=1), None, "`merge.approval: auto` do not count"),
        (BranchRules(code_owners=True), None, "a review by the code owners"),
        (BranchRules(forbidden_methods=("squash",)), None, "Set `merge.method`"),
        (BranchRules(forbidden_methods=("rebase",)), None, None),
        (BranchRules(signatures=True), None, "Set `signing`"),
        (BranchRules(checks=("codecov/patch",)), None, "cannot ignore that"),
        (BranchRules(resolved_threads=True), None, "resolves only those that it began"),
        (BranchRules(restrictions=("It is locked.",)), None, "It is locked."),
        (BranchRules(is_partial=True), 0, "Nobody but the login's own user"),
    ],
)
def test_each_obstacle_gets_one_warning(rules, approvers, words):
    config = parse_config('[ci]\nignore = ["codecov/*"]', "openflows.toml")

    found = list(describe_obstacles(rules, "main", approvers, build_registry({}), config))

    assert [words in warning for warning in found] == ([True] if words else [])


@pytest.mark.parametrize(
    ("rules", "given", "was_updated", "start"),
    [
        (BranchRules(), [], False, ""),
        (BranchRules(approvals=1), [("approved", "old"), ("commented", "head")], True, ""),
        (BranchRules(approvals=1), [], False, "main requires 1 approving review."),
        (BranchRules(approvals=2), [("approved", "head")] * 2, False, "main requires 2"),
        (BranchRules(last_push_approval=True), [("approved", "head")], True, ""),
        (BranchRules(last_push_approval=True), [("approved", "old")], True, "Approve the pull"),
        (BranchRules(last_push_approval=True), [("approved", "old")], False, "main requires 1"),
        (BranchRules(approvals=1, dismisses_approvals=True), [("dismissed", "old")], True, "Appr"),
    ],
)
def test_a_merge_that_waits_names_the_review_that_is_missing(rules, given, was_updated, start):
    reviews = [PullRequestReview(1, "ada", state, "", commit, 0) for state, commit in given]

    why = explain_reviews(rules, reviews, "main", "head", was_updated)

    assert why.startswith(start)
    assert bool(why) == bool(start)
