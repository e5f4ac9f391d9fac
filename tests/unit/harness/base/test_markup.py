"""Other people's words stay words."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.base.markup import md_block, md_cell, md_inline, neutralise_keywords
from tests.github_double.prose import closed_by, mentioned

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
    ("text", "safe"),
    [
        ("Fixes #1", "Fixes the issue #1"),
        ("closed: #1", "closed: the issue #1"),
        ("fix#1", "fix the issue #1"),
        ("RESOLVES owner/repo#1", "RESOLVES the issue owner/repo#1"),
        ("fix https://github.com/o/r/issues/1", "fix the issue https://github.com/o/r/issues/1"),
        ("Close GH-1", "Close the issue GH-1"),
        ("reopens !1", "reopens the issue !1"),
        ("Fi\u200bxes #1", "Fixes the issue #1"),
        ("Acked-\u200b\u200d\u200bby\u200d\u200d\u200d: A", "Acked-by: A"),
        ("Thanks, @someone.", "Thanks, `@someone`."),
        ("A newer @types/node", "A newer `@types/node`"),
        ("[skip ci]", "(skip ci)"),
        ("[CI SKIP]", "(CI SKIP)"),
        ("[no ci]", "(no ci)"),
        ("Title\n\n\nskip-checks: true", "Title\n\n\nskip checks: true"),
    ],
)
def test_a_commit_message_gives_a_code_host_no_orders_and_hides_nothing(text, safe):
    assert neutralise_keywords(text) == safe
    assert neutralise_keywords(safe) == safe


WORDS = [*" \n:`@#!/_.-[]1a\u2060é", "fix", "closes", "GH-", "skip ci", "o/r"]


@given(st.lists(st.sampled_from(WORDS), max_size=10).map("".join))
def test_no_commit_message_pings_or_closes(text):
    safe = neutralise_keywords(text)

    assert mentioned(safe) | closed_by(safe, "o/r") == set()
    assert "\u2060" not in safe
    assert "[skip ci]" not in safe


def test_in_a_folder_nobody_can_be_pinged():
    assert neutralise_keywords("A newer @types/node", is_hosted=False) == "A newer @types/node"


@pytest.mark.parametrize(
    "text",
    [
        "Fix the parser, see #1",
        "a@example.com",
        "<josé@example.com>",
        "prefixes #1",
        "[ci]",
        "fix(#1): 👩\u200d💻",
    ],
)
def test_an_ordinary_message_is_left_alone(text):
    assert neutralise_keywords(text) == text
