"""Nothing that an agent wrote is obeyed, and nothing is hidden from the person who approves it."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.web.diffs import Line, files_of
from nexus.web.rendering import markdown, sentence
from tests.repository import Repository

PIECES = ["<b>", "</pre>", "`", "```", "\n", "\n\n", "- ", "# ", "[", "](", ")", "!", "*", "&amp;"]
OWN_TAGS = r"</?(p|h3|ul|ol|li|pre|code|em|strong)>"


@given(st.lists(st.sampled_from([*PIECES, "word", " ", "]: ", "<!--", "-->", "~~~"]), max_size=30))
def test_markdown_makes_only_its_own_tags_and_drops_no_word(pieces):
    text = "".join(pieces)
    for drawn in markdown(text), sentence(text):
        bare = re.sub(OWN_TAGS, "", drawn)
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
    assert "word" in re.sub("<[^>]*>", "", markdown(text))


def test_a_sentence_keeps_its_code():
    assert sentence("Run `a <b>` & wait") == "Run <code>a &lt;b&gt;</code> &amp; wait"


def test_a_diffs_lines_are_numbered_and_its_content_cannot_pass_for_a_header(tmp_path):
    repository = Repository(tmp_path / "repo", {"a b.txt": "one\n-- two\nthree\n", "run": ""})
    (repository.path / "run").chmod(0o755)
    repository.commit({"a b.txt": "one\n++ b/x\ndiff --git a/y b/y\r\nthree\n", "logo": b"\0"})
    patch = repository.git("diff", "HEAD~")

    text, logo, run = files_of(patch)

    assert text.name == "a b.txt"
    assert text.lines[1:] == [
        Line("same", " one", 1, 1),
        Line("removed", "--- two", 2, None),
        Line("added", "+++ b/x", None, 2),
        Line("added", "+diff --git a/y b/y", None, 3),
        Line("same", " three", 3, 4),
    ]
    assert "Binary files" in logo.lines[0].text
    assert run.lines[-1].text == "new mode 100755"
    for cut in range(len(patch)):
        assert len(list(files_of(patch[:cut]))) <= 3
