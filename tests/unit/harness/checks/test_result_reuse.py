"""Whether a command that was chosen for one tree still serves for the next."""

import pytest

from harness.checks.change_trees import can_reuse_result
from harness.hosts.local import LocalCodeHost
from tests.repository import Repository

OTHERS = [f"other/{number}" for number in range(5)]


@pytest.mark.parametrize(
    ("change", "stands"),
    [
        ({"web/code": "new"}, True),
        ({"api/code": "new"}, False),
        ({"web/uv.lock": ""}, False),
        ({"Makefile": ""}, False),
        (dict.fromkeys(OTHERS, "new"), False),
    ],
    ids=["another file", "its own file", "a lock file", "common configuration", "many files"],
)
def test_nothing_carries_over_a_change_to_its_files_or_a_wide_one(tmp_path, home, change, stands):
    repository = Repository(tmp_path / "repo", dict.fromkeys(["api/code", "web/code", *OTHERS], ""))
    repository.commit(change)
    host = LocalCodeHost(home, str(repository.path))
    before, after = host.fetch_revisions("HEAD~", "HEAD")

    assert can_reuse_result(host.mirror, before, after, ["api/**"]) is stands
