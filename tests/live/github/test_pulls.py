"""Forks and reviews, where GitHub has rules of its own."""

import pytest

from harness.hosts.api import HostRejectedError, InlineCommentDraft
from tests.hosts import OWNER, STRANGER, notes_of
from tests.live.github.asking import sent


@pytest.mark.parametrize("user", [STRANGER, OWNER])
def test_a_forks_branch_is_told_from_ours_of_the_same_name(site, api, pull, user):
    fork = site.fork(user)
    theirs = api.create_pull(fork, "topic", "trunk", "T" * 300, "")
    assert api.find_pull(fork, "topic") == theirs
    assert api.find_pull(site.name, "topic") == pull
    assert site.hub.bare.git("rev-parse", f"refs/pull/{theirs.number}/head") == theirs.head


def test_a_review_is_one_request_and_never_an_approval(site, api, pull):
    notes = [
        InlineCommentDraft("rates.py", 1, "Here"),
        InlineCommentDraft("rates.py", 0, "All over"),
    ]
    made = api.add_review(pull.number, pull.head, "Good", notes)
    assert (made.state, sent(site, "POST", "/reviews")) == ("commented", [200])
    assert notes_of(api, pull.number, made.id) == notes[:1]
    assert "All over" in made.body


def test_reviews_that_github_refuses_leave_nothing(site, api, pull):
    for commit, body, notes in [
        (pull.head, "Good", [InlineCommentDraft("rates.py", 50, "Off the diff")]),
        (pull.head, "x" * 70_000, []),
        (site.branches()["trunk"], "Good", []),
    ]:
        with pytest.raises(HostRejectedError):
            api.add_review(pull.number, commit, body, notes)
    assert site.reviews(pull.number) == []


def test_drafts_are_left_out_and_outdated_notes_have_no_line(site, api, pull, push):
    site.review(pull.number, "pending", "Unfinished", user=OWNER)
    site.review(pull.number, "approved", notes=[("rates.py", 1, "Here")], user="linter[bot]")
    push("topic", {"rates.py": "VAT = 22\n"})
    [review] = api.list_reviews(pull.number)
    assert review.by_a_bot
    assert notes_of(api, pull.number, review.id) == [InlineCommentDraft("rates.py", 0, "Here")]
