"""What every code host does with branches and pull requests: a folder, Gitea and GitHub."""

import pytest

from harness.errors import BadInput
from harness.hosts.catalog import host_for
from harness.records.change import Change
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.settings import Settings
from tests.github_double import github_site
from tests.repository import Repository
from tests.world import wait_until

BRANCH = "openflows/T-1-x"
TICKET = Ticket(id="T-1", tenant="t", flow="change", title="t", base="trunk", branch=BRANCH)


class Place:
    """A repository, as the platform and as a person reach it."""

    def __init__(self, home, folder, site):
        self.site, self.repo = site, Repository(folder, {"a": "a"})
        settings, path = home, str(folder)
        if site:
            site.fill(self.repo)
            self.repo = site.clone(folder.with_name("clone"))
            settings, path = Settings({**home.environ, **site.environ}), site.url
        self.host = host_for(settings, Tenant(name="t", path=path, base="trunk"))

    def change(self, parent, path="b"):
        mirror = self.host.mirror
        tree = mirror.compose(mirror.tree_of(parent), {path: mirror.store(b"new")})
        return mirror.commit(tree, [parent], f"Add {path}")

    def person_commits(self, branch):
        if self.site:
            self.repo.git("fetch", "--quiet", "origin")
        self.repo.git("switch", "--quiet", branch)
        commit = self.repo.commit({"theirs": branch})
        if self.site:
            self.repo.git("push", "--quiet", "origin", branch)
        self.repo.git("switch", "--quiet", "trunk")
        return commit

    def person_merges(self, pr):
        if self.site:
            self.site.merge(pr.number)
        else:
            self.repo.git("merge", "--squash", BRANCH)
            self.repo.commit({})


@pytest.fixture(params=["local", "gitea", "github"])
def place(request, home, tmp_path):
    if request.param == "github":
        with github_site(tmp_path / "github") as site:
            yield Place(home, tmp_path / "repo", site)
    else:
        site = request.getfixturevalue("gitea").site() if request.param == "gitea" else None
        yield Place(home, tmp_path / "repo", site)


@pytest.fixture
def head(place):
    commit = place.change(place.host.fetch("trunk"))
    assert place.host.push(BRANCH, commit, "")
    return commit


def test_a_fetch_brings_the_present_tip_and_names_a_branch_that_is_not_there(place):
    before, after = place.host.fetch("trunk"), place.person_commits("trunk")

    assert place.host.fetch("trunk") == after != before
    assert place.host.mirror.read(after, "theirs") == b"trunk"
    with pytest.raises(BadInput, match="no branch `main`"):
        place.host.fetch("main")


def test_a_push_may_rewrite_only_what_it_has_seen(place, head):
    host, other = place.host, place.change(place.host.fetch("trunk"), "c")

    assert not host.push(BRANCH, other, "")
    assert host.push(BRANCH, other, head)
    assert (host.branch_head(BRANCH), host.branch_head("openflows/none")) == (other, "")


def test_a_persons_commits_are_neither_overwritten_nor_deleted(place, head):
    theirs = place.person_commits(BRANCH)

    assert not place.host.push(BRANCH, place.change(head, "c"), head)
    place.host.retire(BRANCH, head)

    assert place.host.branch_head(BRANCH) == theirs
    assert place.host.mirror.has(theirs)


def test_proposing_twice_gives_one_pull_request(place, head):
    first = place.host.propose(TICKET, head, "Title", "Body")

    assert place.host.propose(TICKET, head, "Title", "Body") == first
    assert place.host.find(TICKET).number == first.number
    assert place.host.find(TICKET.but(branch="openflows/none")) is None


def test_a_merge_is_recognised_and_retiring_twice_is_harmless(place, head):
    host = place.host
    pr = host.propose(TICKET, head, "Title", "Body")
    assert host.merged(pr, "trunk") is None

    place.person_merges(pr)

    assert wait_until(lambda: host.merged(pr, "trunk"), "the merge").commit == host.fetch("trunk")
    host.retire(BRANCH, head)
    host.retire(BRANCH, head)
    assert not host.has_branch(BRANCH)
    assert host.has_branch("trunk")


def test_a_branch_name_that_was_used_before_gets_a_pull_request_of_its_own(place, head):
    host = place.host
    earlier = host.propose(TICKET, head, "Title", "Body")
    place.person_merges(earlier)
    host.retire(BRANCH, head)
    again = place.change(host.fetch("trunk"), "c")
    host.push(BRANCH, again, "")

    pr = host.propose(TICKET.knowing(Change(offered=(again,))), again, "Title", "Body")

    assert host.merged(pr, "trunk") is None
