"""Parses GitHub's JSON into the records of `harness.hosts.api`."""

from datetime import datetime

from harness.hosts import api
from harness.hosts.github.replies import Json

CHECKING = api.MergeBlocker("checking", "GitHub is still working out whether it can be merged.")
MOVED = api.MergeBlocker("moved", "Its branch has moved on from the commit that was to be merged.")
QUEUE_ONLY = api.MergeBlocker(
    "protected", "The base branch takes changes only from its merge queue."
)
_STACKED = api.MergeBlocker("protected", "It is part of a stack. Unstack it, or merge it by hand.")
_BLOCKERS = {
    "clean": None,
    "has_hooks": None,
    "unstable": None,  # a check that is not required has not passed
    "behind": api.MergeBlocker("behind", "The base branch requires it to be up to date."),
    "dirty": api.MergeBlocker("protected", "It conflicts with the base branch."),
    "draft": api.MergeBlocker("protected", "It is a draft."),
    "blocked": api.MergeBlocker(
        "protected",
        "The base branch's protection is not satisfied: a required review, check or resolved "
        "conversation is missing, or a ruleset restricts updates. `/openflows approve` does not "
        "count as a review there.",
        may_need_reviews=True,
    ),
}


def parse_time(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def parse_login(user: Json | None) -> str:
    """Return a user's name. GraphQL leaves `[bot]` off an App's, which a person may also have."""
    if not user:
        return "ghost"  # GitHub's name for a deleted account
    return f"{user['login']}{'[bot]' if user.get('__typename') == 'Bot' else ''}"


def parse_issue(data: Json) -> api.HostIssue:
    return api.HostIssue(
        number=data["number"],
        title=data["title"],
        body=data.get("body") or "",
        author=parse_login(data["user"]),
        is_open=data["state"] == "open",
        is_pull=bool(data.get("pull_request")),
        labels=tuple(one if isinstance(one, str) else one["name"] for one in data["labels"]),
    )


def parse_event(id: str, actor: Json | None, time: str) -> api.IssueEvent:
    return api.IssueEvent(id, parse_login(actor), parse_time(time))


def parse_issue_text(data: Json) -> api.IssueText:
    renames = data["timelineItems"]["nodes"]
    edits = (data["userContentEdits"] or {"nodes": ()})["nodes"]
    events = [parse_event(row["id"], row["actor"], row["createdAt"]) for row in renames]
    events += [parse_event(row["id"], row["editor"], row["editedAt"]) for row in edits]
    return api.IssueText(data["title"], data["body"], tuple(sorted(events, key=lambda e: e.at)))


def parse_comment(data: Json) -> api.IssueComment:
    created, updated = parse_time(data["created_at"]), parse_time(data["updated_at"])
    return api.IssueComment(
        data["id"], parse_login(data["user"]), data.get("body") or "", created, updated
    )


def parse_pull(data: Json) -> api.PullRequestInfo:
    merged = data["merged_at"]
    return api.PullRequestInfo(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data["body"] or "",
        is_open=data["state"] == "open",
        is_draft=bool(data.get("draft")),
        base=data["base"]["ref"],
        branch=data["head"]["ref"],
        branch_in=(data["head"]["repo"] or {}).get("full_name", ""),
        head=data["head"]["sha"],
        merged_as=data["merge_commit_sha"] if merged else "",
        merged_by=parse_login(data.get("merged_by")) if merged else "",
    )


def parse_blocker(data: Json) -> api.MergeBlocker | None:
    if data["state"] != "open":
        why = "It is already merged." if data["merged"] else "It is closed."
        return api.MergeBlocker("protected", why)
    if data.get("draft"):
        return _BLOCKERS["draft"]
    if data.get("stack"):
        return _STACKED
    if data["mergeable"] is None:
        return CHECKING
    return _BLOCKERS.get(data["mergeable_state"] if data["mergeable"] else "dirty", CHECKING)


def parse_review(data: Json) -> api.PullRequestReview:
    return api.PullRequestReview(
        id=data["id"],
        author=parse_login(data["user"]),
        state=data["state"].lower(),
        body=data["body"] or "",
        commit=data["commit_id"] or "",
        created=parse_time(data["submitted_at"]),
        by_a_bot=(data["user"] or {}).get("type") == "Bot",
    )


def parse_inline_comment(data: Json) -> api.InlineComment:
    on_a_new_line = data.get("side") != "LEFT" and data.get("subject_type") != "file"
    line = (data.get("line") or 0) if on_a_new_line else 0
    note = api.InlineCommentDraft(data["path"], line, data["body"])
    review, made = data["pull_request_review_id"] or 0, parse_time(data["created_at"])
    author, reply_to = parse_login(data["user"]), data.get("in_reply_to_id") or 0
    return api.InlineComment(data["id"], review, author, made, note, reply_to)
