"""The adapter against Vercel's `emulate`: somebody else's reading of GitHub's API.

It has no git, statuses, GraphQL or ETags, and it allows much that GitHub refuses. So it vouches
only for the shapes of requests and replies, and for the App's login.
"""

import json
from uuid import uuid4

import httpx
import pytest

from harness.base.errors import NeedsOperatorError
from harness.hosts.address import RepoAddress
from harness.hosts.api import STATUS_NAME, ItemRef, NotFoundOnHostError
from harness.hosts.github.api import GitHubApi
from tests.emulate import emulating
from tests.github_double.logins import TOKEN, app_key_pem
from tests.github_double.records import APP_ID, BOT, INSTALLATION_ID
from tests.hosts import OWNER, STRANGER, notes_of

PERMISSIONS = dict.fromkeys(("contents", "issues", "pull_requests", "checks"), "write")
PERMISSIONS |= dict.fromkeys(("statuses", "actions", "metadata"), "read")


def seed():
    installation = {"installation_id": INSTALLATION_ID, "account": OWNER}
    app = {
        "app_id": APP_ID,
        "slug": "openflows",
        "name": "OpenFlows",
        "private_key": app_key_pem(),
        "permissions": PERMISSIONS,
        "installations": [installation | {"repository_selection": "all"}],
    }
    return {
        "tokens": {TOKEN: {"login": OWNER, "scopes": ["repo"]}},
        "github": {"users": [{"login": OWNER}, {"login": STRANGER}], "apps": [app]},
    }


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulate")
    (folder / "seed.json").write_text(json.dumps(seed()))
    with emulating(folder, "-s github --seed seed.json --base-url {url}") as url:
        yield url


class Emulated:
    """A new repository, with a branch `topic` that adds `rates.py`."""

    def __init__(self, server):
        self.server = server
        made = self._send("POST", "/user/repos", name=uuid4().hex, auto_init=True)
        self.name, self.default = made["full_name"], made["default_branch"]
        tip = self.ask("GET", f"/branches/{self.default}")["commit"]["sha"]
        self.ask("POST", "/git/refs", ref="refs/heads/topic", sha=tip)
        change = {"message": "Raise VAT", "content": "VkFUID0gMjEK", "branch": "topic"}
        self.head = self.ask("PUT", "/contents/rates.py", **change)["commit"]["sha"]

    def ask(self, method, path, /, **body):
        return self._send(method, f"/repos/{self.name}{path}", **body)

    def connect(self, **login):
        environ = {"GITHUB_API_URL": self.server, "GITHUB_TOKEN": TOKEN} | login
        return GitHubApi(RepoAddress("github", self.server, self.name), environ)

    def _send(self, method, path, /, **body):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        url = self.server + path
        reply = httpx.request(method, url, json=body or None, headers=headers, trust_env=False)
        assert reply.is_success, reply.text
        return reply.json()


@pytest.fixture
def emulated(server):
    return Emulated(server)


@pytest.fixture
def app_login(tmp_path):
    (tmp_path / "app.pem").write_text(app_key_pem())
    return {"GITHUB_APP_ID": str(APP_ID), "GITHUB_APP_PRIVATE_KEY_FILE": str(tmp_path / "app.pem")}


def test_an_issue_is_labelled_read_answered_and_closed(emulated):
    api = emulated.connect()
    assert (api.get_default_branch(), api.find_missing_permissions()) == (emulated.default, [])
    assert (api.can_write(OWNER), api.can_write(STRANGER)) == (True, False)
    for _ in range(2):
        api.ensure_label("openflows", "For the agents")
    assert emulated.ask("GET", "/labels/openflows")["description"] == "For the agents"

    number = emulated.ask("POST", "/issues", title="Rates", body="Naïve 💶")["number"]
    assert api.list_labelled_issues("openflows") == []
    emulated.ask("POST", f"/issues/{number}/labels", labels=["openflows"])
    expected = (number, "Rates", "Naïve 💶", OWNER, True, False, ("openflows",))
    assert api.list_labelled_issues("openflows") == [api.get_issue(number)] == [expected]
    assert api.get_label_event(number, "openflows").actor == OWNER
    assert list(api.list_activity(0)) == [ItemRef.issue(number)]

    edited = api.edit_comment(
        ItemRef.issue(number), api.add_comment(ItemRef.issue(number), "Planning").id, "Building"
    )
    assert (api.list_comments(ItemRef.issue(number)), edited.body) == ([edited], "Building")
    api.close(ItemRef.issue(number))
    assert not api.get_issue(number).is_open
    with pytest.raises(NotFoundOnHostError):
        api.get_issue(number + 1)


def test_its_pages_are_followed(emulated):
    api, number = emulated.connect(), emulated.ask("POST", "/issues", title="Rates")["number"]
    made = [api.add_comment(ItemRef.issue(number), f"Word {n}") for n in range(101)]
    assert api.list_comments(ItemRef.issue(number)) == made


def test_a_pull_request_is_opened_reviewed_and_read_once_merged(emulated):
    api = emulated.connect()
    pull = api.create_pull(emulated.name, "topic", emulated.default, "Raise VAT", "Why.")
    assert (pull.head, pull.branch_in) == (emulated.head, emulated.name)
    assert api.find_pull(emulated.name, "topic") == pull
    api.edit_pull(pull.number, "Raise it", "Now.")
    assert api.list_open_pulls() == [pull._replace(title="Raise it", body="Now.")]

    # It demands a `position` for a review's notes, where GitHub's specification allows a `line`.
    review = api.add_review(pull.number, pull.head, "Good.", [])
    assert review[1:5] == (OWNER, "commented", "Good.", pull.head)
    assert (api.list_reviews(pull.number), notes_of(api, pull.number, review.id)) == ([review], [])

    commit = emulated.ask("PUT", f"/pulls/{pull.number}/merge", sha=pull.head)["sha"]
    merged = api.find_pull(emulated.name, "topic")
    assert (merged.is_open, merged.merged_as, merged.merged_by) == (False, commit, OWNER)


def test_an_app_logs_in_writes_as_itself_and_renews_its_token(emulated, app_login):
    api = emulated.connect(**app_login)
    number = emulated.ask("POST", "/issues", title="Rates")["number"]
    assert api.find_missing_permissions() == []
    assert api.add_comment(ItemRef.issue(number), "Planning").author == BOT
    assert api.get_git_login() == api.get_git_login() != api.get_git_login(renew=True)
    assert api.add_comment(ItemRef.issue(number), "Building").author == BOT


def test_a_key_that_is_not_the_apps_is_refused(emulated, app_login):
    with pytest.raises(NeedsOperatorError, match="GITHUB_APP_ID"):
        emulated.connect(**app_login | {"GITHUB_APP_ID": str(APP_ID + 1)}).get_git_login()


def test_an_app_reports_with_one_check_run(emulated, app_login):
    api = emulated.connect(**app_login)
    api.set_status(emulated.head, "pending", "Looking")
    api.set_status(emulated.head, "passed", "Good")
    [run] = emulated.ask("GET", f"/commits/{emulated.head}/check-runs?filter=all")["check_runs"]
    assert (run["name"], run["conclusion"]) == (STATUS_NAME, "success")
