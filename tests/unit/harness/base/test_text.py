import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base.text import (
    both_ends,
    clip,
    code_fence,
    format_list,
    one_line,
    pluralise,
    printable,
    slugify,
    tail,
)


def test_nothing_that_a_terminal_would_obey_is_left():
    assert printable("\x1b[31mred\x1b[0m\r\n\tcafé") == "red\n\tcafé"
    assert printable("a\x1b]0;b\x07\r\u202e\u2066\udc80") == "a\ufffd]0;b" + "\ufffd" * 5


@pytest.mark.parametrize(
    ("shorten", "text", "limit", "short"),
    [
        (clip, "abcd", 4, "abcd"),
        (clip, "abcde", 4, "abc…"),
        (one_line, " a\n\tb\rc ", 9, "a b c"),
        (one_line, "a" + " " * 99 + "bcde", 4, "a b…"),
        (tail, "abcde", 4, "…cde"),
        (tail, "abcde", 1, "…"),
        (both_ends, "abcdefghi", 8, "ab…efghi"),
        (both_ends, "abcdefgh\n", 8, "abcdefgh"),
        (tail, "why" + "\n" * 99, 4, "why"),
        (tail, "\x1b[31mab\x1b[0m\x1b[0m", 4, "ab"),
        (slugify, "[Café] Straße—weeks!", 40, "cafe-strasse-weeks"),
        (slugify, "ab cd", 3, "ab"),
        (slugify, "日本語", 9, ""),
    ],
)
def test_shortening_keeps_what_matters(shorten, text, limit, short):
    assert shorten(text, limit) == short


@given(st.text("a \n\r\x1b[mß\u2028\udc80"), st.integers(1, 20))
def test_a_limit_is_never_passed(text, limit):
    shorteners = (clip, one_line, tail, both_ends, slugify)
    assert all(len(shorten(text, limit)) <= limit for shorten in shorteners)
    assert len(one_line(text, limit).splitlines()) <= 1


def test_lists_and_counts_read_as_english():
    assert [format_list(["a", "b\nc", "d"], most) for most in (2, 3)] == [
        "a, b c and 1 more",
        "a, b c, d",
    ]
    assert [pluralise(number, "test") for number in (0, 1, 2)] == ["0 tests", "1 test", "2 tests"]


def test_text_cannot_close_its_own_fence():
    assert code_fence("a\n") == "```text\na\n```"
    assert code_fence("````\nb", "md") == "`````md\n````\nb\n`````"
