"""GitHub's JSON as the records that every code host answers with."""

from datetime import datetime

from harness.hosts.api import (
    HostIssue,
    InlineComment,
    InlineCommentDraft,
    IssueComment,
    IssueEvent,
    IssueText,
    MergeBlocker,
    PullRequestInfo,
    PullRequestReview,
)
from harness.hosts.github.replies import Json

CHECKING = MergeBlocker("checking", "GitHub is still working out whether it can be merged.")
MOVED = MergeBlocker("moved", "Its branch has moved on from the commit that was to be merged.")
_BLOCKERS = {
    "clean": None,
    "has_hooks": None,
    "unstable": None,  # a check that is not required has not passed
    "behind": MergeBlocker("behind", "The base branch requires it to be up to date."),
    "dirty": MergeBlocker("protected", "It conflicts with the base branch."),
    "draft": MergeBlocker("protected", "It is a draft."),
    "blocked": MergeBlocker(
        "protected",
        "The base branch's protection is not satisfied: a required review, check or resolved "
        "conversation is missing, or a ruleset restricts updates.",
    ),
}


def parse_time(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def parse_login(user: Json | None) -> str:
    """GraphQL leaves `[bot]` off an App's name, which a person may also have."""
    if not user:
        return "ghost"  # GitHub's name for a deleted account
    return f"{user['login']}{'[bot]' if user.get('__typename') == 'Bot' else ''}"


def parse_issue(given: Json) -> HostIssue:
    return HostIssue(
        number=given["number"],
        title=given["title"],
        body=given.get("body") or "",
        author=parse_login(given["user"]),
        is_open=given["state"] == "open",
        is_pull=bool(given.get("pull_request")),
        labels=tuple(one if isinstance(one, str) else one["name"] for one in given["labels"]),
    )


def parse_issue_text(given: Json) -> IssueText:
    edits = [
        IssueEvent(rename["id"], parse_login(rename["actor"]), parse_time(rename["createdAt"]))
        for rename in given["timelineItems"]["nodes"]
    ]
    edits += [
        IssueEvent(edit["id"], parse_login(edit["editor"]), parse_time(edit["editedAt"]))
        for edit in (given["userContentEdits"] or {"nodes": ()})["nodes"]
    ]
    return IssueText(given["title"], given["body"], tuple(sorted(edits, key=lambda act: act.at)))


def parse_comment(given: Json) -> IssueComment:
    created, updated = parse_time(given["created_at"]), parse_time(given["updated_at"])
    return IssueComment(
        given["id"], parse_login(given["user"]), given.get("body") or "", created, updated
    )


def parse_pull(given: Json) -> PullRequestInfo:
    merged = given["merged_at"]
    return PullRequestInfo(
        number=given["number"],
        url=given["html_url"],
        title=given["title"],
        body=given["body"] or "",
        is_open=given["state"] == "open",
        is_draft=bool(given.get("draft")),
        base=given["base"]["ref"],
        branch=given["head"]["ref"],
        branch_in=(given["head"]["repo"] or {}).get("full_name", ""),
        head=given["head"]["sha"],
        merged_as=given["merge_commit_sha"] if merged else "",
        merged_by=parse_login(given.get("merged_by")) if merged else "",
    )


def parse_blocker(given: Json) -> MergeBlocker | None:
    if given["state"] != "open":
        return MergeBlocker(
            "protected", "It is already merged." if given["merged"] else "It is closed."
        )
    if given.get("draft"):
        return _BLOCKERS["draft"]
    if given.get("stack"):
        return MergeBlocker(
            "protected", "It is part of a stack. Take it out of that, or merge it by hand."
        )
    if given["mergeable"] is None:
        return CHECKING
    return _BLOCKERS.get(given["mergeable_state"] if given["mergeable"] else "dirty", CHECKING)


def parse_review(given: Json) -> PullRequestReview:
    return PullRequestReview(
        id=given["id"],
        author=parse_login(given["user"]),
        state=given["state"].lower(),
        body=given["body"] or "",
        commit=given["commit_id"] or "",
        created=parse_time(given["submitted_at"]),
        by_a_bot=(given["user"] or {}).get("type") == "Bot",
    )


def parse_inline_comment(given: Json) -> InlineComment:
    on_a_new_line = given.get("side") != "LEFT" and given.get("subject_type") != "file"
    note = InlineCommentDraft(
        given["path"], (given.get("line") or 0) if on_a_new_line else 0, given["body"]
    )
    review, made = given["pull_request_review_id"] or 0, parse_time(given["created_at"])
    return InlineComment(given["id"], review, parse_login(given["user"]), made, note)
