"""What every code host does with branches and pull requests: a folder, Gitea and GitHub."""

import pytest

from harness.base.errors import InputError
from harness.base.settings import Settings
from harness.hosts.factory import open_host
from harness.hosts.remote import find_persons_title
from harness.tickets.change import ChangeState
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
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
        self.settings, self.tenant = settings, Tenant(name="t", path=path, base="trunk")
        self.host = self.later_host()

    def later_host(self):
        """As the next step gets it."""
        return open_host(self.settings, self.tenant)

    def publish(self, *refspecs):
        if self.site:
            self.repo.git("push", "--quiet", "--force", "origin", *refspecs)

    def change(self, parent, path="b"):
        mirror = self.host.mirror
        tree = mirror.edit_tree(mirror.get_tree(parent), {path: mirror.write_blob(b"new")})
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
    with pytest.raises(InputError, match="no branch `main`"):
        place.host.fetch("main")


def test_a_push_may_rewrite_only_what_it_has_seen(place, head):
    host, other = place.host, place.change(place.host.fetch("trunk"), "c")

    assert not host.push(BRANCH, other, "")
    assert host.push(BRANCH, other, head)
    assert (host.fetch_branch_head(BRANCH), host.fetch_branch_head("openflows/none")) == (other, "")


def test_a_persons_commits_are_neither_overwritten_nor_deleted(place, head):
    theirs = place.person_commits(BRANCH)

    assert not place.host.push(BRANCH, place.change(head, "c"), head)
    place.host.delete_branch(BRANCH, head)

    assert place.host.fetch_branch_head(BRANCH) == theirs
    assert place.host.mirror.has_commit(theirs)


def test_proposing_twice_gives_one_pull_request(place, head):
    first = place.host.upsert_pr(TICKET, head, "Title", "Body")

    assert place.host.upsert_pr(TICKET, head, "Title", "Body") == first
    assert place.host.find_pr(TICKET).number == first.number
    assert place.host.find_pr(TICKET.replace(branch="openflows/none")) is None


@pytest.mark.parametrize("place", ["gitea", "github"], indirect=True)
def test_a_persons_title_and_ticks_outlast_a_new_description(place, head):
    host, boxes = place.host, "- [ ] Read\n- [ ] Tried"

    def describe(pr, title, text):
        pr = host.upsert_pr(TICKET.with_flow_data(ChangeState(pr=pr)), head, title, text + boxes)
        return pr, host.api.get_pull(pr.number)

    pr, pull = describe(describe(None, "First", "")[0], "Second", "")
    assert pull.title == "Second"
    host.api.edit_pull(pr.number, "SHOP-1 Mine", boxes.replace("[ ]", "[x]", 1))

    pr, pull = describe(pr, "Third", "New.\n\n")

    assert (pull.title, pull.body) == ("SHOP-1 Mine", "New.\n\n- [x] Read\n- [ ] Tried")
    assert find_persons_title(pr, pull) == "SHOP-1 Mine"


def test_a_merge_is_recognised_and_retiring_twice_is_harmless(place, head):
    host = place.host
    pr = host.upsert_pr(TICKET, head, "Title", "Body")
    assert host.find_merge(pr, "trunk") is None

    place.person_merges(pr)

    assert wait_until(lambda: host.find_merge(pr, "trunk"), "the merge").commit == host.fetch(
        "trunk"
    )
    host.delete_branch(BRANCH, head)
    host.delete_branch(BRANCH, head)
    assert not host.has_branch(BRANCH)
    assert host.has_branch("trunk")


def test_a_branch_name_that_was_used_before_gets_a_pull_request_of_its_own(place, head):
    host = place.host
    earlier = host.upsert_pr(TICKET, head, "Title", "Body")
    place.person_merges(earlier)
    host.delete_branch(BRANCH, head)
    again = place.change(host.fetch("trunk"), "c")
    host.push(BRANCH, again, "")

    pr = host.upsert_pr(
        TICKET.with_flow_data(ChangeState(offered=(again,))), again, "Title", "Body"
    )

    assert host.find_merge(pr, "trunk") is None


def test_tags_that_are_added_moved_renamed_or_deleted_are_followed(place):
    repo, first = place.repo, place.host.fetch("trunk")
    for name in "release", "moving", "deleted":
        repo.git("tag", name)
    place.publish("--tags")
    place.host.fetch("trunk")
    assert len(place.host.mirror.list_tags()) == 3

    second = place.person_commits("trunk")
    repo.git("tag", "--delete", "release", "deleted")
    place.publish(":release", ":deleted")
    repo.git("tag", "--force", "moving")
    repo.git("tag", "--annotate", "--message=Two", "release/2", first)
    repo.git("tag", "elsewhere", repo.git("commit-tree", "-m", "Private", "HEAD^{tree}"))
    place.publish("--tags")
    (later := place.later_host()).fetch("trunk")

    annotated = repo.git("rev-parse", "release/2")
    assert later.mirror.list_tags() == {
        "refs/tags/moving": second,
        "refs/tags/release/2": annotated,
    }
    assert later.mirror.folder == place.host.mirror.folder


@pytest.mark.parametrize("branch", ["trunk", BRANCH])
def test_later_work_gets_a_mirror_without_what_was_purged(place, head, branch):
    purged = place.person_commits(branch)
    assert place.host.fetch_branch_head(branch) == purged
    place.repo.git("update-ref", f"refs/heads/{branch}", f"{purged}~")
    place.publish(branch)
    place.host.fetch("trunk")  # a step that is under way does not hide it from the next

    (later := place.later_host()).fetch("trunk")

    secret = place.repo.git("rev-parse", f"{purged}:theirs")
    assert secret not in later.mirror.git("cat-file", "--batch-all-objects", "--batch-check")
    assert place.host.mirror.read(purged, "theirs") == branch.encode()
    assert place.later_host().mirror.folder == later.mirror.folder


def test_the_message_of_a_deleted_tag_is_purged_too(place):
    place.repo.git("tag", "--annotate", "--message=A secret", "v1")
    tag = place.repo.git("rev-parse", "v1")
    place.publish("--tags")
    place.host.fetch("trunk")
    assert place.host.mirror.has_commit(tag)
    place.repo.git("tag", "--delete", "v1")
    place.publish(":v1")

    assert not place.later_host().mirror.has_commit(tag)


def test_ordinary_work_keeps_the_mirror(place, head):
    place.host.fetch(BRANCH)  # as the tickets of a goal fetch its branch
    place.host.delete_branch(BRANCH, head)
    place.person_commits("trunk")

    assert place.later_host().mirror.folder == place.host.mirror.folder


def test_what_a_person_put_on_a_tickets_branch_goes_when_that_is_deleted(place, head):
    theirs = place.person_commits(BRANCH)
    place.host.delete_branch(BRANCH, place.host.fetch_branch_head(BRANCH))

    assert not place.later_host().mirror.has_commit(theirs)


HOSTILE_SETTINGS = """
[safe]
bareRepository = explicit
[core]
hooksPath = {home}/hooks
autocrlf = true
safecrlf = true
attributesFile = {home}/attributes
[init]
templateDir = {home}
defaultBranch = other
[protocol]
allow = never
version = 0
[url "unknown://"]
insteadOf = /
insteadOf = http://
[fetch]
prune = true
pruneTags = true
[transfer]
fsckObjects = true
hideRefs = refs/
[gc]
auto = 1
pruneExpire = now
[commit]
gpgSign = true
[push]
gpgSign = true
[gpg]
program = false
[log]
showSignature = true
[i18n]
commitEncoding = ISO-8859-1
logOutputEncoding = UTF-16
[merge]
ff = false
verifySignatures = true
[http]
extraHeader = Authorization: Basic bm90Om91cnM=
"""


def test_the_users_git_settings_change_nothing(place, tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / "hooks").mkdir(parents=True)
    (home / ".gitconfig").write_text(HOSTILE_SETTINGS.format(home=home))
    (home / "attributes").write_text("* -diff\n")
    for name in "reference-transaction", "pre-push":
        (home / "hooks" / name).write_text("#!/bin/sh\nexit 1\n")
        (home / "hooks" / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    host, tip = place.host, place.host.fetch("trunk")
    commit = host.mirror.commit(host.mirror.get_tree(place.change(tip)), [tip], "Café")

    assert host.push(BRANCH, commit, "")
    assert host.advance_base("trunk", tip, commit)

    assert host.fetch("trunk") == commit
    assert host.mirror.git("log", "-1", "--format=%e%s", commit) == "Café"
    assert "+new" in host.mirror.diff(tip, commit)
