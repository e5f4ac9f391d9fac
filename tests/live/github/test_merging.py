"""Merging within the branch's protection, and GitHub's own queue."""

from functools import partial

import pytest

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.api import STATUS_NAME, HostQueueStatus, HostRejectedError, ItemRef
from harness.hosts.branch_rules import BranchRules
from tests.hosts import MAINTAINER, OWNER, STRANGER
from tests.live.github.asking import merge, sent


@pytest.mark.parametrize(("method", "parents"), [("squash", 1), ("merge", 2), ("rebase", 1)])
def test_each_method_merges_and_closes_the_issue(site, api, pull, push, method, parents):
    issue, quoted = site.open_issue("Fix"), site.open_issue("Other")
    api.edit_pull(pull.number, "Raise VAT", f"Closes #{issue}, not `closes #{quoted}`")
    push("trunk", {"other.py": ""})
    assert merge(api, pull, method).kind == "checking"
    assert api.get_pull(pull.number).merged_as == ""
    assert merge(api, pull, method) is merge(api, pull, method) is None
    merged, git = api.find_pull(site.name, "topic"), site.hub.bare.git
    assert (merged.merged_as, merged.merged_by) == (site.branches()["trunk"], OWNER)
    assert len(git("log", "-1", "--format=%P", "trunk").split()) == parents
    assert git("show", "trunk:rates.py", "trunk:other.py") == "VAT = 21"
    assert (site.is_open(issue), site.is_open(quoted), sent(site, "PUT")) == (False, True, [200])


@pytest.mark.parametrize("how", [{}, {"rulesets": True}, {"readable": False}])
def test_an_administrators_token_does_not_merge_past_protection(site, api, pull, how):
    site.protect(checks=[STATUS_NAME], approvals=1, **how)
    for satisfy in (
        partial(api.set_status, pull.head, "passed", "Good"),
        partial(site.review, pull.number, "approved"),
    ):
        assert merge(api, pull).kind == "protected"
        satisfy()
    site.report(pull.head, "optional", "failed")
    assert merge(api, pull) is None
    assert sent(site, "PUT") == [200]


def test_holds_say_why(site, api, pull, push):
    draft = site.open_pull("topic", "Draft", branch_in=site.fork(STRANGER), draft=True)
    assert api.find_merge_blocker(draft)[:2] == ("protected", "It is a draft.")
    site.protect(up_to_date=True)
    for files, kind, why in [
        ({"other.py": ""}, "behind", "up to date"),
        ({"rates.py": "VAT = 0\n"}, "protected", "conflicts"),
    ]:
        push("trunk", files)
        assert api.find_merge_blocker(pull.number).kind == "checking"
        hold = api.find_merge_blocker(pull.number)
        assert (hold.kind, why in hold.why) == (kind, True)
    api.close(ItemRef.pull(pull.number))
    assert merge(api, pull)[:2] == ("protected", "It is closed.")


def test_a_push_at_the_last_moment_is_not_merged(site, api, pull, push):
    site.before("PUT", "/merge", lambda: push("topic", {"late.py": ""}))
    assert merge(api, pull).kind == merge(api, pull).kind == "moved"
    assert sent(site, "PUT") == [409]


def test_a_rule_made_at_the_last_moment_is_a_hold(site, api, pull):
    site.before("PUT", "/merge", lambda: site.protect(approvals=1, rulesets=True))
    assert "approving review" in merge(api, pull).why


def test_a_forbidden_method_names_the_setting(site, api, pull):
    site.allow_methods("rebase")
    with pytest.raises(NeedsOperatorError, match=r"`merge\.method`"):
        merge(api, pull)


@pytest.mark.parametrize(("outcome", "merged"), [("passed", True), ("failed", False)])
def test_githubs_own_queue_is_joined_and_never_jumped(site, api, pull, outcome, merged):
    assert api.get_queue_status(pull.number) is None
    site.protect(checks=["tests"], merge_queue=True)
    site.report(pull.head, "tests", "passed")
    assert "merge queue" in merge(api, pull).why
    with pytest.raises(HostRejectedError):
        api.enqueue(pull.number, "0" * 40)
    api.enqueue(pull.number, pull.head)
    assert api.get_queue_status(pull.number) == HostQueueStatus(True)
    group = site.advance_queue()
    site.advance_queue()
    assert api.get_queue_status(pull.number) == HostQueueStatus(True, group)
    site.report(group, "tests", outcome)
    site.advance_queue()
    assert api.get_queue_status(pull.number) == HostQueueStatus(False)
    assert api.get_pull(pull.number).merged_as == (group if merged else "")


def test_a_server_from_before_merge_queues_has_none(site, api, pull):
    site.knows_queues = False
    assert api.get_queue_status(pull.number) is merge(api, pull) is None


def test_a_branch_that_was_behind_is_merged_once_it_is_up_to_date(site, api, pull, push, tmp_path):
    site.protect(up_to_date=True)
    push("trunk", {"other.py": ""})
    assert [merge(api, pull).kind for _ in range(2)] == ["checking", "behind"]
    clone = site.clone(tmp_path / "updating")
    clone.git("merge", "--quiet", "--no-edit", "origin/topic")
    clone.git("push", "--quiet", "origin", "HEAD:topic")
    assert merge(api, api.get_pull(pull.number)) is None


def test_a_merge_whose_reply_was_lost_is_not_sent_again(site, api, pull):
    site.fail("PUT", "/merge", "lose")
    with pytest.raises(UnavailableError):
        merge(api, pull)
    assert merge(api, pull) is None
    assert (sent(site, "PUT"), api.get_pull(pull.number).merged_as) == (
        [0],
        site.branches()["trunk"],
    )


@pytest.mark.parametrize("rulesets", [False, True])
def test_every_rule_is_read_from_protection_and_from_rulesets(site, api, rulesets):
    others = ("required_signatures", "required_linear_history")
    flags = {"dismiss_stale": True, "last_push_approval": True, "resolved_conversations": True}
    site.protect(
        checks=["ci"], approvals=2, up_to_date=True, rulesets=rulesets, others=others, **flags
    )
    site.allow_methods("squash", "merge")

    assert api.get_branch_rules("trunk") == BranchRules(
        checks=("ci",),
        approvals=2,
        up_to_date=True,
        dismisses_approvals=True,
        last_push_approval=True,
        resolved_threads=True,
        signatures=True,
        forbidden_methods=("merge", "rebase"),
    )


def test_required_checks_are_known_where_the_rest_of_the_protection_is_not(site, api):
    site.protect(checks=["ci"], approvals=1, readable=False)

    assert api.get_branch_rules("trunk") == BranchRules(checks=("ci",), is_partial=True)


@pytest.mark.parametrize("rule", ["dismiss_stale", "last_push_approval"])
def test_a_push_can_cost_an_approval(site, api, pull, push, rule):
    site.protect(approvals=1, **{rule: True})
    site.review(pull.number, "approved", user=MAINTAINER)
    assert api.find_merge_blocker(pull.number) is None

    push("topic", {"more.py": ""})

    assert api.find_merge_blocker(pull.number).kind == "checking"
    assert api.find_merge_blocker(pull.number).may_need_reviews
