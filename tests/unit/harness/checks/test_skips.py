"""A test is skipped in its source."""

import pytest

from harness.checks.skips import insert_skips
from harness.languages.catalog import find_tests

SKIP = '@__import__("unittest").skip("excused")'


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("test_a.py", f"<{SKIP}\n>def test_a():\n    f()\n<{SKIP}\n>def test_b():\n    f()\n"),
        ("test_a.py", f"class T:\n    <{SKIP}\n    >@slow\n    def test_a(self):\n        f()\n"),
        ("a.test.js", "describe('a', function () { it<.skip>('b', function () {}) })"),
        ("a.test.ts", "test<.skip>.each([1])('b', function () {})"),
        ("a_test.go", "package a\nfunc TestA(x *testing.T) {<\n\tx.Skip()>\n\tf()\n}\n"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {<\n\tt.Skip()\n> f() }\n"),
        ("a_test.go", "package a\nfunc ExampleA() { f() }\n"),
        ("tests/a.rs", "mod m {\n    <#[ignore]\n    >#[test]\n    fn a() {}\n}\n"),
    ],
)
def test_each_language_has_its_way_to_skip(path, marked):
    """What is to be inserted stands in angle brackets."""
    parts = marked.replace(">", "<").split("<")
    source = "".join(parts[::2]).encode()

    assert insert_skips(source, find_tests(path, source)).decode() == "".join(parts)
