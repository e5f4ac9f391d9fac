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


SUPPORTED = {
    "a_spec.rb": "require 'shop'\ndescribe Cart do\n  let(:size) { 1 }\n"
    "  it('old') { check size }\n  def check(n) = assert(n)\n  # end\nend\n",
    "tests/ATest.php": "<?php\nuse Shop\\Cart;\nclass ATest extends T {\n"
    "  public function testOld($n) { self::check(Cart::size()); }\n"
    "  public static function rows() { return [[1]]; }\n  # end\n}\n",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a_spec.rb", "# end", "let(:other) { 2 }\ndef build; end\nLIMIT = 3", True),
        ("a_spec.rb", "# end", "context('b') { before { reset }; it('new') { f } }", True),
        ("a_spec.rb", "'shop'", "'shop'\nrequire 'json'", True),
        ("a_spec.rb", "{ 1 }", "{ 2 }", False),
        ("a_spec.rb", "assert(n)", "n", False),
        ("a_spec.rb", "# end", "before { allow(Cart).to receive(:size) }", False),
        ("a_spec.rb", "# end", "def setup; end", False),
        ("tests/ATest.php", "# end", "const LIMIT = 3; private function build() {}", True),
        ("tests/ATest.php", "[[1]]", "[[1], [2]]", True),
        ("tests/ATest.php", "Cart;", "Cart;\nuse Shop\\Tax;", True),
        ("tests/ATest.php", "[[1]]", "[[2]]", False),
        ("tests/ATest.php", "Shop", "Fake", False),
        ("tests/ATest.php", "extends T", "extends Lenient", False),
        ("tests/ATest.php", "# end", "use Patches;", False),
        ("tests/ATest.php", "# end", "protected function setUp(): void {}", False),
        ("tests/ATest.php", "# end", "public static function check($n) {}", False),
    ],
)
def test_in_ruby_and_php_only_what_old_tests_cannot_meet_may_change(path, old, new, expected):
    assert is_safe((path, SUPPORTED[path], SUPPORTED[path].replace(old, new))) == expected
