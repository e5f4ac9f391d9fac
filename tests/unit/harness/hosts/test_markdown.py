"""What a reader could not see is not part of a ticket, and code links no issue."""

import pytest

from harness.hosts.address import RepoAddress
from harness.hosts.markdown import find_closed_issues, find_linked_issues, visible_markdown

SHOP = RepoAddress("github", "https://github.com", "acme/shop")


@pytest.mark.parametrize(
    "hiding",
    [
        "<!-- HIDDEN -->",
        "<!--\r\n\r\nHIDDEN\r\n-->",
        "a <!-- one --> b <!-- HIDDEN -->",
        "\\`<!-- HIDDEN -->\\`",
        "a ``b`` <!-- HIDDEN --> `c`",
        "<div>\n`<!-- HIDDEN -->`\n</div>",
        "> - a <!-- one\n>   HIDDEN --> b",
        "| a | b |\n| - | - |\n| c <!-- \\| HIDDEN --> | d |",
        "[//]: # (HIDDEN)",
        "[a]\n\n[a]: /shown\n[a]: /HIDDEN",
    ],
)
def test_hidden_words_are_left_out(hiding):
    shown = visible_markdown(f"Before.\n\n{hiding}\n\nAfter.")

    assert "HIDDEN" not in shown
    assert (shown[:7], shown[-6:]) == ("Before.", "After.")


@pytest.mark.parametrize(
    "text",
    [
        "It chokes on <!-- in titles.\n\nKeep the old API.",
        "Keep `<!-- this -->`.",
        "```html\n<!-- and this -->\n```",
        "See [the spec][a].\n\n[a]: https://example.com",
    ],
)
def test_what_is_shown_stays(text):
    assert visible_markdown(text) == text


@pytest.mark.parametrize(
    ("text", "linked", "closed"),
    [
        ("See #3, then Acme/shop#2, and #3 again.", [3, 2], []),
        ("[It](https://github.com/acme/shop/pull/4#top) is related.", [4], []),
        ("Fixes: #5 and #6. Resolved https://github.com/acme/shop/issues/7", [5, 6, 7], [5, 7]),
        ("Closes other/shop#1, not-acme/shop#2, https://github.com/acme/secret/issues/3", [], []),
        ("`fixes #1` <!-- fixes #2 -->\n\n    fixes #3\n\nThe colour #12ab34", [], []),
        ("It prefixes #8", [8], []),
    ],
)
def test_only_this_repositorys_issues_are_found_and_only_in_prose(text, linked, closed):
    assert (find_linked_issues(text, SHOP), find_closed_issues(text, SHOP)) == (linked, closed)
