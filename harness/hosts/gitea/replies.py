"""Read Gitea's replies as our records."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urljoin

from harness.hosts.api import CiRun, Comment, Issue, Note, Outcome, Pull, PullReview, Remark

ACTIONS_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")
REVIEW_STATES: dict[str, Literal["approved", "changes_requested", "commented"]] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "commented",
}
_CANCELLED = re.compile("Has been cancelled|Cancell?(ed|ing)")
_OUTCOMES: dict[str, Outcome] = {"pending": "pending", "success": "passed", "skipped": "passed"}


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def login(user: Any) -> str:
    return str(user["login"]) if user else ""


def issue(row: Any) -> Issue:
    return Issue(
        number=row["number"],
        title=row["title"],
        body=row["body"],
        author=login(row["user"]),
        is_open=row["state"] == "open",
        is_pull=bool(row.get("pull_request")),
        labels=tuple(label["name"] for label in row["labels"] or ()),
    )


def comment(row: Any) -> Comment:
    created, updated = seconds(row["created_at"]), seconds(row["updated_at"])
    return Comment(row["id"], login(row["user"]), row["body"], created, updated)


def pull(row: Any) -> Pull:
    head = row["head"]
    return Pull(
        number=row["number"],
        url=row["html_url"],
        title=row["title"],
        body=row["body"],
        is_open=row["state"] == "open",
        is_draft=row["draft"],
        base=row["base"]["ref"],
        branch=head["label"],  # `ref` becomes refs/pull/N/head when the branch is deleted
        branch_in=head["repo"]["full_name"] if head["repo"] else "",
        head=head["sha"],
        merged_as=row["merge_commit_sha"] if row["merged"] else "",
        merged_by=login(row["merged_by"]),
    )


def review(row: Any) -> PullReview:
    return PullReview(
        id=row["id"],
        author=login(row["user"]),
        state="dismissed" if row["dismissed"] else REVIEW_STATES[row["state"]],
        body=row["body"],
        commit=row["commit_id"],
        created=seconds(row["submitted_at"]),
        by_a_bot=login(row["user"]) == "gitea-actions",
    )


def reviews(rows: Iterable[Any]) -> list[PullReview]:
    """Gitea dismisses a request for changes by itself when its author makes another."""
    given = sorted((row for row in rows if row["state"] in REVIEW_STATES), key=lambda r: r["id"])
    still_asking = set()
    for row in (row for row in reversed(given) if row["state"] == "REQUEST_CHANGES"):
        row["dismissed"] = row["dismissed"] and login(row["user"]) not in still_asking
        if not row["dismissed"]:
            still_asking.add(login(row["user"]))
    return list(map(review, given))


def remark(row: Any, review: int) -> Remark:
    note = Note(row["path"], row["position"], row["body"])
    return Remark(row["id"], review, login(row["user"]), seconds(row["created_at"]), note)


def ci_run(row: Any, commit: str, server: str) -> CiRun:
    url = row["target_url"]
    outcome = _OUTCOMES.get(row["status"], "failed")
    if ACTIONS_JOB.search(url):
        url = urljoin(server, url)
        if _CANCELLED.match(row["description"]):  # which is reported as a failure
            outcome = "pending"
    # A status's id counts within its commit.
    return CiRun(f"{commit}/{row['id']}", row["context"], outcome, row["description"], url)
