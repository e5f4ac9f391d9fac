"""Words of the code hosts' that no test can make them say."""

import pytest

from harness.hosts.git_transport import is_refusal
from harness.hosts.gitea.parsers import parse_ci_run
from harness.hosts.github.parsers import parse_blocker


@pytest.mark.parametrize(
    ("said", "is_refused"),
    [
        ("! [remote rejected] a -> a (protected branch hook declined)", True),
        ("fatal: repository 'https://host.test/a/b/' not found", True),
        ("remote: fatal error in commit_refs ! [remote rejected] a -> a (failure)", False),
        ("unable to access 'https://host.test/acme/certificates/': Connection reset", False),
    ],
)
def test_an_outage_is_not_taken_for_a_refusal(said, is_refused):
    assert is_refusal(said) == is_refused


@pytest.mark.parametrize("said", ["Has been cancelled", "Cancelled after 3s", "Canceling"])
def test_a_job_that_gitea_cancelled_has_not_failed(said):
    row = {
        "id": 1,
        "context": "ci",
        "status": "failure",
        "target_url": "/a/b/actions/runs/1/jobs/0",
    }
    run = parse_ci_run(row | {"description": said}, "c", "http://host.test")
    assert run.outcome == "cancelled"


def test_a_stacked_pull_request_is_held_with_its_cause():
    assert "stack" in parse_blocker({"state": "open", "stack": {"size": 2}}).why
