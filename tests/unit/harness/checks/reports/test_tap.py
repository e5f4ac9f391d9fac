"""TAP's plans, numbers, directives and two forms of subtests. A `|` here ends a line."""

import pytest

from tests.reports import outcomes


def tap(lines):
    return outcomes("tap", lines.replace("|", "\n"))


READINGS = {
    "version 14, in any order": (
        "TAP version 14|pragma +x|1..2|not ok 2 - a|ok 1 - a",
        ["passed a", "failed a #2"],
    ),
    "some without numbers": (
        "ok|ok 2|ok - c|1..3",
        ["passed (unnamed)", "passed (unnamed) #2", "passed c"],
    ),
    "one program after another": (
        "1..1|ok 1 - a|ok 1 - b|1..1|1..0 # SKIP|1..1|ok 1 - c",
        ["passed a", "passed b", "passed c"],
    ),
    "Node's number for a file": (
        "ok 1 - a|ok 2 - b|not ok 2 - t/x.js|  ---|  duration_ms: 1|  exitCode: 1|  ...|1..3",
        ["passed a", "passed b", "unloadable t/x.js"],
    ),
    "buffered subtests": (
        "not ok 1 - s {|    not ok 1 - t {|        not ok 1 - a|        1..1|    }|    1..1|}"
        "|ok 2 - b|1..2",
        ["failed s > t > a", "failed s > t", "failed s", "passed b"],
    ),
    "a brace after the YAML": (
        "ok 1 - s|  ---|  x: 1|  ...|{|    ok 1 - a|    1..1|}|1..1",
        ["passed s > a", "passed s"],
    ),
    "a brace in a name": (
        "ok 1 - opens {|    ok 1 - a|    1..1|ok 2 - s|1..2",
        ["passed opens {", "passed s > a", "passed s"],
    ),
    "a directive on either side of a brace": (
        "not ok 1 - s { # TODO x|    not ok 1 - a|}|ok 2 - t # SKIP {|    ok 1 - b|}|1..2",
        ["skipped s > a", "skipped s", "skipped t > b", "skipped t"],
    ),
    "a plan that skips all subtests": ("ok 1 - s {|    1..0 # SKIP no|}|1..1", ["skipped s"]),
    "timings": (
        "ok 1 - s # time=1.5ms {|    ok 1 - a # time=2s|    1..1|}|1..1",
        ["passed s > a", "passed s"],
    ),
    "a pass over a failed subtest": (
        "    not ok 1 - a|    1..1|ok 1 - s|1..1",
        ["failed s > a", "failed s"],
    ),
    "a failure that stopped early": (
        "    1..3|    ok 1 - a|not ok 1 - s|1..1",
        ["passed s > a", "failed s"],
    ),
    "what excuses no failure": (
        "not ok 1 - a # SKIP|not ok 2 - b #todolist|1..2",
        ["failed a", "failed b #todolist"],
    ),
    "a directive right after the number": ("ok 1#skip|1..1", ["skipped (unnamed)"]),
    "a `not` on its own line": ("1..1|not |ok 1 - a", ["failed a"]),
    "colours": ("\x1b[32mok\x1b[0m 1 - a|\x1b[2m1..1\x1b[0m", ["passed a"]),
    "other output": ("hello|  ok then|{|}|ok 1 - a|{|  'x': 1|}|1..1", ["passed a"]),
    "a comment before the YAML": (
        "ok 1 - a|# why|  ---|  said: >|    Bail out!|  ...|1..1",
        ["passed a"],
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_tap_is_read_as_its_harnesses_read_it(name):
    lines, expected = READINGS[name]

    assert tap(lines) == expected


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ("1..2|ok 1|ok 1", "reports 2 tests, but no number 2"),
        ("1..2|ok 1|ok 3", "no number 2"),
        ("1..2|ok 0|ok 1", "no number 2"),
        (f"1..1|ok {'9' * 5000}", "no number 1"),
        ("ok 1|1..2|ok 2", "no plan line"),
        ("1..2|ok 1|1..1|ok 1|ok 2", "plans 2 tests and reports 1"),
        ("1..1|ok 1|ok 1", "no plan line"),
        ("1..0 # SKIP|ok", "plans 0 tests and reports 1"),
        ("1..1|    1..2|    ok 1|ok 1", "plans 2 tests and reports 1"),
        ("1..1|ok 1 {|    ok 1|    ok 1|    1..2|}", "no number 2"),
        ("1..1|ok 1 - s {|    ok 1|    1..1", "belongs to no test"),
        ("1..1|ok 1|bail out! late", "gave up"),
    ],
    ids=lambda value: value[:40],
)
def test_a_plan_or_a_number_that_contradicts_the_tests_is_refused(lines, why):
    with pytest.raises(ValueError, match=why):
        tap(lines)


def test_deep_nesting_is_read():
    lines = "|".join(f"{'    ' * depth}ok 1 - a" for depth in reversed(range(2000)))

    assert len(tap(f"{lines}|1..1")) == 2000
