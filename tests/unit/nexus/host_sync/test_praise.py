"""A review that only comments is a request, unless all of it is thanks or assent."""

import pytest

from harness.hosts.api import PullRequestReview
from nexus.host_sync.comments import HumanComment


def commenting_review(text: str) -> HumanComment:
    review = PullRequestReview(1, "ada", "commented", text, "c0ffee", 1.0)
    return HumanComment("review:1", "ada", 1.0, text, review=review)


@pytest.mark.parametrize(
    "text",
    [
        "LGTM",
        "**lgtm** \U0001f44d\U0001f3fd",
        ":+1:",
        ":white_check_mark:",
        "Looks good to me, thanks!",
        "This looks great. Nice work on the edge cases.",
        "Thanks for the quick fix - ship it",
    ],
)
def test_praise_neither_objects_nor_approves(text: str) -> None:
    comment = commenting_review(text)
    assert (comment.is_praise, comment.is_objection, comment.is_approval) == (True, False, False)


@pytest.mark.parametrize(
    "text",
    [
        "Rename it to `days`.",
        "LGTM, but add a test",
        "LGTM. Drop the print.",
        "LGTM once the typo is fixed",
        "Thanks for this but it leaks",
        "Nice to have: a docstring",
        "Looks good?",
        "Not good",
        "\U0001f44e",
        "Bitte umbenennen",
    ],
)
def test_anything_else_is_a_request(text: str) -> None:
    assert commenting_review(text).is_objection
