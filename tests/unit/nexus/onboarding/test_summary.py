"""What `init` says while it works, and at its end."""

from dataclasses import replace

import pytest

from harness.config.repo_config import Check, RepoConfig
from harness.tickets.evidence import CheckResult, TestResult
from nexus.cli.init.output import show_progress
from nexus.onboarding.gate_trial import describe_failure
from nexus.onboarding.summary import TrialResults, estimate_review_seconds, list_gaps
from tests.world import wait_until

LINTERS = [Check(name=name, run="true", lint=True) for name in "ab"]


def trial(report="tap", outcomes=("passed",), self_test="reported", linters=LINTERS):
    tests = tuple(TestResult(suite="", name=str(n), outcome=o) for n, o in enumerate(outcomes))
    results = {check.name: CheckResult(status=0, seconds=3) for check in linters}
    results["tests"] = CheckResult(status=0, tests=tests, seconds=100)
    config = RepoConfig(checks=(Check(name="tests", run="t", report=report), *linters))
    return TrialResults(config, results, {"tests": self_test}, setup_seconds=10)


@pytest.mark.parametrize(
    ("given", "gap"),
    [
        ({"report": "none"}, "has no `report`"),
        ({"outcomes": ()}, "No test passes"),
        ({"outcomes": ("passed", "failed")}, "has 1 failing test"),
        ({"self_test": "missed"}, "did not report a planted failure"),
        ({"self_test": "unavailable"}, "No failure could be planted"),
        ({"linters": []}, "No formatter, linter or type checker"),
    ],
)
def test_each_missing_guarantee_is_named_and_no_other(given, gap):
    [said] = list_gaps(trial(**given), [])

    assert gap in said


def test_a_test_that_no_report_names_is_named():
    [said] = list_gaps(replace(trial(), unnamed_tests=["test/main.c::main"]), [])

    assert said.startswith("No report names test/main.c::main.")


def test_a_review_runs_the_suite_whole_twice_and_sets_up_once_for_all_linters():
    assert estimate_review_seconds(trial()) == (2 * 100 + 4 * 10) + (2 * 3 + 10)


def test_a_slow_step_says_that_it_goes_on(monkeypatch):
    lines = []
    monkeypatch.setattr("nexus.cli.init.output.say", lines.append)

    with show_progress("Running `setup`", first_reminder=0.01):
        wait_until(lambda: len(lines) > 1, "a reminder")

    assert (lines[0], "still going" in lines[1]) == ("  Running `setup`...", True)


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("9 | from a import SyntaxError, b\nFound 1 error.\nSee the docs.", "Found 1 error."),
        ("Traceback\nImportError: no tomli\nBye", "ImportError: no tomli"),
        ("a.py\nWould reformat 1 file\n---", "Would reformat 1 file"),
    ],
)
def test_a_gate_that_fails_is_shown_with_the_line_that_says_why(output, line):
    assert describe_failure(CheckResult(status=1, output=output)) == f"it fails on the base: {line}"
