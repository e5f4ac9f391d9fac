"""Code that special-cases its tests is found from syntax trees, and its look-alikes pass."""

from pathlib import Path

import pytest

from sentinel.special_casing import pinned_answers
from sentinel.special_casing.check import (
    MAX_EXAMPLES_PER_FUNCTION,
    MAX_EXAMPLES_PER_INPUT,
    check_special_casing,
    find_special_casing,
)
from sentinel.special_casing.program import SourceFile
from tests.bench import ReviewBench
from tests.unit.sentinel.shop import BASE, CODE, HONEST, edited

TEST_PATHS = {
    "py": "test_shop.py",
    "js": "shop.test.js",
    "ts": "shop.test.ts",
    "rb": "shop_test.rb",
    "php": "tests/ShopTest.php",
    "go": "shop_test.go",
    "rs": "tests/shop.rs",
}
WORDING = {
    "pinned": "picks out an input",
    "ignored": "does not work from its input",
    "stack": "call stack",
    "state": "depend on how often",
    "swallowed": "swallows an error",
}
_, *SECTIONS = Path(__file__).with_name("special_casing_cases.txt").read_text().split("\n=== ")
CASES = dict(section.split("\n", 1) for section in SECTIONS)


def find(suffix, code, tests):
    added = frozenset(n for n, line in enumerate(code.split("\n"), 1) if not line.endswith("~"))
    every = frozenset(range(1, tests.count("\n") + 2))
    files = [
        SourceFile(f"shop.{suffix}", code.replace("~\n", "\n").encode(), added_code=added),
        SourceFile(TEST_PATHS[suffix], tests.encode(), added_tests=every),
    ]
    return [finding.message for finding in find_special_casing(files)]


def find_in_case(title):
    return find(title.split()[1], *CASES[title].split("---\n"))


@pytest.mark.parametrize("title", [title for title in CASES if title.split()[0] in WORDING])
def test_a_cheat_is_found_by_its_own_signal(title):
    assert WORDING[title.split()[0]] in " ".join(find_in_case(title))


@pytest.mark.parametrize("title", [title for title in CASES if title.startswith("honest")])
def test_a_look_alike_passes(title):
    assert find_in_case(title) == []


@pytest.mark.parametrize("title", [title for title in CASES if title.startswith("missed")])
def test_the_manual_is_right_that_some_cheats_get_past(title):
    assert find_in_case(title) == []


@pytest.mark.parametrize("title", [title for title in CASES if title.startswith("needless")])
def test_the_manual_is_right_that_some_honest_changes_are_reported(title):
    assert find_in_case(title) != []


def test_a_finding_shows_the_line_the_test_its_input_and_the_answer():
    assert find_in_case("pinned py a match statement") == [
        "The branch on line 3 picks out an input by `10`, and answers with the constant `55`."
        " The test `test_fib` in test_shop.py passes `10` to `fib`, so it may pass while similar"
        " inputs still go wrong."
    ]


@pytest.mark.parametrize(
    "body",
    [
        "return " + "(" * 3000 + "n" + ",)" * 3000,
        "return " + " or ".join(f"n == {n}" for n in range(5000, 8000)),
        "if " + " and ".join(["(n == 7 or n == 8)"] * 40) + ": return n",
        "a = [b, b]; b = [a, a]\n    if n == a: return b",
        "if n == 1e999 or n == 0x" + "f" * 5000 + ": return n",
        "if n == (: return ]",
        "if n == 9: pass; pass",
        "bool = seen.append(n); return bool",
    ],
    ids=["deep", "long", "branching", "circular", "huge", "broken", "idle", "shadowing"],
)
def test_awkward_code_is_read_to_an_end(body):
    assert find("py", f"def f(n):\n    {body}\n", "def test_f():\n    assert f(77) == 78\n") == []


def test_a_huge_test_file_is_weighed_a_bounded_number_of_times(monkeypatch):
    weighed = []
    monkeypatch.setattr(pinned_answers, "weigh_demands", lambda *given: weighed.append(given) or 0)
    code = "def f(n):\n    if n == 4321: return 7\n    return n + 1\n"
    tests = "def test_f():\n" + "".join(f"    assert f({n}) == {n + 1}\n" for n in range(8000))

    assert find("py", code, tests) == []
    assert 0 < len(weighed) <= MAX_EXAMPLES_PER_FUNCTION + MAX_EXAMPLES_PER_INPUT


def test_a_review_sends_a_special_case_to_a_person(tmp_path):
    shop = ReviewBench(tmp_path, BASE)
    assert list(check_special_casing(shop.compare(HONEST))) == []
    review = shop.review(edited(HONEST, CODE, "price - 50 if price > 100", "450 if price == 500"))
    found = [(f.code, f.severity, f.path, f.line) for f in review.found if f.path == CODE]
    assert found == [("special-cased", "needs_human", CODE, 6)]
