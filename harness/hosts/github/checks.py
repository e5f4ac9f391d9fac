"""What reports on a commit. GitHub has two systems for that: statuses and check runs."""

import re
from contextlib import suppress

from harness.errors import Obstacle
from harness.hosts.api import STATUS_NAME, CiRun, NotFound, Outcome
from harness.hosts.github.client import Client
from harness.hosts.github.logins import App
from harness.hosts.github.logs import end_of, up_to_the_failure
from harness.hosts.github.replies import Json, Withheld
from harness.text import one_line, printable

_DESCRIPTION_CHARACTERS = 140
_SUMMARY_BYTES = 65_535
_FOUR_BYTES = re.compile("[\U00010000-\U0010ffff]")  # a status refuses these
_STATES = {"pending": "pending", "passed": "success", "failed": "failure"}
# The rest are pending: cancelled, stale, and action_required, which waits for a person.
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "failed"),
}
_WORST_FIRST = ("failed", "pending", "passed")


class Checks:
    def __init__(self, client: Client, root: str) -> None:
        self._client, self._root = client, root
        self._sees_check_runs = True

    def runs(self, commit: str) -> list[CiRun]:
        statuses = self._client.each(f"{self._root}/commits/{commit}/status", "statuses")
        latest = {run.name: run for run in self._checks_or_jobs(commit)}
        for run in map(_status, statuses):
            # GitHub requires both, where a status and a check run share a name.
            both = (latest.get(run.name, run), run)
            latest[run.name] = min(both, key=lambda one: _WORST_FIRST.index(one.outcome))
        return [run for name, run in sorted(latest.items()) if name != STATUS_NAME]

    def log(self, run: CiRun) -> str:
        kind, _, id = run.id.partition(":")
        if kind == "job" and (log := self._job_log(id)):
            return log
        if kind != "status":
            with suppress(NotFound, Withheld):
                output = self._client.get(f"{self._root}/check-runs/{id}").record()["output"]
                return end_of("\n\n".join(filter(None, map(output.get, ("summary", "text")))))
        return ""

    def report(self, commit: str, outcome: Outcome, description: str) -> None:
        if isinstance(login := self._client.login, App):
            self._report_as_app(login.id(), commit, outcome, description)
            return
        self._client.write(
            "POST",
            f"{self._root}/statuses/{commit}",
            context=STATUS_NAME,
            state=_STATES[outcome],
            description=one_line(_FOUR_BYTES.sub("\ufffd", description), _DESCRIPTION_CHARACTERS),
        )

    def _report_as_app(self, app: int, commit: str, outcome: Outcome, description: str) -> None:
        summary = printable(description).encode()[:_SUMMARY_BYTES].decode(errors="ignore")
        title = one_line(description, _DESCRIPTION_CHARACTERS)
        run: Json = {"name": STATUS_NAME, "status": "in_progress"}
        run["output"] = {"title": title or outcome, "summary": summary or outcome}
        if outcome != "pending":
            run |= {"status": "completed", "conclusion": _STATES[outcome]}
        ours = self._check_runs(commit, check_name=STATUS_NAME, app_id=app)
        # A completed run keeps its conclusion, so only a new one can take a pass back to pending.
        if ours and not (outcome == "pending" and ours[-1]["status"] == "completed"):
            self._client.write("PATCH", f"{self._root}/check-runs/{ours[-1]['id']}", **run)
        else:
            self._client.write("POST", f"{self._root}/check-runs", head_sha=commit, **run)

    def _checks_or_jobs(self, commit: str) -> list[CiRun]:
        """Oldest first. No fine-grained token may read a private repository's check runs."""
        if self._sees_check_runs:
            try:
                return list(map(_check_run, self._check_runs(commit)))
            except Withheld:
                self._sees_check_runs = False  # each refusal would cost rate limit
        runs = f"{self._root}/actions/runs"
        jobs = [
            job
            for run in self._client.each(runs, "workflow_runs", head_sha=commit)
            for job in self._client.each(f"{runs}/{run['id']}/jobs", "jobs")
        ]
        return list(map(_job, sorted(jobs, key=lambda job: job["id"])))

    def _check_runs(self, commit: str, **only: str | int) -> list[Json]:
        """Oldest first."""
        path = f"{self._root}/commits/{commit}/check-runs"
        return sorted(self._client.each(path, "check_runs", **only), key=lambda run: run["id"])

    def _job_log(self, id: str) -> str:
        path = f"{self._root}/actions/jobs/{id}/logs"
        reply = self._client.send("GET", path)
        if reply.status == 302:
            return up_to_the_failure(self._client.wire.download(reply.headers.get("location", "")))
        with suppress(Obstacle):  # it has expired, or is not ours to read
            self._client.accept(reply, "GET", path)
        return ""


def _status(given: Json) -> CiRun:
    return CiRun(
        id=f"status:{given['id']}",
        name=given["context"],
        outcome=_OUTCOMES.get(given["state"], "pending"),
        summary=given["description"] or "",
        url=given["target_url"] or "",
    )


def _check_run(given: Json) -> CiRun:
    """An Actions job has the same number as its check run."""
    is_job = (given["app"] or {}).get("slug") == "github-actions"
    conclusion = given["conclusion"] if given["status"] == "completed" else ""
    return CiRun(
        id=f"{'job' if is_job else 'check'}:{given['id']}",
        name=given["name"],
        outcome=_OUTCOMES.get(conclusion, "pending"),
        summary=given["output"]["title"] or conclusion or "",
        url=given["html_url"] or given["details_url"] or "",
    )


def _job(given: Json) -> CiRun:
    conclusion = given["conclusion"] if given["status"] == "completed" else ""
    return CiRun(
        id=f"job:{given['id']}",
        name=given["name"],
        outcome=_OUTCOMES.get(conclusion, "pending"),
        summary=conclusion or "",
        url=given["html_url"] or "",
    )
