"""Mutants with each real runner: a real test kills one at once, and a hollow test kills none."""

import pytest

from tests.bench import outcome
from tests.live.sizes import GO, GO_ADD, JS, JS_ADD, PROJECTS, RS
from tests.live.test_review_runners import Bench

_TYPESCRIPT = "export function split(n: number): number[] { return n < 0 ? [] : [n, n + 1]; }\n"
_IMPORT = "import { split } from '../split';\nimport * as"


def _javascript(real, hollow):
    code = [(JS, "module.exports.split = (n) => (n < 0 ? [] : [n, n + 1]);\n")]
    return (
        code,
        (JS_ADD, "it('splits', () => { const parts = sizes.split(2);\n%s; });"),
        real,
        hollow,
    )


_NODE = _javascript("assert.deepEqual(parts, [2, 3])", "assert.ok(parts.length > 0)")
# The new code, the place and the frame of its test, and a real and a hollow assertion.
NEW_FUNCTIONS = {
    "unittest": (
        [("sizes.py", "def split(n):\n    return [] if n < 0 else [n, n + 1]\n")],
        ("tests/test_add.py", "    def test_splits(self):\n        self.%s\n"),
        "assertEqual(sizes.split(2), [2, 3])",
        "assertIsInstance(sizes.split(2), list)",
    ),
    "node-tap": _NODE,
    "mocha": _NODE,
    "jest": _javascript("expect(parts).toEqual([2, 3])", "expect(parts).toBeDefined()"),
    "vitest": (
        [("split.ts", _TYPESCRIPT), (JS_ADD, "import * as", _IMPORT)],
        (JS_ADD, "it('splits', () => { %s; });"),
        "expect(split(2)).toEqual([2, 3])",
        "expect(typeof split(2)).toBe('object')",
    ),
    "go": (
        [(GO, "func Split(n int) []int { if n < 0 { return nil }; return []int{n, n + 1} }\n")],
        (GO_ADD, 'func TestSplit(t *testing.T) {\n\tif got := Split(2); %s { t.Fatal("no") }\n}\n'),
        "len(got) != 2 || got[1] != 3",
        "got == nil",
    ),
    "cargo": (
        [(RS, "pub fn half(n: i32) -> Option<i32> { if n < 0 { return None; } Some(n / 2) }\n")],
        (RS, "// end", "#[test]\nfn halves() { %s; }\n"),
        "assert_eq!(half(4), Some(2))",
        "assert!(half(4).is_some())",
    ),
}


@pytest.mark.parametrize("name", NEW_FUNCTIONS)
def test_a_new_function_needs_a_test_that_checks_its_result(tmp_path, name):
    code, (*place, frame), real, hollow = NEW_FUNCTIONS[name]
    bench = Bench(PROJECTS[name], tmp_path)

    tested, untested = (bench.review(*code, (*place, frame % each)) for each in (real, hollow))

    assert (outcome(tested), tested.effort.mutants) == (("approve", set()), 1)
    assert outcome(untested) == ("needs_human", {"untested-change"})
