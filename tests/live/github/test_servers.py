"""The way to GitHub: its addresses, proxies and certificates."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from github.Requester import HTTPRequestsConnectionClass

from harness.base.errors import NeedsOperatorError
from harness.hosts.address import GITHUB_URL, RepoAddress
from harness.hosts.api import ItemRef
from harness.hosts.github.api import GitHubApi
from harness.hosts.github.transport import GitHubTransport
from tests.github_double import github_site
from tests.live.github.asking import connect


@pytest.mark.parametrize(
    ("server", "given", "graphql"),
    [
        (GITHUB_URL, "", "https://api.github.com/graphql"),
        ("https://corp.ghe.com", "", "https://api.corp.ghe.com/graphql"),
        ("https://git.example.com", "", "https://git.example.com/api/graphql"),
        (
            "https://x.example.com",
            "https://api.x.example.com/",
            "https://api.x.example.com/graphql",
        ),
    ],
)
def test_the_api_is_found_from_the_server(server, given, graphql):
    assert (
        GitHubTransport(RepoAddress("github", server, "a/b"), {"GITHUB_API_URL": given}).graphql_url
        == graphql
    )


def test_only_writes_to_github_com_are_spaced_out(site, api, monkeypatch):
    number, waits = site.open_issue("Fix"), []
    monkeypatch.setattr("github.Requester.time.sleep", waits.append)
    environ = site.environ | {"GITHUB_API_URL": f"{site.server}/api/v3"}
    public = GitHubApi(RepoAddress("github", GITHUB_URL, site.name), environ)
    for one in (api, api, public):
        one.add_comment(ItemRef.issue(number), "Hello")
        one.get_issue_text(number)
    assert not waits
    public.add_comment(ItemRef.issue(number), "Hello")
    assert len(waits) == 1


def test_the_workers_proxy_is_used_unless_the_server_is_exempt(site, tmp_path):
    with github_site(tmp_path / "proxy") as proxy:
        proxy.hub.default = "by-proxy"
        assert connect(site, HTTP_PROXY=proxy.server).get_default_branch() == "by-proxy"
        exempt = connect(site, http_proxy=proxy.server, NO_PROXY="127.0.0.1")
        assert exempt.get_default_branch() == "trunk"


def test_a_private_authority_is_trusted_once_the_worker_names_it(tmp_path):
    with github_site(tmp_path, tls=True) as site:
        assert connect(site).get_default_branch() == "trunk"
        with pytest.raises(NeedsOperatorError, match="Set SSL_CERT_FILE"):
            connect(site, SSL_CERT_FILE="").get_default_branch()


def test_threads_that_share_an_adapter_get_their_own_answers(site, api, monkeypatch):
    usual = HTTPRequestsConnectionClass.getresponse

    def give_way(connection):
        time.sleep(0.01)  # between noting a request and sending it
        return usual(connection)

    monkeypatch.setattr(HTTPRequestsConnectionClass, "getresponse", give_way)
    numbers = [site.open_issue("Fix") for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert [issue.number for issue in pool.map(api.get_issue, numbers)] == numbers
