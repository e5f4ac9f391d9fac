"""CTest's report, and the cases that its programs print."""

import pytest

from harness.checks.reports.parser import parse_report

FAILED = '<failure message="SEGFAULT"/>'
GOOGLE = """[ RUN      ] Cart.Adds
[       OK ] Cart.Adds (0 ms)
[ RUN      ] Small/Cart.Each/1
a.cc:3: Failure boom
[  FAILED  ] Small/Cart.Each/1, where GetParam() = 2 (0 ms)
[ RUN      ] Cart.Later
[  SKIPPED ] Cart.Later (0 ms)
[  FAILED  ] Small/Cart.Each/1, where GetParam() = 2
"""
ONE = "Note: Google Test filter = Cart.Adds\n"
ADDS = "[ RUN      ] adds\n[       OK ] adds\n"
CUT = "The rest of the test output was removed since it exceeds the threshold of 9"


def read(output, inside="", status="run"):
    case = f'<testcase name="it" classname="it" status="{status}">{inside}'
    text = f"<testsuite>{case}<system-out>{output}</system-out></testcase></testsuite>"
    return parse_report("ctest", [text.encode()])


@pytest.mark.parametrize(
    ("output", "inside", "expected"),
    [
        ("All is well", "", ["passed it"]),
        (
            GOOGLE,
            FAILED,
            ["passed it > Cart.Adds", "failed it > Cart.Each[Small/1]", "skipped it > Cart.Later"],
        ),
        ("a.c:3:adds:PASS\na.c:9:taxes:FAIL: 3", "", ["passed it > adds", "failed it > taxes"]),
        (ADDS + "[ RUN      ] crashes", FAILED, ["passed it > adds", "failed it > crashes"]),
        (ADDS + "A leak", FAILED, ["passed it > adds", "failed it > (program)"]),
        (ONE + ADDS, "", ["passed it"]),
        (ONE + "[ RUN      ] exits", "", ["failed it"]),
        (ONE + f"[ RUN      ] talks\n{CUT}", "", ["passed it"]),
        (ONE + "[==========] 0 tests", "", ["skipped it"]),
    ],
)
def test_a_program_is_read_as_its_cases_if_it_prints_them(output, inside, expected):
    assert [f"{test.outcome} {test.id}" for test in read(output, inside)] == expected


def test_a_failing_case_has_its_own_output():
    assert read(GOOGLE, FAILED)[1].message.startswith("a.cc:3: Failure boom")


def test_a_program_that_was_not_built_is_no_skip():
    [test] = read("", '<skipped message="Unable to find executable"/>', "notrun")

    assert (test.outcome, test.load_error) == ("failed", True)


def test_output_that_was_cut_is_refused_since_cases_may_be_missing():
    with pytest.raises(ValueError, match="--test-output-size-passed"):
        read(ADDS + CUT)
