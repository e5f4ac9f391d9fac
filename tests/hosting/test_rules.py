"""A branch's rules, and what `tenant add` makes of them, on each code host."""

from harness.config.registry import build_registry
from harness.config.repo_config import RepoConfig
from harness.hosts.branch_rules import BranchRules
from nexus.intake.merge_obstacles import describe_obstacles
from tests.hosts import MAINTAINER


def test_the_rules_are_read_and_a_lone_maintainer_is_noticed(api, site, local):
    assert (api.get_branch_rules("trunk"), api.count_approvers()) == (BranchRules(), 1)
    site.protect(checks=["ci"], approvals=1, up_to_date=True, dismiss_stale=True)
    site.set_access(MAINTAINER, write=False)

    rules, approvers = api.get_branch_rules("trunk"), api.count_approvers()

    assert rules == BranchRules(("ci",), 1, up_to_date=True, dismisses_approvals=True)
    alone, again = describe_obstacles(rules, "trunk", approvers, build_registry({}), RepoConfig())
    assert alone.startswith("No ticket can merge by itself: trunk requires 1 approving review.")
    assert again.endswith("may have to be approved again.")
