"""Reads and reports CI results, which GitHub has in two systems: statuses and check runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from harness.base.errors import NeedsOperatorError
from harness.base.text import one_line, printable
from harness.hosts.api import STATUS_NAME, CiOutcome, CiRun, CiRunOutcome, NotFoundOnHostError
from harness.hosts.github.client import GitHubClient
from harness.hosts.github.logins import GitHubAppLogin
from harness.hosts.github.replies import Json, MissingScopeError

LOG_BYTES = 64 * 1024
_TIMESTAMP = re.compile(rb"\A(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CLEAN_UP = (b"Post job cleanup.", b"Cleaning up orphan processes")


_DESCRIPTION_CHARACTERS = 140
_SUMMARY_BYTES = 65_535
_FOUR_BYTES = re.compile("[\U00010000-\U0010ffff]")  # a status refuses these
_STATES = {"pending": "pending", "passed": "success", "failed": "failure"}
_RUNNING = ("requested", "queued", "pending", "in_progress")
# The rest are pending, such as action_required, which waits for a person.
_OUTCOMES: dict[str, CiRunOutcome] = {
    **dict.fromkeys(("cancelled", "stale"), "cancelled"),
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "failed"),
}


class GitHubChecks:
    def __init__(self, client: GitHubClient, root: str) -> None:
        self._client, self._root = client, root
        self.sees_check_runs = True

    def list_runs(self, commit: str) -> list[CiRun]:
        statuses = self._client.paginate(f"{self._root}/commits/{commit}/status", "statuses")
        # Workflows may share a job's name, and a status a check run's. None may fail.
        found = [*self._list_checks(commit), *map(_parse_status, statuses)]
        worst = {run.name: run for run in sorted(found, key=_rank_outcome)}
        return [run for name, run in sorted(worst.items()) if name != STATUS_NAME]

    def read_log(self, run: CiRun) -> str:
        kind, _, id = run.id.partition(":")
        if kind == "job" and (log := self._read_job_log(id)):
            return log
        if kind in ("job", "check"):
            with suppress(NotFoundOnHostError, MissingScopeError):
                output = self._client.get(f"{self._root}/check-runs/{id}").parse_object()["output"]
                return _trim_log("\n\n".join(filter(None, map(output.get, ("summary", "text")))))
        return ""

    def rerun(self, workflow_run: str) -> str:
        path = f"{self._root}/actions/runs/{workflow_run}"
        reply = self._client.send("POST", f"{path}/rerun-failed-jobs", {})
        try:
            self._client.check_status(reply, "POST", f"{path}/rerun-failed-jobs")
        except NeedsOperatorError as refusal:
            # A person, or another of our processes, may have been first.
            is_rerun = self._client.get(path).parse_object().get("run_attempt", 1) > 1
            return "" if is_rerun else str(refusal)
        return ""

    def report(self, commit: str, outcome: CiOutcome, description: str) -> None:
        if isinstance(login := self._client.login, GitHubAppLogin):
            self._report_as_app(login.get_app_id(), commit, outcome, description)
            return
        summary = one_line(_FOUR_BYTES.sub("\ufffd", description), _DESCRIPTION_CHARACTERS)
        status = {"context": STATUS_NAME, "state": _STATES[outcome], "description": summary}
        self._client.write("POST", f"{self._root}/statuses/{commit}", **status)

    def _report_as_app(self, app: int, commit: str, outcome: CiOutcome, description: str) -> None:
        summary = printable(description).encode()[:_SUMMARY_BYTES].decode(errors="ignore")
        title = one_line(description, _DESCRIPTION_CHARACTERS)
        run: Json = {"name": STATUS_NAME, "status": "in_progress"}
        run["output"] = {"title": title or outcome, "summary": summary or outcome}
        if outcome != "pending":
            run |= {"status": "completed", "conclusion": _STATES[outcome]}
        ours = self._list_check_runs(commit, check_name=STATUS_NAME, app_id=app)
        # A completed run keeps its conclusion, so only a new one can take a pass back to pending.
        if ours and not (outcome == "pending" and ours[-1]["status"] == "completed"):
            self._client.write("PATCH", f"{self._root}/check-runs/{ours[-1]['id']}", **run)
        else:
            self._client.write("POST", f"{self._root}/check-runs", head_sha=commit, **run)

    def _list_checks(self, commit: str) -> Iterator[CiRun]:
        """Yield the jobs of each workflow's latest run for each event, and other apps' checks."""
        workflows, checks = self._list_workflows(commit), self._try_list_check_runs(commit)
        by_suite: dict[int, dict[str, CiRun]] = {w.get("check_suite_id", 0): {} for w in workflows}
        by_app = defaultdict[int, dict[str, CiRun]](dict)
        for check in checks or ():
            suite, app = ((check[key] or {}).get("id", 0) for key in ("check_suite", "app"))
            latest = by_suite[suite] if suite in by_suite else by_app[app]
            run, earlier = _parse_check_run(check), latest.get(check["name"])
            if not (run.outcome == "cancelled" and earlier and earlier.outcome == "passed"):
                latest[run.name] = run
        for latest in by_app.values():
            yield from latest.values()
        for workflow in _select_latest(workflows):
            if checks is None:
                path = f"{self._root}/actions/runs/{workflow['id']}/jobs"
                jobs = list(map(_parse_job, self._client.paginate(path, "jobs")))
            else:
                jobs = list(by_suite[workflow.get("check_suite_id", 0)].values())
            yield from (_with_workflow(job, workflow) for job in jobs)
            # It may be queued, await approval or have failed to start, with no job to show that.
            whole = _parse_workflow(workflow)
            if whole.outcome != "passed" and all(job.outcome == "passed" for job in jobs):
                yield whole

    def _list_workflows(self, commit: str) -> list[Json]:
        """List the commit's workflow runs, oldest first."""
        path = f"{self._root}/actions/runs"
        try:
            runs = self._client.paginate(path, "workflow_runs", head_sha=commit)
            return sorted(runs, key=lambda run: run["id"])
        except NotFoundOnHostError:  # a server without Actions
            return []

    def _try_list_check_runs(self, commit: str) -> list[Json] | None:
        """Return None for a fine-grained token, which cannot read them in a private repository."""
        if self.sees_check_runs:
            try:
                return self._list_check_runs(commit)
            except MissingScopeError:
                self.sees_check_runs = False  # each refusal would cost rate limit
        return None

    def _list_check_runs(self, commit: str, **only: str | int) -> list[Json]:
        """List the commit's check runs, oldest first."""
        path = f"{self._root}/commits/{commit}/check-runs"
        return sorted(self._client.paginate(path, "check_runs", **only), key=lambda run: run["id"])

    def _read_job_log(self, id: str) -> str:
        path = f"{self._root}/actions/jobs/{id}/logs"
        reply = self._client.send("GET", path)
        if reply.status == 302:
            chunks = self._client.transport.download(reply.headers.get("location", ""))
            return extract_failure_log(chunks)
        with suppress(NeedsOperatorError):  # it has expired, or is not ours to read
            self._client.check_status(reply, "GET", path)
        return ""


def _select_latest(workflows: list[Json]) -> list[Json]:
    """Keep each workflow's latest run for each event, unless it was cancelled for another."""
    passed = {run["workflow_id"] for run in workflows if run["conclusion"] == "success"}
    latest: dict[tuple[int, str], Json] = {}
    for run in workflows:
        earlier = latest.get(key := (run["workflow_id"], run["event"]))
        has_a_twin = earlier and earlier["conclusion"] not in ("cancelled", "skipped")
        if run["conclusion"] != "cancelled" or not (has_a_twin or run["workflow_id"] in passed):
            latest[key] = run
    return list(latest.values())


def _with_workflow(job: CiRun, workflow: Json) -> CiRun:
    """GitHub reruns nothing while a workflow runs, and a rerun shows old results at first."""
    if job.outcome not in ("failed", "cancelled"):
        return job
    if workflow["status"] in _RUNNING:
        return job._replace(outcome="pending", summary="its workflow is still running")
    is_first = workflow["status"] == "completed" and workflow.get("run_attempt", 1) == 1
    return job._replace(rerun_id=str(workflow["id"])) if is_first else job


def _rank_outcome(run: CiRun) -> int:
    return ("cancelled", "passed", "pending", "failed").index(run.outcome)


def _parse_status(data: Json) -> CiRun:
    outcome, url = _OUTCOMES.get(data["state"], "pending"), data["target_url"] or ""
    return CiRun(f"status:{data['id']}", data["context"], outcome, data["description"] or "", url)


def _parse_job(data: Json, kind: str = "job") -> CiRun:
    conclusion = data["conclusion"] if data["status"] == "completed" else ""
    outcome, url = _OUTCOMES.get(conclusion, "pending"), data["html_url"] or ""
    return CiRun(f"{kind}:{data['id']}", data["name"], outcome, conclusion or "", url)


def _parse_check_run(data: Json) -> CiRun:
    is_job = (data["app"] or {}).get("slug") == "github-actions"  # which has its check run's id
    run = _parse_job(data, "job" if is_job else "check")
    summary = data["output"]["title"] or run.summary
    return run._replace(summary=summary, url=run.url or data["details_url"] or "")


def _parse_workflow(data: Json) -> CiRun:
    return _parse_job(data | {"name": data.get("name") or data["path"]}, "workflow")


def extract_failure_log(chunks: Iterable[bytes]) -> str:
    """Return a job's log up to its last error, or else up to its clean-up, in bounded memory."""
    failure, since = bytearray(), bytearray()
    before_clean_up = b""
    for stamped in _split_lines(chunks):
        line = _TIMESTAMP.sub(b"", stamped)
        if line.startswith(_CLEAN_UP):
            if failure:
                break
            before_clean_up = before_clean_up or bytes(since)
        since += line + b"\n"
        del since[:-LOG_BYTES]
        if line.startswith(b"##[error]"):
            failure += since
            del failure[:-LOG_BYTES]
            since.clear()
    return _trim_log((failure or before_clean_up or since).decode(errors="replace"))


def _trim_log(log: str) -> str:
    return printable(log).strip().encode()[-LOG_BYTES:].decode(errors="ignore")


def _split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest[-LOG_BYTES:] + chunk).split(b"\n")
        yield from whole
    yield rest
