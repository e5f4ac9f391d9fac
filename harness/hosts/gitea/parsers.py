"""Parses Gitea's JSON into the records of `harness.hosts.api`."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urljoin

from harness.hosts import api

ACTIONS_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")
REVIEW_STATES: dict[str, Literal["approved", "changes_requested", "commented"]] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "commented",
}
_CANCELLED = re.compile("Has been cancelled|Cancell?(ed|ing)")
_OUTCOMES: dict[str, api.CiRunOutcome] = {
    "pending": "pending",
    "success": "passed",
    "skipped": "passed",
}


def parse_time(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def parse_login(user: Any) -> str:
    return str(user["login"]) if user else ""


def parse_event(id: str, actor: Any, time: str) -> api.IssueEvent:
    return api.IssueEvent(id, parse_login(actor), parse_time(time))


def parse_issue(row: Any) -> api.HostIssue:
    return api.HostIssue(
        number=row["number"],
        title=row["title"],
        body=row["body"],
        author=parse_login(row["user"]),
        is_open=row["state"] == "open",
        is_pull=bool(row.get("pull_request")),
        labels=tuple(label["name"] for label in row["labels"] or ()),
    )


def parse_comment(row: Any) -> api.IssueComment:
    created, updated = parse_time(row["created_at"]), parse_time(row["updated_at"])
    return api.IssueComment(row["id"], parse_login(row["user"]), row["body"], created, updated)


def parse_pull(row: Any) -> api.PullRequestInfo:
    head = row["head"]
    return api.PullRequestInfo(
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


def parse_review(row: Any) -> api.PullRequestReview:
    return api.PullRequestReview(
        id=row["id"],
        author=parse_login(row["user"]),
        state="dismissed" if row["dismissed"] else REVIEW_STATES[row["state"]],
        body=row["body"],
        commit=row["commit_id"],
        created=parse_time(row["submitted_at"]),
        by_a_bot=parse_login(row["user"]) == "gitea-actions",
    )


def parse_reviews(rows: Iterable[Any]) -> list[api.PullRequestReview]:
    """Undo the dismissal that Gitea makes by itself when an author requests changes again."""
    given = sorted((row for row in rows if row["state"] in REVIEW_STATES), key=lambda r: r["id"])
    still_asking = set()
    for row in reversed(given):
        if row["state"] == "REQUEST_CHANGES":
            row["dismissed"] = row["dismissed"] and parse_login(row["user"]) not in still_asking
            if not row["dismissed"]:
                still_asking.add(parse_login(row["user"]))
    return list(map(parse_review, given))


def parse_inline_comment(row: Any, review: int) -> api.InlineComment:
    note = api.InlineCommentDraft(row["path"], row["position"], row["body"])
    author, created = parse_login(row["user"]), parse_time(row["created_at"])
    return api.InlineComment(row["id"], review, author, created, note)


def parse_ci_run(row: Any, commit: str, server: str) -> api.CiRun:
    url = row["target_url"]
    outcome = _OUTCOMES.get(row["status"], "failed")
    if ACTIONS_JOB.search(url):
        url = urljoin(server, url)
        if _CANCELLED.match(row["description"]):  # which is reported as a failure
            outcome = "cancelled"
    # A status's id counts within its commit.
    return api.CiRun(f"{commit}/{row['id']}", row["context"], outcome, row["description"], url)
