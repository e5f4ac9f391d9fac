"""What `stats` takes to have become of a ticket."""

import pytest

from harness.hosts.local import LocalHost
from harness.records.change import Change, PullRequest
from nexus.flows.goal.facts import THE_DELIVERY
from nexus.views.reverts import Reverts
from nexus.views.stats import fates, rows
from tests.learning.cast import stored
from tests.repository import Repository


def test_what_happens_to_a_goals_pr_happens_to_its_tickets(platform):
    approved = Change(was_approved=True)
    for goal, state, commit in ("T-90", "merged", "a" * 40), ("T-91", "cancelled", ""):
        for _ in range(2):
            stored(platform, "merged", approved, lineage=(goal,))
        stored(platform, state, Change(landing=commit), lineage=(goal,), purpose=THE_DELIVERY)
    [row] = rows(fates(platform, "acme", 0, Reverts({"a" * 7: {"a" * 40}}, set())), [])
    assert (row.tickets, row.merged, row.reverted, row.refused) == (4, 2, 2, 2)


@pytest.mark.parametrize(
    ("message", "is_reverted"),
    [
        ("Undo it\n\nThis reverts commit COMMIT.", True),
        ("Revert SHORT", True),
        ('Revert "Add weeks" (#13)\n\nReverts acme/shop#12', True),
        ('Revert "Add weeks (#12)" (#13)', True),
        ("Reverts acme/shop#120", False),
        ("Do not revert SHORT", False),
    ],
)
def test_a_revert_is_known_by_what_git_or_a_code_host_wrote(
    tmp_path, platform, message, is_reverted
):
    repo = Repository(tmp_path / "repo")
    commit = repo.commit({"a": "a"})
    repo.commit({"a": None}, message.replace("COMMIT", commit).replace("SHORT", commit[:8]))
    host = LocalHost(platform.settings, str(repo.path))
    host.api = "a server's, where pull requests have numbers"
    change = Change(landing=commit, pr=PullRequest(number=12, head=""))
    assert Reverts.on(host, "trunk").undo(stored(platform, "merged"), change) == is_reverted
