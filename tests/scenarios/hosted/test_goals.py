"""A goal in a repository that is on a code host."""

from tests.product import TITLE, Product


def test_its_tickets_merge_into_its_branch_and_one_pr_is_left_for_the_maintainers(site, world):
    Product(world)
    site.fill(world.repo)
    site.protect(checks=["openflows/sentinel"], approvals=1)
    world.env |= site.environ
    world.configure(limits={"poll_seconds": 0.3})
    before = site.branches()["trunk"]

    result = world.openflows("build", TITLE, f"--repo={site.name}", "--auto", "--json")

    assert (result.status, result.json["state"]) == (3, "delivered"), result
    assert result.states == ["merged", "merged", "approved"]
    [pull] = [pull for pull in site.pulls() if not pull["merged"]]
    assert (pull["title"], site.branches()["trunk"]) == (TITLE, before)
    assert "**Delivered.**" in pull["body"]
    assert site.statuses(pull["head"])["openflows/sentinel"] == "passed"
    assert sorted(site.branches()) == [world.show()["account"]["branch"], "trunk"]
