"""The double is only worth having if it refuses what GitHub does."""

import httpx
import pytest

from harness.hosts.api import ItemRef
from tests.github_double import github_site
from tests.github_double.logins import TOKEN


def ask(site, method, path, **body):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    url = f"{site.server}/api{path}" if path == "/graphql" else None
    url = url or f"{site.server}/api/v3/repos/{site.name}{path}"
    return httpx.request(method, url, json=body or None, headers=headers, trust_env=False)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/pulls/1/reviews", {"event": "APPROVED"}),
        ("POST", "/issues/1/comments", {"body": "Hello", "text": "Hello"}),
        ("GET", "/issues?sort=newest", {}),
        ("GET", "/nothing", {}),
        ("POST", "/graphql", {"query": "{ viewer { nothing } }"}),
    ],
)
def test_the_double_fails_a_test_that_strays_from_the_specification(tmp_path, method, path, body):
    with pytest.raises(AssertionError, match=method), github_site(tmp_path) as site:
        ask(site, method, path, **body)


def test_the_double_refuses_and_allows_what_github_does(site, pull):
    assert ask(site, "POST", "/pulls/1/reviews", event="APPROVE").status_code == 422
    assert ask(site, "POST", "/check-runs", name="x", head_sha=pull.head).status_code == 403
    site.protect(approvals=1, rulesets=True)
    assert ask(site, "PUT", "/pulls/1/merge", sha=pull.head).status_code == 405
    site.protect(approvals=1, readable=False)
    assert ask(site, "GET", "/branches/trunk/protection").status_code == 403
    site.protect(approvals=1)
    assert ask(site, "GET", "/branches/trunk/protection").status_code == 200
    assert ask(site, "PUT", "/pulls/1/merge", sha=pull.head).status_code == 200


def test_the_double_acts_on_pushes(site, push):
    number = site.open_issue("Fix")
    push("topic", {}, f"Fixes #{number}")
    assert site.is_open(number)
    push("trunk", {}, f"Fixes #{number}")
    assert not site.is_open(number)
    site.protect(approvals=1)
    with pytest.raises(AssertionError, match="Protected branch"):
        push("trunk", {})


def test_the_double_knows_who_would_be_pinged(site, api):
    number = site.open_issue("Fix", "@theirs")
    api.add_comment(
        ItemRef.issue(number),
        "@one `@span` a@example.com\n```\n@block\n```\n| a |b|\n|-|-|\n|`x|@two`|",
    )
    assert site.mentions() == ["one", "two"]


def test_the_double_says_what_a_body_would_do(site):
    body = f"Fixes #1, resolves: {site.url}/issues/2, `closes #3`, see #4. @one <!-- @two -->"
    assert (site.would_close(body), site.would_mention(body)) == ([1, 2], ["one"])
    assert site.mentions() == []
