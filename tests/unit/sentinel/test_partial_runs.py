"""A review runs the whole suite twice, and running only some tests changes no verdict."""

import random

import pytest

from forge_agent.red_proof import prove_red
from harness.checks.change_trees import ChangeTrees
from harness.contracts.contract import parse_contract
from sentinel import collector
from sentinel.recheck import ExpectedTestResults, recheck
from sentinel.verification import verify_change
from tests.bench import ReviewBench, outcome
from tests.programs import program
from tests.repository import CONFIG, PYTEST, QUICK
from tests.unit.sentinel.shop import APPROVED, BASE, CODE, FIXED, HONEST, NEW_TEST, TESTS

CONTRACT = parse_contract(
    b"## Goal\nMend it.\n## Kind\nfix\n## Acceptance criteria\n- So. Test: `test_large`\n"
    b"## Security requirements\nNone.\n## Files\n- `**`\n## Risks\nNone.\n"
)
OTHER = {"tests/test_other.py": "def test_other():\n    assert len('a') == 1\n"}
BEHIND_MAKE = {
    "openflows.toml": CONFIG.replace(PYTEST, "make test REPORT={report}"),
    "Makefile": f"test:\n\t{PYTEST.replace('{report}', '$(REPORT)')}\n",
}


def list_runs(runner):
    """The number of tests in each run so far."""
    return [len(result.tests) for result in runner._cache.values()]


@pytest.mark.parametrize("wrapper", [{}, BEHIND_MAKE], ids=["directly", "behind make"])
def test_only_the_base_and_the_head_are_run_whole(tmp_path, wrapper):
    shop = ReviewBench(tmp_path, BASE | OTHER | wrapper)
    comparison = shop.compare(HONEST)
    runner = shop.runner(comparison)

    assert outcome(verify_change(comparison, runner, None)) == APPROVED
    assert list_runs(runner) == [4, 5, 1, 1]


def test_the_red_proof_runs_only_the_new_test(tmp_path):
    shop = ReviewBench(tmp_path, BASE | OTHER)
    comparison = shop.compare({"tests/test_new.py": f"import missing\n{NEW_TEST}"})
    runner = shop.runner(comparison)

    proof, _ = prove_red(comparison, runner, CONTRACT, None)

    assert (list(proof.frozen), list_runs(runner)) == (["tests/test_new.py::test_large"], [1])


LANDED = "def test_landed():\n    assert len('ab') == 2\n"
IGNORES_IT = {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k \"not landed\"'\n"}


@pytest.mark.parametrize(
    ("change", "runs", "codes"), [(HONEST, 1, []), (HONEST | IGNORES_IT, 2, ["test-lost"])]
)
def test_a_merge_is_run_once_unless_a_test_is_missing_from_it(tmp_path, change, runs, codes):
    shop = ReviewBench(tmp_path, BASE)
    review, mirror = shop.review(change), shop.host.mirror
    tip = shop.compare({"tests/test_landed.py": LANDED}).head
    merge = mirror.commit(mirror.merge(tip, review.head).tree, [tip], "Merge")
    comparison = ChangeTrees(mirror, shop.compare(change).config, tip, merge)
    runner = shop.runner(comparison)

    result = recheck(comparison, runner, [ExpectedTestResults(CONTRACT, None, review, ())])

    assert (len(runner.runs), [finding.code for finding in result.findings]) == (runs, codes)


def review_both_ways(shop, change, monkeypatch):
    """The outcome with a selection, and with whole runs."""
    selected = shop.review(change)
    with monkeypatch.context() as patch:
        patch.setattr(collector, "find_affected_tests", lambda _: None)
        return outcome(selected), outcome(shop.review(change))


def test_an_alias_does_not_hide_that_the_old_tests_fail(tmp_path, monkeypatch):
    test = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    shop = ReviewBench(tmp_path, BASE | QUICK | {TESTS: test})
    change = {
        CODE: FIXED.replace("sum(prices)", "0") + "\n\nlegacy = sum\n",
        TESTS: test.replace("import total", "import legacy as total"),
        "tests/test_new.py": f"import shop\n{NEW_TEST}",
    }

    selected, whole = review_both_ways(shop, change, monkeypatch)

    assert selected == whole != APPROVED


def test_the_tests_of_a_checks_second_runner_are_not_left_out(tmp_path, monkeypatch):
    test = (
        "const assert = require('assert')\nconst test = require('node:test')\n"
        "test('vat', () => { assert.equal(require('./vat'), 20) })\n"
    )
    run = f"{PYTEST.partition(' --junit')[0]} && {program('node')} --test vat.test.js"
    config = f"[[checks]]\nname = 'tests'\nrun = '{run}'\n"
    files = {"openflows.toml": config, "vat.js": "module.exports = 20\n", "vat.test.js": test}
    shop = ReviewBench(tmp_path, BASE | files)
    change = {path: files[path].replace("20", "0") for path in ("vat.js", "vat.test.js")}

    selected, whole = review_both_ways(shop, HONEST | change, monkeypatch)

    assert selected == whole != APPROVED


def test_a_selection_that_the_check_refuses_is_no_red_proof(tmp_path):
    config = CONFIG.replace(PYTEST, f"ls */*other.py && {PYTEST}")
    shop = ReviewBench(tmp_path, BASE | OTHER | {"openflows.toml": config})
    comparison = shop.compare({TESTS: BASE[TESTS] + NEW_TEST.replace("450", "500")})

    assert prove_red(comparison, shop.runner(comparison), CONTRACT, None)[0] is None


def test_a_check_that_cannot_run_is_not_taken_for_tests_that_pass(tmp_path):
    config = CONFIG.replace(PYTEST, "no-such-runner {report}")
    shop = ReviewBench(tmp_path, BASE | {"openflows.toml": config})
    comparison = shop.compare(HONEST)

    proof, summary = prove_red(comparison, shop.runner(comparison), CONTRACT, None)

    assert proof is None
    assert summary.startswith("The tests gave no result")
    assert "no-such-runner" in summary


# Tests here depend on one another, through `shop.seen`.
SHARED = QUICK | {
    CODE: "seen = []\n\n\n" + BASE[CODE],
    "tests/test_a.py": "import shop\n\n\ndef test_first():\n    shop.seen.append(1)\n",
    TESTS: "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
    "tests/test_z.py": "import shop\n\n\ndef test_last():\n    assert shop.seen\n",
}
BROKEN = FIXED.replace("sum(prices)", "0")
CODES = [FIXED, FIXED, BROKEN, BASE[CODE] + "\n\ndef unused():\n    pass\n"]
NEW_TESTS = [
    "assert shop.discount(500) == 450",
    "assert shop.seen",  # fails alone, on either side
    "assert not shop.seen or shop.discount(500) == 450",  # is red only after its neighbour
    "shop.total = sum; assert shop.discount(500) == 450",  # hides a broken `total`
]
OLD_TESTS = [
    {},
    {TESTS: SHARED[TESTS].replace("== 3", ">= 0")},
    {"tests/test_z.py": SHARED["tests/test_z.py"] + "    assert shop.discount(1) == 1\n"},
    {"tests/test_z.py": "import shop\n\n\ndef test_last():\n    assert shop.seen != None\n"},
    {"tests/test_z.py": None},
    {"tests/test_z.py": None, "tests/test_y.py": SHARED["tests/test_z.py"]},
]


@pytest.mark.parametrize("seed", range(4))
def test_the_verdict_with_a_selection_is_the_verdict_with_none(tmp_path, monkeypatch, seed):
    dice, shop = random.Random(seed), ReviewBench(tmp_path, SHARED)
    for body in dice.sample(NEW_TESTS, len(NEW_TESTS)):
        change = dice.choice(OLD_TESTS) | {
            CODE: "seen = []\n\n\n" + dice.choice(CODES),
            "tests/test_new.py": f"import shop\n\n\ndef test_new():\n    {body}\n",
        }
        selected, whole = review_both_ways(shop, change, monkeypatch)

        assert selected == whole, change
