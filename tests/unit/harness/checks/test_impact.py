"""Which tests an edit to a test file can affect. `None` stands for all of them."""

import pytest

from harness.base.settings import Settings
from harness.checks.change_trees import ChangeTrees
from harness.checks.impact import find_affected_tests, select_results
from harness.config.repo_config import RepoConfig
from harness.hosts.local import LocalCodeHost
from harness.tickets.evidence import TestResult
from tests.repository import Repository

PY, JS, GO, RS = "tests/test_a.py", "a.test.js", "a_test.go", "src/lib.rs"
RB, PHP = "test/a_test.rb", "tests/ATest.php"
BASE = {
    PY: (
        "from shop import total\n\nLIMIT = 3\nN0 = 0\n\n\n"
        "def test_old():\n    assert total(LIMIT) == 3\n"
        "\n\nclass TestOld:\n    def test_method(self):\n        assert total(1)\n# end\n"
    ),
    JS: (
        "const { total } = require('./shop');\ndescribe('old', () => {\n"
        "  it('adds', () => { expect(total(1)).toBe(1); });\n  // inside\n});\n// end\n"
    ),
    GO: 'package a\n\nimport "testing"\n\nfunc TestOld(t *testing.T) { check(t, 1) }\n// end\n',
    RS: (
        "/// Adds.\npub fn total() -> i32 { 1 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n"
        "    #[test]\n    fn old() { assert_eq!(total(), 1); }\n    // end\n}\n"
    ),
    RB: ('require "shop"\nclass ATest < T\n  def test_first = assert(f)\n  # inside\nend\n# end\n'),
    PHP: (
        "<?php\nuse Shop\\Cart;\nclass ATest extends T {\n"
        "  function testOld() { self::assertTrue(Cart::total()); }\n  // inside\n}\n"
    ),
    "tests/data.json": "[]",
    "conftest.py": "@fixture\ndef cart(currency): ...\n",
}
NEW_PY = "def test_new():\n    cart = make()\n    cart.items = []\n    assert gross(cart)\n"
NEW_JS = "it('new', () => { const c = {}; c.a = 1; expect(gross(c)).toBe(1); });"
NEW_GO = "func TestNew(t *testing.T) { var c C; c.n = 1; n := 0; n = 2; check(t, n) }\n"
CASES = {
    "a new test": (PY, "# end", NEW_PY, (["test_new"], [])),
    "with its import": (PY, "# end", f"from shop import gross\n{NEW_PY}", (["test_new"], [])),
    "with its helper": (PY, "# end", f"N = 1\ndef make(): ...\n{NEW_PY}", (["test_new"], [])),
    "in its own class": (
        *(PY, "# end"),
        "class TestNew:\n    def setUp(self): self.a = 1\n    def test_new(self): f(self.a)\n",
        (["test_new"], []),
    ),
    "an edited test": (PY, "== 3", "== 4", (["test_old"], ["test_old"])),
    "a new layout": (PY, "total(LIMIT) == 3", "(total( LIMIT )==3)  # so", ([], [])),
    "an edited constant": (PY, "LIMIT = 3", "LIMIT = 4", None),
    "a second constant of its name": (PY, "# end", "LIMIT = 4", None),
    "another module": (PY, "from shop", "from fake", None),
    "an import that hides a name": (PY, "# end", "from fake import total", None),
    "an alias in place of a name": (PY, "import total", "import legacy as total", None),
    "or after it": (PY, "# end", "from shop import legacy as total", None),
    "one more name": (PY, "import total", "import (\n    gross,\n    total,\n)", ([], [])),
    "another order": (PY, "LIMIT = 3\nN0 = 0", "N0 = 0\nLIMIT = 3", None),
    "a fixture that another one uses": (PY, "# end", "@fixture\ndef currency(): ...", None),
    "a fixture under another name": (PY, "# end", "@fixture(name='a')\ndef b(): ...", None),
    "a call that starts as a docstring": (PY, "# end", "''.join(configure())", None),
    "or as an entry point": (PY, "# end", "if __name__ == 'test_a':\n    configure()", None),
    "a private module's attribute": (PY, "# end", "def test_new():\n    _shop.total = len", None),
    "a wildcard": (PY, "# end", "from fake import *", None),
    "a call as it loads": (PY, "# end", "configure()", None),
    "an automatic fixture": (PY, "# end", "@fixture(autouse=True)\ndef fake(): ...", None),
    "a mark on the module": (PY, "# end", "pytestmark = skip", None),
    "a method of an old class": (PY, "# end", "    def run(self): ...", None),
    "a test that patches for good": (PY, "# end", "def test_new():\n    shop.total = len", None),
    "or by setattr": (PY, "# end", "def test_new():\n    setattr(shop, 'total', len)", None),
    "or only for itself": (
        *(PY, "# end"),
        "def test_new(monkeypatch):\n    monkeypatch.setattr(shop, 'total', len)",
        (["test_new"], []),
    ),
    "data": ("tests/data.json", "[]", "[1]", None),
    "js: a new test": (JS, "// inside", NEW_JS, (["new"], [])),
    "js: one more name": (JS, "{ total }", "{ total, gross }", ([], [])),
    "js: a group with hooks": (
        *(JS, "// end"),
        f"describe('b', () => {{ let n; beforeEach(() => {{ n = 1; }}); {NEW_JS} }});",
        (["new"], []),
    ),
    "js: a group before the old one": (
        *(JS, "describe('old'"),
        f"describe('b', () => {{ {NEW_JS} }});\ndescribe('old'",
        (["new"], []),
    ),
    "js: a constant in an old group": (JS, "// inside", f"const N = 1;\n{NEW_JS}", (["new"], [])),
    "js: an alias": (JS, "{ total }", "{ legacy: total }", None),
    "js: a part of the module": (JS, "('./shop')", "('./shop').legacy", None),
    "js: an import for its effect": (JS, "// end", "import './patch';", None),
    "js: a hook in an old group": (JS, "// inside", "beforeEach(() => reset());", None),
    "js: another environment": (JS, "// end", "// @vitest-environment jsdom", None),
    "js: a mock": (JS, "// end", "jest.mock('./shop');", None),
    "js: a global": (JS, "// end", "it('new', () => { globalThis.rate = 2; });", None),
    "go: a new test": (GO, "// end", f"var cases = []int{{1}}\n{NEW_GO}", (["TestNew"], [])),
    "go: one more import": (GO, '"testing"', '(\n"os"\n"testing"\n)', ([], [])),
    "go: an import for its effect": (GO, '"testing"', '(\n_ "a/patch"\n"testing"\n)', None),
    "go: a built-in": (GO, "// end", "func max(a, b int) int { return a }", None),
    "go: a parameter": (
        *(GO, "// end"),
        "func TestNew(t *testing.T) { fill(func(v []int) { v[0] = 1 }) }",
        (["TestNew"], []),
    ),
    "ruby: a new test": (RB, "# inside", "def test_new; a = f; assert a; end", (["test_new"], [])),
    "ruby: a new group": (RB, "# end", "describe('b') { it('new') { f } }", (["new"], [])),
    "ruby: a hook": (RB, "# inside", "def setup = reset", None),
    "ruby: another file's class": (RB, "# end", "class BTest; def test_new = f; end", None),
    "ruby: one more library": (RB, "# end", 'require "patch"', None),
    "ruby: a global": (RB, "# inside", "def test_new; $rate = 2; end", None),
    "php: a new test": (PHP, "// inside", "function testNew() { $a = f(); }", (["testNew"], [])),
    "php: one more class": (PHP, "Cart;", "Cart;\nuse Shop\\Tax;", ([], [])),
    "php: a namesake of a class": (PHP, "Shop", "Fake", None),
    "php: a hook": (PHP, "// inside", "function setUp(): void {}", None),
    "php: a trait": (PHP, "// inside", "use Patches;", None),
    "php: a static property": (PHP, "// inside", "function testNew() { Cart::$rate = 2; }", None),
    "go: init": (GO, "// end", "func init() { reset() }", None),
    "go: a package's variable": (GO, "// end", "func TestNew(t *testing.T) { rate = 2 }", None),
    "rust: a new test": (RS, "// end", "#[test]\nfn new() { assert!(f()); }", (["new"], [])),
    "rust: a helper": (RS, "// end", "use std::{fmt, io};\nfn make() {}", ([], [])),
    "rust: another module": (RS, "super::*", "super::legacy::*", None),
    "rust: a namesake of the code": (RS, "// end", "fn total() -> i32 { 1 }", None),
    "rust: a doctest": (RS, "/// Adds.", "/// ```\n/// f();\n/// ```", None),
}


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impact")
    repository = Repository(folder / "repo", BASE)
    host = LocalCodeHost(Settings({"OPENFLOWS_HOME": str(folder)}), str(repository.path))
    base = host.fetch("trunk")

    def with_files(files):
        tree = host.mirror.with_files(base, {path: text.encode() for path, text in files.items()})
        return ChangeTrees(host.mirror, RepoConfig(), base, tree)

    return with_files


def names(affected):
    return affected and tuple([test.name for test in side] for side in affected)


@pytest.mark.parametrize("case", CASES)
def test_an_edit_affects_only_its_own_tests_unless_it_can_reach_others(compare, case):
    path, old, new, expected = CASES[case]
    assert old in BASE[path]

    assert names(find_affected_tests(compare({path: BASE[path].replace(old, new)}))) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("tests/test_b.py", f'"""B."""\nimport os\n{NEW_PY}', (["test_new"], [])),
        (
            "tests/test_b.py",
            f"{NEW_PY}if __name__ == '__main__':\n    main()\n",
            (["test_new"], []),
        ),
        ("tests/test_b.py", f"import shop\nshop.total = len\n{NEW_PY}", None),
        ("b.test.js", f"'use strict';\nconst fs = require('fs');\n{NEW_JS}", (["new"], [])),
        ("b_test.go", f'package a\nimport (\n"os"\n)\n{NEW_GO}', (["TestNew"], [])),
        ("tests/b.rs", "use a::*;\n#[test]\nfn new() { f(); }", (["new"], [])),
        ("tests/helper.py", "def make(): ...", None),
        ("tests/conftest.py", NEW_PY, None),
    ],
)
def test_so_does_a_new_file(compare, path, text, expected):
    assert names(find_affected_tests(compare({path: text}))) == expected


def test_results_are_selected_by_file_only_if_each_is_found_in_a_source(compare):
    def files(*titles):
        tests = [TestResult(suite="", name=title, outcome="failed") for title in titles]
        return select_results(compare({}), tests).files

    assert files("test_old[1]", "old > adds") == {PY, JS}
    assert files("test_old", "made by a plugin") == set()
