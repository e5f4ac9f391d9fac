"""Statuses, check runs and the logs of Actions."""

import tracemalloc
from itertools import chain, repeat

import pytest

from harness.base.errors import UnavailableError
from harness.hosts.api import STATUS_NAME
from harness.hosts.github.checks import LOG_BYTES, extract_failure_log
from tests.live.github.asking import connect, sent


def test_statuses_and_check_runs_are_read_together(site, api, pull):
    site.report(pull.head, "again", "failed")
    for name in ("cancelled", "skipped", "timed_out"):
        site.report(pull.head, name, name)
    site.report(pull.head, "again", "passed")
    site.report(pull.head, "old", "error", via="status")
    api.set_status(pull.head, "passed", "\N{ROCKET} " + "Long. " * 50)
    assert {run.name: run.outcome for run in api.list_ci_runs(pull.head)} == {
        "again": "passed",
        "cancelled": "cancelled",
        "skipped": "passed",
        "timed_out": "failed",
        "old": "failed",
    }


@pytest.mark.parametrize("is_fine_grained", [False, True])
def test_no_workflow_hides_behind_a_namesake_or_for_want_of_a_job(site, pull, is_fine_grained):
    site.report(pull.head, "build", "failed", workflow="server")
    site.report(pull.head, "build", "passed", workflow="client")
    site.report(pull.head, "forked", "action_required", has_a_job=False)
    site.report(pull.head, "queued", "pending", has_a_job=False)
    site.report(pull.head, "left out", "skipped", has_a_job=False)
    if is_fine_grained:
        site.as_fine_grained()
    api = connect(site)
    runs = api.list_ci_runs(pull.head)
    assert {run.name: run.outcome for run in runs} == {
        "build": "failed",
        "forked": "pending",
        "queued": "pending",
    }
    assert api.get_ci_log(runs[1]) == ""
    site.report(pull.head, "build", "passed", workflow="server")
    assert api.list_ci_runs(pull.head)[0].outcome == "passed"


def test_an_app_keeps_one_check_run_up_to_date(site, pull):
    site.as_app()
    api = connect(site)
    for outcome in ("pending", "failed", "passed"):
        api.set_status(pull.head, outcome, "é" * 70_000)
        assert site.statuses(pull.head) == {STATUS_NAME: outcome}
    assert (sent(site, "POST", "/check-runs"), api.list_ci_runs(pull.head)) == ([201], [])
    api.set_status(pull.head, "pending", "Looking again")
    assert site.statuses(pull.head) == {STATUS_NAME: "pending"}


def test_a_jobs_log_ends_with_its_failure(site, api, pull):
    site.report(pull.head, "tests", "failed", "noise\n" * 50_000 + "\x1b[31mFAILED\x1b[0m vat")
    log = api.get_ci_log(api.list_ci_runs(pull.head)[0])
    assert log.endswith("noise\nFAILED vat\n##[error]Process completed with exit code 1.")
    assert len(log.encode()) <= LOG_BYTES


def test_a_huge_log_is_read_in_little_memory():
    line = repeat(b"x" * 65_536, 1000)
    after = repeat(b"uploading\n" * 1000, 20)
    tracemalloc.start()
    try:
        log = extract_failure_log(chain(line, [b"\n##[err", b"or]Failed\n"], after))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert log.endswith("xx\n##[error]Failed")


def test_without_a_jobs_log_there_is_the_checks_output_or_nothing(site, api, pull):
    site.report(pull.head, "check", "failed", "Two errors", via="check")
    site.report(pull.head, "expired", "failed")
    site.report(pull.head, "status", "failed", via="status")
    assert list(map(api.get_ci_log, api.list_ci_runs(pull.head))) == ["Two errors", "", ""]


def test_a_log_that_cannot_be_fetched_does_not_give_its_link_away(site, api, pull):
    site.report(pull.head, "tests", "failed", "FAILED")
    site.fail("GET", "/_logs/", "lose")
    with pytest.raises(UnavailableError) as raised:
        api.get_ci_log(api.list_ci_runs(pull.head)[0])
    assert "signature" not in str(raised.value)


def test_a_fine_grained_token_reads_actions_jobs_in_place_of_check_runs(site, api, pull):
    site.report(pull.head, "again", "failed")
    site.report(pull.head, "again", "passed")
    site.report(pull.head, "expired", "failed")
    site.report(pull.head, "slow", "pending")
    site.report(pull.head, "status", "passed", via="status")
    site.report(pull.head, "tests", "failed", "FAILED vat")
    site.report(site.branches()["trunk"], "elsewhere", "failed")
    site.as_fine_grained()
    limited = connect(site)
    _, expired, _, _, tests = runs = limited.list_ci_runs(pull.head)
    assert runs == api.list_ci_runs(pull.head)
    assert (limited.get_ci_log(expired), "FAILED vat" in limited.get_ci_log(tests)) == ("", True)
    used = site.rate_used
    assert (limited.list_ci_runs(pull.head), site.rate_used) == (runs, used)


@pytest.mark.parametrize(
    ("runs", "outcome"),
    [
        ("cancelled", "cancelled"),
        ("cancelled passed", "passed"),
        ("passed cancelled", "passed"),
        ("pending cancelled", "pending"),
        ("failed cancelled", "failed"),
        ("skipped cancelled", "cancelled"),
    ],
)
def test_a_cancelled_run_is_over_and_yields_to_its_twin(site, api, pull, runs, outcome):
    for state in runs.split():
        site.report(pull.head, "tests", state)

    assert [run.outcome for run in api.list_ci_runs(pull.head)] == [outcome]


def test_a_failed_job_can_be_rerun_once_when_its_workflow_is_over(site, api, pull):
    site.report(pull.head, "tests", "failed")
    site.hub.reports[-1].has_running_siblings = True
    assert api.list_ci_runs(pull.head)[0].outcome == "pending"
    site.hub.reports[-1].has_running_siblings = False

    [first] = api.list_ci_runs(pull.head)
    assert api.rerun_ci(first.rerun_id) == ""

    [second] = api.list_ci_runs(pull.head)
    assert (second.outcome, second.rerun_id, second.id == first.id) == ("failed", "", False)


def test_a_rerun_that_somebody_else_began_first_is_no_refusal(site, api, pull):
    site.fail_once(pull.head, "tests")
    [run] = api.list_ci_runs(pull.head)
    site.rerun(pull.head, "tests")

    assert api.rerun_ci(run.rerun_id) == ""


def test_a_login_that_may_only_read_actions_is_told_what_a_rerun_needs(site, pull):
    site.fail_once(pull.head, "tests")
    site.as_fine_grained()
    api = connect(site)

    assert "actions=write" in api.rerun_ci(api.list_ci_runs(pull.head)[0].rerun_id)


def test_a_fine_grained_token_learns_of_a_red_check_that_it_cannot_read(site, api, pull):
    site.report(pull.head, "preview", "failed", via="check")
    site.as_fine_grained()
    limited = connect(site)

    assert limited.list_ci_runs(pull.head) == []
    assert [each.has_unseen_red_check(pull.number) for each in (limited, api)] == [True, False]
