"""GitHub's JSON as the records that every code host answers with."""

from datetime import datetime

from harness.hosts.api import Act, Comment, Hold, Issue, Note, Pull, PullReview, Remark, Wording
from harness.hosts.github.replies import Json

CHECKING = Hold("checking", "GitHub is still working out whether it can be merged.")
MOVED = Hold("moved", "Its branch has moved on from the commit that was to be merged.")
_HOLDS = {
    "clean": None,
    "has_hooks": None,
    "unstable": None,  # a check that is not required has not passed
    "behind": Hold("behind", "The base branch requires it to be up to date."),
    "dirty": Hold("protected", "It conflicts with the base branch."),
    "draft": Hold("protected", "It is a draft."),
    "blocked": Hold(
        "protected",
        "The base branch's protection is not satisfied: a required review, check or resolved "
        "conversation is missing, or a ruleset restricts updates.",
    ),
}


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def login(user: Json | None) -> str:
    """GraphQL leaves `[bot]` off an App's name, which a person may also have."""
    if not user:
        return "ghost"  # GitHub's name for a deleted account
    return f"{user['login']}{'[bot]' if user.get('__typename') == 'Bot' else ''}"


def issue(given: Json) -> Issue:
    return Issue(
        number=given["number"],
        title=given["title"],
        body=given.get("body") or "",
        author=login(given["user"]),
        is_open=given["state"] == "open",
        is_pull=bool(given.get("pull_request")),
        labels=tuple(one if isinstance(one, str) else one["name"] for one in given["labels"]),
    )


def wording(given: Json) -> Wording:
    edits = [
        Act(rename["id"], login(rename["actor"]), seconds(rename["createdAt"]))
        for rename in given["timelineItems"]["nodes"]
    ]
    edits += [
        Act(edit["id"], login(edit["editor"]), seconds(edit["editedAt"]))
        for edit in (given["userContentEdits"] or {"nodes": ()})["nodes"]
    ]
    return Wording(given["title"], given["body"], tuple(sorted(edits, key=lambda act: act.at)))


def comment(given: Json) -> Comment:
    created, updated = seconds(given["created_at"]), seconds(given["updated_at"])
    return Comment(given["id"], login(given["user"]), given.get("body") or "", created, updated)


def pull(given: Json) -> Pull:
    merged = given["merged_at"]
    return Pull(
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
        merged_by=login(given.get("merged_by")) if merged else "",
    )


def hold(given: Json) -> Hold | None:
    if given["state"] != "open":
        return Hold("protected", "It is already merged." if given["merged"] else "It is closed.")
    if given.get("draft"):
        return _HOLDS["draft"]
    if given.get("stack"):
        return Hold("protected", "It is part of a stack. Take it out of that, or merge it by hand.")
    if given["mergeable"] is None:
        return CHECKING
    return _HOLDS.get(given["mergeable_state"] if given["mergeable"] else "dirty", CHECKING)


def review(given: Json) -> PullReview:
    return PullReview(
        id=given["id"],
        author=login(given["user"]),
        state=given["state"].lower(),
        body=given["body"] or "",
        commit=given["commit_id"] or "",
        created=seconds(given["submitted_at"]),
        by_a_bot=(given["user"] or {}).get("type") == "Bot",
    )


def remark(given: Json) -> Remark:
    on_a_new_line = given.get("side") != "LEFT" and given.get("subject_type") != "file"
    note = Note(given["path"], (given.get("line") or 0) if on_a_new_line else 0, given["body"])
    review, made = given["pull_request_review_id"] or 0, seconds(given["created_at"])
    return Remark(given["id"], review, login(given["user"]), made, note)
