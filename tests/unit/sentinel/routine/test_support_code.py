"""What may be added around old tests."""

import pytest

from sentinel.routine.outcomes import FileChange
from sentinel.routine.suite import check_support_code

RUST = "#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n"
GO = "package a\ntype old struct{}\nfunc TestOld(t *testing.T) { old{}.Read(); r.Close() }\n"


def is_safe(*changes):
    files = [FileChange(path, old.encode(), new.encode()) for path, old, new in changes]
    return not list(check_support_code(files, {"sizes"}))


@pytest.mark.parametrize(
    ("used", "expected"),
    [("sizes::add", True), ("fakes::add", False), ("sizes::sub as add", False)],
)
def test_a_moved_rust_test_may_import_only_the_crate_that_it_tested(used, expected):
    moved = ("src/lib.rs", RUST, ""), ("tests/api.rs", "", f"use {used};\n{RUST}")
    assert is_safe(*moved) == expected


@pytest.mark.parametrize(("receiver", "expected"), [("f *fake", True), ("old", False)])
def test_a_new_go_type_may_have_any_method(receiver, expected):
    added = f"type fake struct{{}}\nfunc ({receiver}) Close() {{}}\n"
    assert is_safe(("a_test.go", GO, GO + added)) == expected
