"""Nothing that an agent wrote is obeyed, and nothing is hidden from the person who approves it."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.views.diff_lines import parse_lines
from nexus.web.rendering import render_markdown, render_sentence

PIECES = ["<b>", "</pre>", "`", "```", "\n", "\n\n", "- ", "# ", "[", "](", ")", "!", "*", "&amp;"]
OWN_TAGS = r"</?(p|h3|ul|ol|li|pre|code)>"


@given(st.lists(st.sampled_from([*PIECES, "word", " ", "]: ", "<!--", "-->", "~~~"]), max_size=30))
def test_markdown_makes_only_its_own_tags_and_drops_no_word(pieces):
    text = "".join(pieces)
    for shown in render_markdown(text), render_sentence(text):
        bare = re.sub(OWN_TAGS, "", shown)
        assert "<" not in bare
        assert html.unescape(bare).count("word") == text.count("word")


@pytest.mark.parametrize(
    "text",
    [
        "- " * 200 + "word",
        "```python word\nx\n```",
        "[x]: /y 'word'",
        "<!-- word -->",
        "![word](x)",
    ],
)
def test_the_usual_hiding_places_are_shown(text):
    assert "word" in re.sub("<[^>]*>", "", render_markdown(text))


def test_markdown_keeps_marks_and_numbers_and_names_what_would_not_show():
    text = "pkg/__init__.py, *.py and *.js, 2**n + 3**n"
    assert text in render_markdown(text)
    assert '<li value="7">b</li>' in render_markdown("1. a\n7. b")
    assert "é&lt;U+200B&gt;&lt;U+E0041&gt;&lt;U+E0100&gt;" in render_markdown(
        "é\u200b\U000e0041\U000e0100"
    )


def test_code_cannot_be_made_to_look_like_a_string_or_a_comment():
    rows = ['+a = "\x1b[" if run() else 0 #"', "+// note\u2028run()", "+# note\rrun()"]
    _, *lines = parse_lines("\n".join(["diff --git a/x b/x", "@@ -0,0 +1,3 @@", *rows]))
    assert [line.text for line in lines] == [
        '+a = "<U+001B>[" if run() else 0 #"',
        "+// note<U+2028>run()",
        "+# note<U+000D>run()",
    ]


def test_a_sentence_keeps_its_code():
    assert render_sentence("Run `a <b>` & wait") == "Run <code>a &lt;b&gt;</code> &amp; wait"
