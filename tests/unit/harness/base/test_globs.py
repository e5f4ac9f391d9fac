import time
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base import globs
from harness.base.globs import GlobSet, may_overlap, validate_glob


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("a.py", "a.py", "src/a.py"),
        ("./src//a.py", "src/a.py", "src/a.pyc"),
        ("/src", "src/deep/a.py", "src2/a.py"),
        ("src/", "src/a.py", "src"),
        ("src/**", "src/deep/a.py", "src"),
        (".github/*", ".github/workflows/ci.yml", "github/a"),
        ("*.md", "docs/a.md", "a.mdx"),
        ("/*.md", "a.md", "docs/a.md"),
        ("src/*.py", "src/a.py", "src/deep/a.py"),
        ("src/**/test_?.py", "src/test_a.py", "test_a.py"),
        ("**/fixtures/**", "a/b/fixtures/c", "a/fixtures.py"),
        ("v[12].txt", "v1.txt", "V1.txt"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("app/[[...slug]]/*.tsx", "app/[[...slug]]/page.tsx", "app/page.tsx"),
        ("#a b.md", "#a b.md", "a b.md"),
        ("cafe\u0301.md", "caf\u00e9.md", "cafe.md"),
    ],
)
def test_a_pattern_covers_what_its_writer_meant(pattern, inside, outside):
    globs = GlobSet([validate_glob(pattern)])
    assert (inside in globs, outside in globs) == (True, False)


@pytest.mark.parametrize("pattern", [".", "./", "/", "*", "**", "**/*"])
def test_the_whole_tree_has_several_names(pattern):
    assert all(path in GlobSet([pattern]) for path in ("a", "a/b/.c"))
    assert "a" not in GlobSet([])


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        (" ", "not a path inside"),
        ("a/../../b", "not a path inside"),
        ("!src/a.py", "is an exception"),
        ("src/*.{js,ts}", "list each one"),
        (".github\\**", "write `/`"),
        ("*a" * 7, "more than 6 wildcards"),
        ("a" * 2000, "longer than 1024"),
    ],
)
def test_a_pattern_that_would_mislead_is_refused(pattern, said):
    with pytest.raises(ValueError, match=said):
        validate_glob(pattern)


def test_matching_does_not_backtrack():
    globs = GlobSet(["*a" * 6 + "b", "**/a/" * 6 + "b"])
    started = time.process_time()
    assert "a" * 255 not in globs
    assert "a/" * 2000 + "c" not in globs
    assert time.process_time() - started < 0.5


@given(st.text("az[]!^-&~|*?\\", min_size=1, max_size=12))
def test_any_name_matches_itself_and_upsets_nothing(name):
    assert f"a/{name}/b" in GlobSet([f"a/{name}"])
    assert "b/z" not in GlobSet([f"*/{name}/c"])


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("a.py", "a.py", True),
        ("a.py", "b.py", False),
        ("src", "src/a.py", True),
        ("src/", "src/a/b.py", True),
        ("src/**", "tests/**", False),
        ("src/*.py", "src/a.py", True),
        ("src/*.py", "src/a.rs", False),
        ("src/a*", "src/*b", True),
        ("*.md", "docs/a.md", True),
        ("*.md", "src/a.py", False),
        ("*.md", "docs", True),
        ("**", "a.py", True),
    ],
)
def test_whether_two_claims_may_name_one_file(one, other, overlap):
    assert may_overlap((one,), (other,)) == may_overlap((other,), (one,)) == overlap


def test_long_lists_are_not_compared_pair_by_pair(monkeypatch):
    these, those = (tuple(f"src/{side}{n}/*.py" for n in range(200)) for side in "ab")
    fits = Mock(wraps=globs._matches)
    monkeypatch.setattr(globs, "_matches", fits)

    assert not may_overlap(these, those)
    assert may_overlap(these, (*those, "src/a7/x.py"))
    assert "src/a7/x.py" in GlobSet(these)
    assert fits.call_count < 20
