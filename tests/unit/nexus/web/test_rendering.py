"""Nothing that an agent wrote is obeyed, and nothing is hidden from the person who approves it."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.web.diffs import MAX_LINES, DiffLine, parse_patch, render_diff
from nexus.web.rendering import render_markdown, render_sentence
from tests.repository import Repository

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
    [file] = parse_patch("\n".join(["diff --git a/x b/x", "@@ -0,0 +1,3 @@", *rows]))
    assert [line.text for line in file.lines[1:]] == [
        '+a = "<U+001B>[" if run() else 0 #"',
        "+// note<U+2028>run()",
        "+# note<U+000D>run()",
    ]


def test_a_diff_of_very_many_lines_is_cut_and_says_so():
    start = "diff --git a/x b/x\n@@ -0,0 +1 @@\n"
    assert "too long" not in render_diff(start + "+\n" * 100, "git diff")
    long = render_diff(start + "+\n" * 200_000, "git diff")
    assert ("too long" in long, long.count('class="added"')) == (True, MAX_LINES - 2)


def test_a_sentence_keeps_its_code():
    assert render_sentence("Run `a <b>` & wait") == "Run <code>a &lt;b&gt;</code> &amp; wait"


def test_a_diffs_lines_are_numbered_and_its_content_cannot_pass_for_a_header(tmp_path):
    repository = Repository(tmp_path / "repo", {"a b.txt": "one\n-- two\nthree\n", "run": ""})
    (repository.path / "run").chmod(0o755)
    repository.commit({"a b.txt": "one\n++ b/x\ndiff --git a/y b/y\r\nthree\n", "logo": b"\0"})
    patch = repository.git("diff", "HEAD~")

    text, logo, run = parse_patch(patch)

    assert text.name == "a b.txt"
    assert text.lines[1:] == [
        DiffLine("same", " one", 1, 1),
        DiffLine("removed", "--- two", 2, None),
        DiffLine("added", "+++ b/x", None, 2),
        DiffLine("added", "+diff --git a/y b/y", None, 3),
        DiffLine("same", " three", 3, 4),
    ]
    assert "Binary files" in logo.lines[0].text
    assert run.lines[-1].text == "new mode 100755"
    for cut in range(len(patch)):
        assert len(list(parse_patch(patch[:cut]))) <= 3
