"""Tokens, token commands and Apps, and what each is told that it lacks."""

from functools import partial

import pytest

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.api import ItemRef
from harness.hosts.github import logins
from tests.github_double.logins import TOKEN
from tests.github_double.records import BOT
from tests.hosts import MAINTAINER, OWNER, STRANGER
from tests.live.github.asking import connect, sent

CODER = """#!/bin/sh
[ "$*" = "external-auth access-token github" ] || exit 2
echo run >> "$CODER_STATE/runs"
[ -f "$CODER_STATE/token" ] && exec cat "$CODER_STATE/token"
echo https://coder.example.com/external-auth/github
exit 1
"""


@pytest.fixture
def coder_login(tmp_path):
    (tmp_path / "coder").write_text(CODER)
    (tmp_path / "coder").chmod(0o755)
    return {
        "GITHUB_TOKEN_COMMAND": "coder external-auth access-token 'github'",
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "CODER_STATE": str(tmp_path),
    }


def test_nothing_is_asked_until_it_is_needed(site):
    site.as_app()
    connect(site)
    assert site.requests == []


def test_logins_are_tried_in_order(site):
    echo = {"GITHUB_TOKEN_COMMAND": "/bin/echo printed"}
    assert connect(site, GITHUB_TOKEN="", GH_TOKEN="gh").get_git_login()[1] == "gh"
    assert connect(site, GH_TOKEN="gh").get_git_login()[1] == TOKEN
    assert connect(site, **echo).get_git_login()[1] == "printed"
    site.as_app()
    assert connect(site, **echo).get_git_login()[1].startswith("ghs_")


def test_without_a_login_it_reads_and_says_what_to_set_for_the_rest(site):
    api, number = connect(site, GITHUB_TOKEN=""), site.open_issue("Fix")
    assert (api.get_git_login(), api.get_issue(number).title) == (("", ""), "Fix")
    assert "Set GITHUB_TOKEN" in api.find_missing_permissions()[0]
    for ask in (
        partial(api.close, ItemRef.issue(number)),
        partial(api.can_write, OWNER),
        partial(api.get_pull, 9),
    ):
        with pytest.raises(NeedsOperatorError, match="Set GITHUB_TOKEN"):
            ask()


def test_a_revoked_token_is_named_and_not_shown(site, api):
    site.revoke()
    with pytest.raises(NeedsOperatorError, match=r"Bad credentials.*GITHUB_TOKEN") as raised:
        api.get_default_branch()
    assert TOKEN not in str(raised.value)
    site.restore()
    assert api.get_default_branch() == "trunk"
    assert sent(site, "GET") == [401, 200]


@pytest.mark.parametrize(
    "login",
    [
        {"GITHUB_TOKEN": "s3cret\nmore"},
        {"GITHUB_TOKEN_COMMAND": "/bin/sh -c 'echo s3cret; echo s3cret >&2; exit 3'"},
        {"GITHUB_TOKEN_COMMAND": "/bin/echo token: s3cret"},
        {"GITHUB_TOKEN_COMMAND": "/no/such/program s3cret"},
        {"GITHUB_TOKEN_COMMAND": "/bin/echo 's3cret"},
        {"GITHUB_APP_ID": "1", "GITHUB_APP_PRIVATE_KEY_FILE": "-----BEGIN s3cret"},
        {"GITHUB_APP_ID": "1", "GITHUB_APP_PRIVATE_KEY_FILE": __file__},
        {"GITHUB_APP_ID": "1"},
    ],
)
def test_a_broken_login_names_its_variable_and_no_secret(site, login):
    with pytest.raises(NeedsOperatorError, match="GITHUB_") as raised:
        connect(site, **login).get_default_branch()
    assert "s3cret" not in str(raised.value)


def test_the_token_command_runs_again_only_when_its_token_is_refused(site, coder_login, tmp_path):
    api, number = connect(site, **coder_login), site.open_issue("Fix")
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    api.get_issue(number)
    site.logins.tokens = {"second": OWNER}
    (tmp_path / "token").write_text("second\n")
    api.add_comment(ItemRef.issue(number), "Hello")
    api.get_issue(number)
    assert (tmp_path / "runs").read_text() == "run\nrun\n"
    assert len(site.comments(number)) == 1
    site.revoke()
    with pytest.raises(NeedsOperatorError, match="GITHUB_TOKEN_COMMAND"):
        api.get_issue(number)
    assert sent(site, "GET") == [200, 200, 401, 401]


def test_coders_login_url_is_passed_on(site, coder_login):
    with pytest.raises(
        NeedsOperatorError, match=r"Log in at https://coder.example.com/external-auth/github"
    ):
        connect(site, **coder_login).get_git_login()


def test_a_token_command_that_hangs_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(logins, "COMMAND_SECONDS", 0.1)
    with pytest.raises(UnavailableError, match="gave no token"):
        connect(site, GITHUB_TOKEN_COMMAND="/bin/sleep 600").get_git_login()


def test_an_apps_token_is_renewed_when_it_is_refused(site):
    site.as_app()
    api, number = connect(site), site.open_issue("Fix")
    api.get_issue(number)
    site.expire_tokens()
    assert api.add_comment(ItemRef.issue(number), "Hello").author == BOT
    assert sent(site, "POST", "/comments") == [401, 201]
    assert len(sent(site, "POST", "/access_tokens")) == 2


def test_an_apps_token_is_renewed_minutes_early_or_when_asked(site):
    site.as_app()
    api = connect(site)
    site.logins.token_seconds = 240
    first = api.get_git_login()
    site.logins.token_seconds = 3600
    assert first != api.get_git_login() == api.get_git_login() != api.get_git_login(renew=True)


def test_git_takes_an_apps_token_until_it_expires(site, tmp_path):
    site.as_app()
    clone = site.clone(tmp_path / "clone")
    url = site.url.replace("://", "://{}:{}@".format(*connect(site).get_git_login()))
    clone.git("push", url, "trunk:refs/heads/one")
    site.expire_tokens()
    with pytest.raises(AssertionError, match="Authentication failed"):
        clone.git("push", url, "trunk:refs/heads/two")


def test_an_app_is_told_what_it_lacks(site):
    site.as_app()
    api = connect(site)
    assert api.find_missing_permissions() == api.find_missing_permissions(site.fork(OWNER)) == []
    assert "one installation" in api.find_missing_permissions(site.fork(STRANGER))[0]
    site.logins.permissions["issues"] = "read"
    assert "`issues: write`" in api.find_missing_permissions()[0]
    with pytest.raises(NeedsOperatorError, match="issues=write"):
        api.ensure_label("openflows", "")


def test_a_token_is_told_what_it_lacks(site):
    assert connect(site).find_missing_permissions(site.fork(STRANGER)) == []
    assert "does not exist" in connect(site).find_missing_permissions("nobody/project")[0]
    site.logins.scopes = "gist"
    site.set_access(OWNER, write=False)
    access, scope = connect(site).find_missing_permissions()
    assert "write access" in access
    assert "`repo` scope" in scope


def test_only_people_with_write_access_can_write(api):
    users = (OWNER, MAINTAINER, STRANGER, "nobody", BOT, "", "../x")
    assert list(filter(api.can_write, users)) == [OWNER, MAINTAINER]


def test_a_fine_grained_token_is_told_what_it_cannot_even_read(site):
    site.as_fine_grained()
    api = connect(site)
    assert api.find_missing_permissions() == []
    del site.logins.permissions["statuses"], site.logins.permissions["actions"]
    statuses, actions = api.find_missing_permissions()
    assert "`Commit statuses: read and write`" in statuses
    assert "`Actions: read`" in actions
    with pytest.raises(NeedsOperatorError, match="statuses=write"):
        api.set_status(site.branches()["trunk"], "passed", "Good")


@pytest.mark.parametrize(
    ("permission", "name"),
    [
        ("contents", "Contents"),
        ("issues", "Issues"),
        ("pull_requests", "Pull requests"),
        ("statuses", "Commit statuses"),
    ],
)
def test_a_fine_grained_token_is_told_what_it_can_only_read(site, permission, name):
    site.as_fine_grained()
    site.logins.permissions[permission] = "read"
    branches = site.branches()

    [missing] = connect(site).find_missing_permissions()

    assert f"`{name}: read and write`" in missing
    assert (site.branches(), site.hub.issues, site.hub.reports) == (branches, {}, [])


def test_the_workflow_permission_is_known_for_a_classic_token_and_an_app(site):
    assert connect(site).may_push_workflows()
    site.logins.scopes = "repo"
    assert not connect(site).may_push_workflows()
    site.as_app()
    assert not connect(site).may_push_workflows()
    site.logins.permissions["workflows"] = "write"
    assert connect(site).may_push_workflows()
