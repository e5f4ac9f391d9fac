"""Read Gitea's replies as our records."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urljoin

from harness.hosts.api import (
    CiOutcome,
    CiRun,
    HostIssue,
    InlineComment,
    InlineCommentDraft,
    IssueComment,
    PullRequestInfo,
    PullRequestReview,
)

ACTIONS_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")
REVIEW_STATES: dict[str, Literal["approved", "changes_requested", "commented"]] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "commented",
}
_CANCELLED = re.compile("Has been cancelled|Cancell?(ed|ing)")
_OUTCOMES: dict[str, CiOutcome] = {"pending": "pending", "success": "passed", "skipped": "passed"}


def parse_time(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def parse_login(user: Any) -> str:
    return str(user["login"]) if user else ""


def parse_issue(row: Any) -> HostIssue:
    return HostIssue(
        number=row["number"],
        title=row["title"],
        body=row["body"],
        author=parse_login(row["user"]),
        is_open=row["state"] == "open",
        is_pull=bool(row.get("pull_request")),
        labels=tuple(label["name"] for label in row["labels"] or ()),
    )


def parse_comment(row: Any) -> IssueComment:
    created, updated = parse_time(row["created_at"]), parse_time(row["updated_at"])
    return IssueComment(row["id"], parse_login(row["user"]), row["body"], created, updated)


def parse_pull(row: Any) -> PullRequestInfo:
    head = row["head"]
    return PullRequestInfo(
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
        merged_by=parse_login(row["merged_by"]),
    )


def parse_review(row: Any) -> PullRequestReview:
    return PullRequestReview(
        id=row["id"],
        author=parse_login(row["user"]),
        state="dismissed" if row["dismissed"] else REVIEW_STATES[row["state"]],
        body=row["body"],
        commit=row["commit_id"],
        created=parse_time(row["submitted_at"]),
        by_a_bot=parse_login(row["user"]) == "gitea-actions",
    )


def parse_reviews(rows: Iterable[Any]) -> list[PullRequestReview]:
    """Gitea dismisses a request for changes by itself when its author makes another."""
    given = sorted((row for row in rows if row["state"] in REVIEW_STATES), key=lambda r: r["id"])
    still_asking = set()
    for row in (row for row in reversed(given) if row["state"] == "REQUEST_CHANGES"):
        row["dismissed"] = row["dismissed"] and parse_login(row["user"]) not in still_asking
        if not row["dismissed"]:
            still_asking.add(parse_login(row["user"]))
    return list(map(parse_review, given))


def parse_inline_comment(row: Any, review: int) -> InlineComment:
    note = InlineCommentDraft(row["path"], row["position"], row["body"])
    return InlineComment(
        row["id"], review, parse_login(row["user"]), parse_time(row["created_at"]), note
    )


def parse_ci_run(row: Any, commit: str, server: str) -> CiRun:
    url = row["target_url"]
    outcome = _OUTCOMES.get(row["status"], "failed")
    if ACTIONS_JOB.search(url):
        url = urljoin(server, url)
        if _CANCELLED.match(row["description"]):  # which is reported as a failure
            outcome = "pending"
    # A status's id counts within its commit.
    return CiRun(f"{commit}/{row['id']}", row["context"], outcome, row["description"], url)
