"""Other people's words stay words."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.base.markup import md_block, md_cell, md_inline, neutralise_keywords

PIECES = [*"`*_[]()<>#@!|\\-+=.~& \n1a", "``", "```", "www.", "http://", "GH-", "<!--", "fixes "]
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
parse = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse


@given(hostile)
def test_inline_text_makes_no_markup_no_mention_and_no_reference(text):
    tokens = parse(md_inline(text))

    assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} <= {"text", "code_inline"}
    prose = "\n".join(child.content for child in children if child.type == "text")
    assert not re.search(r"[@#!]\w|://|www\.\w|GH-\d", prose)


@given(hostile)
def test_a_cell_stays_one_cell(text):
    tokens = parse(f"| a | b |\n| - | - |\n| {md_cell(text)} | end |")

    assert [token.content for token in tokens if token.type == "inline"][3:] == ["end"]


@given(hostile)
def test_a_block_cannot_be_left(text):
    tokens = parse(f"{md_block(text, 100)}\n\nafter")

    assert [token.type for token in tokens[:2]] == ["fence", "paragraph_open"]


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #1",
        "closed: #1",
        "RESOLVES owner/repo#1",
        "fix https://github.com/owner/repo/issues/1",
        "Close GH-1",
        "reopens !1",
        "Thanks, @someone",
        "[skip ci]",
        "[CI SKIP]",
        "[no ci]",
        "Title\n\n\nskip-checks: true",
    ],
)
def test_a_commit_message_gives_a_code_host_no_orders(text):
    assert neutralise_keywords(text) != text
    assert neutralise_keywords(text).replace("\u2060", "") == text
    assert neutralise_keywords(neutralise_keywords(text)) == neutralise_keywords(text)


@pytest.mark.parametrize("text", ["Fix the parser, see #1", "a@example.com", "prefixes #1", "[ci]"])
def test_an_ordinary_message_is_left_alone(text):
    assert neutralise_keywords(text) == text
