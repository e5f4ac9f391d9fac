"""The REST operations on statuses, check runs and Actions' logs."""

import re

from tests.github_double import views
from tests.github_double.records import APPS, BOT, Refused, invalid
from tests.github_double.routing import route


@route("GET", "/commits/{ref}/status", needs="statuses")
def combined_status(call, commit):
    if not call.hub.bare.has(commit):
        raise Refused(404, "Ref not found")
    latest = list(
        {r.name: r for r in call.hub.reports if r.commit == commit and not r.app}.values()
    )
    outcomes = {report.outcome for report in latest}
    state = (
        "failure" if "failed" in outcomes else "success" if outcomes == {"passed"} else "pending"
    )
    shown = list(map(views.status, call.page(latest)))
    return {"state": state, "sha": commit, "total_count": len(latest), "statuses": shown}


@route("POST", "/statuses/{sha}", 201, "statuses")
def create_status(call, commit):
    description = call.body.get("description") or ""
    if len(description) > 140:
        raise invalid("description is too long (maximum is 140 characters)")
    if re.search("[\U00010000-\U0010ffff]", description):
        raise invalid("description doesn't accept 4-byte Unicode")
    name = call.body.get("context", "default")
    return views.status(call.hub.report(commit, name, call.body["state"], title=description))


@route("GET", "/commits/{ref}/check-runs", needs="checks")
def check_runs(call, commit):
    if not call.hub.bare.has(commit):
        raise Refused(422, f"No commit found for SHA: {commit}")
    latest = {
        (run.id if run.app == "github-actions" else run.app, run.name): run
        for run in call.hub.reports
        if run.commit == commit
        and run.app
        and run.has_a_job
        and call.query.get("check_name") in (None, run.name)
        and call.query.get("app_id") in (None, str(APPS[run.app]))
    }
    newest_first = sorted(latest.values(), key=lambda run: -run.id)
    shown = [call.shown(views.check_run, run) for run in call.page(newest_first)]
    return {"total_count": len(latest), "check_runs": shown}


@route("GET", "/check-runs/{check_run_id}", needs="checks")
def check_run(call, id):
    return call.shown(views.check_run, _run(call, id))


@route("POST", "/check-runs", 201, "checks")
def create_check_run(call):
    _only_an_app(call)
    run = call.hub.report(call.body["head_sha"], call.body["name"], "pending", app="openflows")
    return update_check_run(call, run.id)


@route("PATCH", "/check-runs/{check_run_id}", needs="checks")
def update_check_run(call, id):
    _only_an_app(call)
    run, output = _run(call, id), call.body.get("output", {})
    if run.app != "openflows":
        raise Refused(403, "Invalid app_id - check run can only be modified by its creator")
    if len(output.get("summary", "").encode()) > 65_535:
        raise invalid("summary exceeds a maximum bytesize of 65535")
    run.state = call.body.get("conclusion", run.state)
    run.title, run.summary = output.get("title", run.title), output.get("summary", run.summary)
    return check_run(call, id)


@route("GET", "/actions/runs", needs="actions")
def workflow_runs(call):
    """Each job is in a run of its own, which has its number."""
    jobs = [run for run in call.hub.reports if run.app == "github-actions"]
    found = [job for job in reversed(jobs) if call.query.get("head_sha") in (None, job.commit)]
    shown = [call.shown(views.workflow_run, job) for job in call.page(found)]
    return {"total_count": len(found), "workflow_runs": shown}


@route("GET", "/actions/runs/{run_id}", needs="actions")
def workflow_run(call, id):
    return call.shown(views.workflow_run, _job_of_run(call, id))


@route("POST", "/actions/runs/{run_id}/rerun-failed-jobs", 201, "actions")
def rerun_failed_jobs(call, id):
    job = _job_of_run(call, id)
    if job.state == "pending" or job.has_running_siblings:
        raise Refused(403, "This workflow is already running")
    if job.outcome == "passed":
        raise Refused(403, "This workflow run cannot be retried")
    call.hub.rerun(job)
    return {}


@route("GET", "/actions/runs/{run_id}/jobs", needs="actions")
def jobs(call, id):
    job = _job_of_run(call, id)
    found = [call.shown(views.job, job)] * job.has_a_job
    return {"total_count": len(found), "jobs": found}


@route("GET", "/actions/jobs/{job_id}/logs", 302, "actions")
def job_log(call, id):
    if not call.user:
        raise Refused(403, "Must have admin rights to Repository.")
    if _run(call, id).log is None:
        raise Refused(410, "Gone")
    call.headers["Location"] = f"{call.site.server}/_logs/{id}?signature=dummy-signature"


def _run(call, id):
    for report in call.hub.reports:
        if report.app and report.id == int(id):
            return report
    raise Refused(404, "Not Found")


def _job_of_run(call, id):
    for report in call.hub.reports:
        if report.app == "github-actions" and report.run_id == int(id):
            return report
    raise Refused(404, "Not Found")


def _only_an_app(call):
    if call.user != BOT:
        raise Refused(403, "You must authenticate via a GitHub App.")
