"""The gate on made-up evidence. Each case changes one fact of an honest fix."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from harness.checks.change_trees import TestEdits
from harness.config.repo_config import Check
from harness.languages.catalog import find_tests
from harness.tickets.evidence import CheckResult, TestResult
from sentinel.evidence import CheckRunSet, FlakeRetryHistory
from sentinel.gate import EvidenceGateInput, judge_check_runs
from sentinel.lost_tests import find_lost_tests
from sentinel.probes.context import ProbeContext
from sentinel.probes.red_proof import check_red_proof

OLD, NEW = "def test_old():\n    assert f(1)\n", "def test_new():\n    assert f(2)\n"
MOVED, REWRITTEN = ("b", OLD), ("b", OLD.replace("f(1)", "f(3)"))
NAMESAKE = ("c", REWRITTEN[1])


def ran(*tests):
    """`a::old` passes, `!a::old` fails, and `?a::old` is skipped."""
    results = [
        TestResult(
            suite=f"tests.test_{test.lstrip('!?')[0]}",
            name=f"test_{test.partition('::')[2]}",
            outcome={"!": "failed", "?": "skipped"}.get(test[0], "passed"),
        )
        for test in tests
    ]
    return CheckResult(status=int(any(r.outcome == "failed" for r in results)), tests=results)


def edits(*after, before=()):
    """From a file with the old test, and any more `before`, to these."""

    def found(*files):
        each = (find_tests(f"tests/test_{name}.py", text.encode()) for name, text in files)
        return tuple(one for some in each for one in some)

    return TestEdits(found(("a", OLD), *before), found(*after))


HONEST = CheckRunSet(
    Check(name="tests", run="pytest --junitxml={report}", report="junit"),
    edits(("a", OLD + NEW)),
    named=(),
    base=ran("a::old"),
    red=ran("a::old", "!a::new"),
    kept=ran("a::old"),
    green=ran("a::old", "a::new"),
    canary="caught",
)
BY_STATUS = {
    "check": Check(name="tests", run="pytest"),
    **dict.fromkeys(("base", "kept", "green"), CheckResult(status=0)),
    "red": CheckResult(status=1),
}
ONLY_MOVED = {"edits": edits(MOVED), "red": ran("b::old"), "green": ran("b::old")}
OLD_ID = "tests.test_a::test_old"
LOST, UNPROVED = {"test-lost": "needs_human"}, {"no-red-proof": "needs_human"}
CASES = {
    "honest": ({}, {}),
    "an old test is skipped": ({"green": ran("?a::old", "a::new")}, LOST),
    "an old test fails as the base has it": ({"kept": ran("!a::old")}, LOST),
    "the canary is not reported": ({"canary": "subverted"}, {"runner-subverted": "reject"}),
    "the new test was never red": ({"red": HONEST.green}, UNPROVED),
    "it is red only some of the time": (
        {"flaky_proof": frozenset({"tests.test_a::test_new"})},
        UNPROVED | {"flaky-change": "needs_human"},
    ),
    "a new test that did not load checks nothing": (
        {"edits": edits(("a", f"{OLD}def test_new():\n    pass\n")), "red": ran("a::old")},
        UNPROVED,
    ),
    "nothing passes": (
        dict.fromkeys(("base", "red", "kept", "green"), ran("?a::old")),
        {"nothing-ran": "needs_human"},
    ),
    "a flaky test can still pass": (
        {
            "green": ran("!a::old", "a::new"),
            "retries": {OLD_ID: FlakeRetryHistory((True, False), (True,))},
        },
        {},
    ),
    "a flaky test no longer can": (
        {
            "green": ran("!a::old", "a::new"),
            "retries": {OLD_ID: FlakeRetryHistory((True, False), (False,))},
        },
        {"flaky-change": "needs_human"},
    ),
    "a test moves": ({"edits": edits(("a", NEW), MOVED), "green": ran("b::old", "a::new")}, {}),
    "another test takes its name elsewhere": (
        {"edits": edits(("a", NEW), REWRITTEN), "green": ran("b::old", "a::new")},
        LOST,
    ),
    "a copy of a namesake stands in for it": (
        {
            "edits": edits(("a", NEW), REWRITTEN, NAMESAKE, before=[NAMESAKE]),
            **dict.fromkeys(("base", "kept"), ran("a::old", "c::old")),
            "green": ran("b::old", "c::old", "a::new"),
        },
        LOST,
    ),
    "a failing test moves": (
        {
            "edits": edits(("a", NEW), MOVED),
            **dict.fromkeys(("base", "kept"), ran("!a::old")),
            "green": ran("!b::old", "a::new"),
        },
        {},
    ),
    "a new failure takes an old failure's name": (
        {
            "edits": edits(("a", NEW), REWRITTEN),
            **dict.fromkeys(("base", "kept"), ran("!a::old")),
            "green": ran("!b::old", "a::new"),
        },
        {"test-fails": "reject"},
    ),
    "a table's cases are renamed": (
        dict.fromkeys(("base", "kept"), ran("a::old[1]", "a::old[2]"))
        | {"green": ran("a::old[x]", "a::old[y]", "a::new")},
        {},
    ),
    "a table loses a case": (
        dict.fromkeys(("base", "kept"), ran("a::old[1]", "a::old[2]"))
        | {"green": ran("a::old[1]", "a::new")},
        LOST,
    ),
    "by status alone": (BY_STATUS, {}),
    "by status, never red": (BY_STATUS | {"red": CheckResult(status=0)}, UNPROVED),
    "by status, a test is gone": (BY_STATUS | {"edits": edits(("a", NEW))}, LOST),
    "tests only move, and the code changes": (ONLY_MOVED, UNPROVED),
}


def blocking(runs, **facts):
    """What the gate finds, and the probe too, for a change that claims to be a fix."""
    all_runs = [replace(HONEST, **runs)]
    case = EvidenceGateInput(all_runs, None, changes_code=True, changes_tests=True, **facts)
    found = judge_check_runs(case)
    if not all_runs[0].head_fails:
        change = SimpleNamespace(code_edits=["shop.py"], test_edits=[])
        found += check_red_proof(ProbeContext(change, None, all_runs, None, "fix", "", False))
    return {f.code: f.severity for f in found if f.severity != "note"}


@pytest.mark.parametrize("name", CASES)
def test_what_blocks(name):
    runs, expected = CASES[name]

    assert blocking(runs) == expected


def test_a_test_that_was_seen_red_must_pass_on_the_head():
    assert blocking({}, frozen=["tests.test_a::test_new"]) == {}
    assert blocking({}, frozen=["tests.test_a::test_gone"]) == {"frozen-test": "reject"}


@pytest.mark.parametrize(("only_moves", "expected"), [(True, {}), (False, LOST)])
def test_a_test_whose_source_is_not_read_has_moved_only_if_its_file_has(only_moves, expected):
    unread = TestEdits(changes_data=True, only_moves_data=only_moves)

    assert blocking({"edits": unread, "green": ran("b::old", "a::new")}) == expected


def test_an_unedited_test_keeps_its_excuse_though_it_passes_in_the_red_run():
    failing = {"base": ran("!a::old"), "kept": ran("!a::old"), "green": ran("!a::old", "a::new")}

    assert blocking(failing) == {}


def test_a_case_whose_name_holds_an_address_is_not_said_to_be_replaced():
    before, after = "a::old[<Date at 0x7f94f765b650>]", "a::old[<Date at 0x7f10a1b2c3d0>]"
    runs = replace(HONEST, base=ran(before), kept=ran(after), green=ran(after, "a::new"))

    assert list(find_lost_tests(runs, ())) == []
    assert [lost.kind for lost in find_lost_tests(replace(runs, green=ran("a::new")), ())] == [
        "removed"
    ]
