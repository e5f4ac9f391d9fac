"""From an issue to a merge on a real GitHub, for anyone who has a token and a scratch repository.

    OPENFLOWS_LIVE_GITHUB_TOKEN=... OPENFLOWS_LIVE_GITHUB_REPOSITORY=OWNER/REPO \\
        .venv/bin/pytest --tb=short tests/live/github/test_real_github.py

A long traceback would show the token, among a function's arguments.

For Enterprise, also set OPENFLOWS_LIVE_GITHUB_SERVER_URL. The repository needs one commit. The
test merges between two branches of its own and deletes them. It leaves a label, a closed issue and
a merged pull request. The same steps always run on the double, so that they cannot rot.
"""

import os
import shlex
import time
from typing import NamedTuple
from urllib.parse import quote
from uuid import uuid4

import pytest

from harness.hosts.address import RepoAddress, parse_address
from harness.hosts.api import HostRejectedError, InlineCommentDraft, ItemRef
from harness.hosts.github.api import GitHubApi
from harness.hosts.github.client import GitHubClient
from tests import world
from tests.hosts import notes_of
from tests.repository import Repository

LABEL = "openflows-live-test"


class Scratch(NamedTuple):
    address: RepoAddress
    api: GitHubApi
    client: GitHubClient
    clone: Repository
    base: str
    branch: str


def wait_until(holds, what):
    """Slowly, since GitHub limits how often it is asked."""
    return world.wait_until(lambda: holds() or time.sleep(1), what)


def chosen_server():
    token, name, server = (
        os.environ.get(f"OPENFLOWS_LIVE_GITHUB_{word}", "")
        for word in ("TOKEN", "REPOSITORY", "SERVER_URL")
    )
    if not (token and name):  # not `require`: CI has no token either
        pytest.skip("needs OPENFLOWS_LIVE_GITHUB_TOKEN and OPENFLOWS_LIVE_GITHUB_REPOSITORY")
    return name, {"GITHUB_TOKEN": token, "GITHUB_SERVER_URL": server}


@pytest.fixture
def login(tmp_path):
    """A file for git's credential, which must not outlast the test."""
    path = tmp_path / "login"
    path.touch(0o600)
    yield path
    path.unlink()


@pytest.fixture(params=["double", "real"])
def scratch(request, tmp_path, login):
    if request.param == "real":
        name, environ = chosen_server()
    else:
        site = request.getfixturevalue("site")
        name, environ = site.name, site.environ
    address, prefix = parse_address(name, environ), f"{LABEL}/{uuid4().hex}"
    api, clone = GitHubApi(address, environ), Repository(tmp_path / "scratch")
    made = Scratch(
        address, api, GitHubClient(address, environ), clone, f"{prefix}-base", f"{prefix}-topic"
    )
    user = ":".join(quote(word, safe="") for word in api.get_git_login())
    login.write_text(address.server.replace("://", f"://{user}@") + "\n")
    clone.git("config", "credential.helper", f"store --file={shlex.quote(str(login))}")
    clone.git("remote", "add", "origin", f"{address.url}.git")
    clone.git("fetch", "--quiet", "origin", api.get_default_branch())
    clone.git("checkout", "--quiet", "-b", made.base, "FETCH_HEAD")
    clone.git("checkout", "--quiet", "-b", made.branch)
    clone.commit({f"{prefix}.txt": "One line\n"}, "Add a line")
    clone.git("push", "--quiet", "origin", made.base, made.branch)
    yield made
    for branch in (made.base, made.branch):
        if clone.git("ls-remote", "origin", branch):  # GitHub may have deleted it on merging
            clone.git("push", "--quiet", "origin", f":{branch}")


def test_an_issue_is_read_and_answered(scratch, request):
    api, client, root = scratch.api, scratch.client, f"/repos/{scratch.address.name}"
    assert api.find_missing_permissions() == []
    api.ensure_label(LABEL, "Made by the live test of OpenFlows")
    number = client.write("POST", f"{root}/issues", title="Live test", labels=[LABEL])["number"]
    request.addfinalizer(lambda: api.close(ItemRef.issue(number)))

    labelled = wait_until(lambda: api.get_label_event(number, LABEL), "the label's event")
    assert api.can_write(labelled.actor)
    wait_until(
        lambda: api.get_issue(number) in api.list_labelled_issues(LABEL), "the issue in the list"
    )
    client.write("PATCH", f"{root}/issues/{number}", title="A live test", body="Naïve 💶")
    wait_until(lambda: len(api.get_issue_text(number).edits) >= 2, "both edits")
    title, body, edits, _ = api.get_issue_text(number)
    assert (title, body) == ("A live test", "Naïve 💶")
    assert {edit.actor for edit in edits} == {labelled.actor}

    edited = api.edit_comment(
        ItemRef.issue(number), api.add_comment(ItemRef.issue(number), "Planning").id, "Building"
    )
    wait_until(lambda: edited in api.list_comments(ItemRef.issue(number)), "the edited comment")
    wait_until(
        lambda: ItemRef.issue(number) in api.list_activity(edited.created), "the issue's activity"
    )
    url = f"{root}/issues?state=all&sort=updated"
    wait_until(
        lambda: client.send("GET", url, etag=client.get(url).headers["etag"]).status == 304,
        "a conditional request that costs nothing",
    )


def test_a_pull_request_is_reviewed_and_merged_at_its_head(scratch):
    api, name = scratch.api, scratch.address.name
    pull = api.create_pull(name, scratch.branch, scratch.base, "Live test", "Safe to ignore.")
    with pytest.raises(HostRejectedError, match="already exists"):
        api.create_pull(name, scratch.branch, scratch.base, "Again", "")
    assert api.find_pull(name, scratch.branch).number == pull.number

    note = InlineCommentDraft(
        scratch.clone.git("diff", "--name-only", scratch.base), 1, "On the line."
    )
    with pytest.raises(HostRejectedError):
        api.add_review(pull.number, pull.head, "Lost.", [note._replace(line=50)])
    review = api.add_review(pull.number, pull.head, "Read.", [note])
    assert review in api.list_reviews(pull.number)
    assert (review.state, notes_of(api, pull.number, review.id)) == ("commented", [note])
    api.set_status(pull.head, "passed", "Read.")
    assert not [run for run in api.list_ci_runs(pull.head) if run.summary == "Read."]

    assert api.get_queue_status(pull.number) is None
    wait_until(lambda: api.find_merge_blocker(pull.number) is None, "GitHub's test merge")
    assert api.merge(pull.number, "0" * 40, "squash", "Live test", "").kind == "moved"
    assert api.merge(pull.number, pull.head, "squash", "Live test", "") is None
    tip = scratch.clone.git("ls-remote", "origin", scratch.base).split()[0]
    wait_until(lambda: api.get_pull(pull.number).merged_as == tip, "the merge")
