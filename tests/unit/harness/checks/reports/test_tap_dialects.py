"""The TAP of AVA, tape and node-tap. A `|` here ends a line."""

import pytest

from tests.unit.harness.checks.reports.test_tap import tap

IN = " \u203a "
READINGS = {
    "AVA's names, whichever files run and in whatever order they end": (
        f"not ok 1 - b{IN}main|ok 2 - a{IN}main|not ok 3 - a{IN}later # TODO"
        "|1..3|# tests 2|# pass 1|# fail 2",
        ["skipped later", "passed main", "failed main #2"],
    ),
    "AVA's crashes, which its plan leaves out": (
        "not ok 1 - Error: no|not ok 2 - b.js exited with a non-zero exit code: 1|ok 3 - a"
        "|1..1|# tests 1|# pass 1|# fail 2",
        [
            "unloadable Error: no",
            "passed a",
            "unloadable b.js exited with a non-zero exit code: 1",
        ],
    ),
    "AVA's tests after a hook that failed": (
        "not ok 1 - before hook|1..2|# tests 2|# pass 0|# fail 2",
        ["unloadable before hook", "unloadable (unfinished)"],
    ),
    "tape's assertions": (
        "# adds|ok 1 equal|not ok 2 equal|# group|# inner|ok 3 equal|# TODO later"
        "|not ok 4 equal # TODO|# SKIP slow|1..4|# tests 4|# pass  3|# fail  1",
        ["failed adds", "passed inner", "skipped later", "skipped slow"],
    ),
    "node-tap's files, tests and assertions": (
        "1..2|    ok 1 - outside|            not ok 1 - equal|            1..1"
        "|        not ok 1 - inner # time=1ms|        ok 2 - equal|        1..2"
        "|    not ok 2 - outer # time=2ms|    ok 3 - slow # SKIP|    1..3"
        "|not ok 1 - a.js # time=9ms|    1..0 # no tests found|not ok 2 - b.js # time=9ms",
        [
            "passed a.js::outside",
            "passed a.js::outer",
            "failed a.js::outer > inner",
            "skipped a.js::slow",
            "unloadable b.js",
        ],
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_tests_are_told_from_assertions_and_files(name):
    lines, expected = READINGS[name]

    assert tap(lines) == expected


def test_ava_is_held_to_its_plan_when_nothing_fails():
    with pytest.raises(ValueError, match="plans 2 tests and reports 1"):
        tap("ok 1 - a|1..2|# tests 2|# pass 2|# fail 0")
