"""What people do to a repository on a server while tickets are open in it."""

import shutil

from tests.github_double import github_site
from tests.github_double.git import ENVIRON
from tests.hosts import OWNER
from tests.scenarios.hosted.project import Project, on_gitea, on_github


def approved(project, *options):
    project.world.play("weeks")
    project.add(*options)
    ticket = project.run("weeks", merge=False).ticket
    assert ticket["state"] == "approved"
    return ticket


def tenants(project):
    return project.openflows("tenant", "list", "--json").json["tenants"]


def test_a_merge_follows_a_repository_and_a_base_that_were_both_renamed(project):
    approved(project)
    former = project.site.name
    project.site.rename_branch("trunk", "main")
    project.site.rename()

    merged = project.openflows("approve", "T-1", "--json").ticket

    assert (merged["state"], merged["base"], project.pull["merged"]) == ("merged", "main", True)
    assert project.openflows("submit", "--repo", former, "--task=x", "--json").status == 0
    [tenant] = tenants(project)
    assert (tenant["name"], tenant["path"], tenant["base"]) == ("acme", project.site.url, "main")


def test_a_repository_under_its_new_name_is_the_same_tenant(project):
    project.add()
    project.site.rename()
    project.site.rename_branch("trunk", "main")

    ticket = project.openflows("submit", "--repo", project.site.name, "--task=x", "--json").ticket

    assert (ticket["tenant"], ticket["base"]) == ("acme", "main")
    assert [tenant["path"] for tenant in tenants(project)] == [project.site.url]


def test_a_server_that_is_running_follows_both_renames(project):
    project.serve()
    issue = project.label()
    project.reaches("approved")

    project.site.rename()
    project.site.rename_branch("trunk", "main")
    project.site.review(project.pull["number"], "approved")

    assert project.reaches("merged").base == "main"
    project.says(issue, "Merged into main")


@on_github
def test_a_pull_request_shows_the_new_name_of_a_base_that_is_not_the_default(project):
    project.clone().git("push", "--quiet", "origin", "trunk:release")
    approved(project, "--base=release")
    project.site.rename_branch("release", "stable")

    merged = project.openflows("approve", "T-1", "--json").ticket

    assert (merged["state"], merged["base"]) == ("merged", "stable")
    refused = project.openflows("submit", "--tenant=acme", "--task=x")
    assert refused.complains(2, f"openflows tenant add {project.site.url} --base NEW_NAME")
    project.openflows("tenant", "add", project.site.url, "--base", "stable")
    assert project.openflows("submit", "--tenant=acme", "--task=x").status == 0


def test_a_branch_that_a_person_rebased_onto_a_reworded_base_merges(project):
    branch, clone = approved(project)["branch"], project.clone()
    start = clone.git("rev-parse", "HEAD")
    clone.git("commit", "--amend", "--message=Reworded")
    clone.git("rebase", "--onto", "trunk", start, f"origin/{branch}")
    clone.git("push", "--force", "origin", "trunk", f"HEAD:refs/heads/{branch}")
    project.until(lambda: project.pull["head"] == clone.git("rev-parse", "HEAD"), "the push")

    assert project.run(merge=False).states == ["approved"]
    assert project.openflows("approve", "T-1", "--json").states == ["merged"]
    assert project.clone().subjects()[1:] == ["Reworded"]


@on_gitea
def test_a_repository_that_was_transferred_is_followed(project, gitea):
    project.add()
    gitea.call(OWNER, "POST", "orgs", username="buyer")
    moved = project.site.call(OWNER, "POST", "transfer", new_owner="buyer")

    assert project.openflows("submit", "--tenant=acme", "--task=x").status == 0
    assert tenants(project)[0]["path"] == f"{gitea.url}/{moved['full_name']}"


def test_a_ticket_merges_in_a_sha256_repository(world, tmp_path, monkeypatch):
    """On the double's git server, since Gitea needs git 2.42 for one."""
    monkeypatch.setitem(ENVIRON, "GIT_DEFAULT_HASH", "sha256")
    shutil.rmtree(world.repo.path / ".git")
    world.repo.git("init", "--initial-branch=trunk", "--object-format=sha256")
    world.repo.commit({}, "Start")
    with github_site(tmp_path / "github") as site:
        approved(project := Project(world, site))

        assert project.openflows("approve", "T-1", "--json").states == ["merged"]
        assert len(site.branches()["trunk"]) == 64


def test_a_repository_that_is_added_under_a_former_name_gets_its_present_one(project):
    former = project.site.name
    project.site.rename()

    assert project.openflows("tenant", "add", former).status == 0
    assert [tenant["path"] for tenant in tenants(project)] == [project.site.url]
