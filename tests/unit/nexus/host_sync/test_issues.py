"""What the labeller of an issue could not see is not part of its ticket."""

import pytest

from harness.hosts.markdown import visible_markdown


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
