"""The answers of a Gitea in trouble, or of the proxy in front of one."""

import pytest

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.address import RepoAddress
from harness.hosts.api import ItemRef
from harness.hosts.gitea.api import GiteaApi
from tests.hosting.listener import listener

TOKEN = "0123456789" * 4


def api_at(url, token=TOKEN):
    return GiteaApi(RepoAddress("gitea", url, "owner/shop"), {"GITEA_TOKEN": token})


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param((None,), id="lost"),
        pytest.param((201, b'{"id": 1', {"Content-Length": 100}), id="cut short"),
        pytest.param((201, b""), id="empty"),
        pytest.param((429,), id="throttled"),
        pytest.param((500, b'{"message": "database is locked"}'), id="crashed"),
        pytest.param((502, b"<html>Bad gateway</html>"), id="down"),
    ],
)
def test_a_write_that_fails_is_an_outage_and_is_sent_once(answer):
    with listener(*answer) as server, pytest.raises(UnavailableError):
        api_at(server.url).add_comment(ItemRef.issue(1), "Planning")
    assert [request.method for request in server.requests].count("POST") == 1


def test_a_server_error_names_the_request():
    said = r"answers GET /api/v1/repos/\S+/pulls with status 500"
    with listener(500) as server, pytest.raises(UnavailableError, match=said):
        api_at(server.url).list_open_pulls()


@pytest.mark.parametrize("body", [b"{}", b"[]"])
def test_a_branch_that_is_described_in_another_way_is_no_crash(body):
    with listener(200, body) as server, pytest.raises(NeedsOperatorError, match="its branches"):
        api_at(server.url).get_branch_rules("main")


def test_an_empty_answer_is_not_an_empty_list():
    with listener(200) as server, pytest.raises(UnavailableError):
        api_at(server.url).list_open_pulls()


@pytest.mark.parametrize(("asked", "seconds"), [("90", 90), ("soon", 0)])
def test_the_wait_that_is_asked_for_is_passed_on(asked, seconds):
    with (
        listener(429, headers={"Retry-After": asked}) as server,
        pytest.raises(UnavailableError) as outage,
    ):
        api_at(server.url).get_default_branch()
    assert outage.value.seconds == seconds


def test_a_server_that_is_not_gitea_is_an_obstacle():
    with (
        listener(200, b"<html>Sign in") as server,
        pytest.raises(NeedsOperatorError, match="GITEA_URL"),
    ):
        api_at(server.url).get_default_branch()


def test_the_token_does_not_follow_a_redirect():
    with (
        listener() as elsewhere,
        listener(307, headers={"Location": elsewhere.url}) as server,
        pytest.raises(NeedsOperatorError, match="redirects"),
    ):
        api_at(server.url).add_comment(ItemRef.issue(1), "Planning")
    assert elsewhere.requests == []


def test_a_token_that_the_server_repeats_is_not_shown():
    body = f'{{"message": "no use for {TOKEN}"}}'.encode()
    with (
        listener(403, body) as server,
        pytest.raises(NeedsOperatorError, match="no use for") as refusal,
    ):
        api_at(server.url).get_default_branch()
    assert TOKEN not in str(refusal.value)


def test_a_token_that_was_pasted_badly_is_not_sent():
    with listener() as server, pytest.raises(NeedsOperatorError, match="GITEA_TOKEN holds"):
        api_at(server.url, "0123\n4567").get_default_branch()
    assert server.requests == []


def test_an_address_without_a_scheme_is_an_obstacle():
    with listener() as server, pytest.raises(NeedsOperatorError, match="GITEA_URL must look like"):
        api_at(server.url.removeprefix("http://")).get_default_branch()
