"""What `stats` takes to have become of a ticket."""

import pytest

from harness.hosts.local import LocalCodeHost
from harness.tickets.change import ChangeState, PullRequest
from nexus.features.goals.state import DELIVERY_PURPOSE
from nexus.features.learning.stats import RevertedCommitIndex, group_outcomes, load_outcomes
from tests.learning.cast import stored
from tests.repository import Repository


def test_what_happens_to_a_goals_pr_happens_to_its_tickets(engine):
    approved = ChangeState(was_approved=True)
    for goal, state, commit in ("T-90", "merged", "a" * 40), ("T-91", "cancelled", ""):
        for _ in range(2):
            stored(engine, "merged", approved, lineage=(goal,))
        stored(
            engine, state, ChangeState(landing=commit), lineage=(goal,), purpose=DELIVERY_PURPOSE
        )
    [row] = group_outcomes(
        load_outcomes(engine, "acme", 0, RevertedCommitIndex({"a" * 7: {"a" * 40}}, set())), []
    )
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
def test_a_revert_is_known_by_what_git_or_a_code_host_wrote(tmp_path, engine, message, is_reverted):
    repo = Repository(tmp_path / "repo")
    commit = repo.commit({"a": "a"})
    repo.commit({"a": None}, message.replace("COMMIT", commit).replace("SHORT", commit[:8]))
    host = LocalCodeHost(engine.settings, str(repo.path))
    host.api = "a server's, where pull requests have numbers"
    change = ChangeState(landing=commit, pr=PullRequest(number=12, head=""))
    assert (
        RevertedCommitIndex.from_branch(host, "trunk").has_reverted(
            stored(engine, "merged"), change
        )
        == is_reverted
    )
