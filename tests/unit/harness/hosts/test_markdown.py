"""What a reader could not see is not part of a ticket, and code links no issue."""

import pytest

from harness.base.errors import InputError
from harness.hosts.address import RepoAddress
from harness.hosts.markdown import (
    MAX_MARKDOWN_CHARACTERS,
    find_closed_issues,
    find_linked_issues,
    visible_markdown,
)
from nexus.intake.issues import parse_issue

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
        "<!--\n" + ">\n" * 60 + "HIDDEN -->",
        "> <!--\n> > > HIDDEN\n> >\n> -->",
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


@pytest.mark.parametrize(
    "hiding", ["a <!-- HIDDEN {} -->", "<!--\n\nHIDDEN {} -->", '[a]: b "HIDDEN {}"']
)
def test_a_text_past_the_limit_is_cut_where_nothing_hidden_comes_to_light(hiding):
    text = "Before.\n\n" + hiding.format("x" * MAX_MARKDOWN_CHARACTERS) + "\n\nAfter #1."

    assert visible_markdown(text).rstrip("\n a…") == "Before."
    assert find_linked_issues(text, SHOP) == []


def test_an_issue_past_the_limit_is_refused_rather_than_built_in_part():
    body = "<!--" + "x" * (MAX_MARKDOWN_CHARACTERS - 13) + "-->\n\nEnd."

    assert parse_issue("Title", body) == parse_issue("Title", "End.")
    with pytest.raises(InputError, match="limit of 131,072 characters"):
        parse_issue("Title", body + ".")


@pytest.mark.parametrize(
    "opening",
    ["<div>\n<!--\n", "<!--\n" + ">\n" * 60 + "--><!--\n" + ">\n" * 60],
    ids=["in a tag", "after many quote marks"],
)
def test_a_comment_that_a_block_of_html_leaves_open_hides_all_that_follows(opening):
    shown = visible_markdown(f"Before.\n\n{opening}\nHIDDEN")

    assert shown.removesuffix("<div>").strip() == "Before."
