"""One repository on GitHub, as a `HostApi`."""

import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

from harness.errors import Obstacle
from harness.hosts.address import Address
from harness.hosts.api import (
    Act,
    CiRun,
    Comment,
    Hold,
    HostApi,
    HostQueue,
    Issue,
    Method,
    Note,
    NotFound,
    Outcome,
    Pull,
    PullReview,
    Remark,
    Unprocessable,
    Wording,
)
from harness.hosts.github import documents, permissions, reading
from harness.hosts.github.checks import Checks
from harness.hosts.github.client import Client
from harness.hosts.github.logins import App
from harness.hosts.github.replies import Json, UnknownField
from harness.text import clip, one_line

_TITLE_CHARACTERS = 256
_FORBIDDEN_METHOD = re.compile(
    r"(?i)(merges|merge commits) are not allowed|merge method|not contain merge commits"
    r"|can't be rebased"
)
_PASSING = re.compile(r"(?i)base branch was modified|already in progress|is not mergeable")


class GitHubApi(HostApi):
    def __init__(self, address: Address, environ: Mapping[str, str]) -> None:
        self._name, self._root = address.name, f"/repos/{address.name}"
        self._client = Client(address, environ)
        self._checks = Checks(self._client, self._root)

    def guard(self, check: Callable[[], None]) -> None:
        self._client.wire.before_a_write = check

    def requests_left(self) -> int | None:
        return self._client.requests_left

    def git_login(self, *, renew: bool = False) -> tuple[str, str]:
        token = self._client.token(renew=renew)
        return ("x-access-token" if token else "", token)

    def current_name(self) -> str:
        return str(self._get("")["full_name"])  # PyGithub follows the redirect of a read

    def default_branch(self) -> str:
        return str(self._get("")["default_branch"])

    def object_format(self) -> str:
        return "sha1"

    def lacking(self, fork: str = "") -> list[str]:
        return permissions.lacking(self._client, self._name, fork)

    def ensure_label(self, name: str, description: str) -> None:
        try:
            self._get(f"/labels/{quote(name, safe='')}")
        except NotFound:
            short = one_line(description, 100)
            try:
                self._write("POST", "/labels", name=name, color="5319e7", description=short)
            except Unprocessable as error:
                if "already_exists" not in str(error):
                    raise

    def can_write(self, user: str) -> bool:
        if not re.fullmatch(r"[\w-]+", user):  # which leaves out `name[bot]`
            return False
        try:
            found = self._get(f"/collaborators/{quote(user)}/permission")
        except NotFound:
            return False
        is_bot = (found["user"] or {}).get("type") == "Bot"
        return found["permission"] in ("admin", "write") and not is_bot

    def activity(self, since: float) -> dict[int, float]:
        # `since` stays out of the URL, so that an idle repository answers 304 whatever it is.
        newest_first = self._client.each(
            f"{self._root}/issues", state="all", sort="updated", direction="desc"
        )
        changed: dict[int, float] = {}
        for issue in newest_first:
            if (at := reading.seconds(issue["updated_at"])) < int(since):
                break
            changed.setdefault(issue["number"], at)
        return changed

    def labelled_issues(self, label: str) -> list[Issue]:
        found = self._list("/issues", labels=label, state="open", sort="created", direction="asc")
        return [issue for issue in map(reading.issue, found) if not issue.is_pull]

    def issue(self, number: int) -> Issue:
        issue = reading.issue(self._get(f"/issues/{number}"))
        if issue.number != number:
            raise NotFound(f"{self._name}#{number} has been moved to another repository.")
        return issue

    def labelling(self, number: int, label: str) -> Act | None:
        acts = [
            Act(
                str(event["id"]),
                reading.login(event["actor"]),
                reading.seconds(event["created_at"]),
            )
            for event in self._list(f"/issues/{number}/events")
            if event["event"] == "labeled" and event["label"]["name"].lower() == label.lower()
        ]
        return max(acts, key=lambda act: (act.at, int(act.id)), default=None)

    def wording(self, number: int) -> Wording:
        return reading.wording(self._query(documents.WORDING, number)["issueOrPullRequest"])

    def close(self, number: int) -> None:
        self._write("PATCH", f"/issues/{number}", state="closed")

    def comments(self, number: int) -> list[Comment]:
        return list(map(reading.comment, self._list(f"/issues/{number}/comments")))

    def add_comment(self, number: int, body: str) -> Comment:
        return reading.comment(self._write("POST", f"/issues/{number}/comments", body=body))

    def edit_comment(self, id: int, body: str) -> Comment:
        return reading.comment(self._write("PATCH", f"/issues/comments/{id}", body=body))

    def open_pulls(self) -> list[Pull]:
        found = self._list("/pulls", state="open", sort="created", direction="asc")
        return list(map(reading.pull, found))

    def pull(self, number: int) -> Pull:
        return reading.pull(self._get(f"/pulls/{number}"))

    def find_pull(self, branch_in: str, branch: str) -> Pull | None:
        head = f"{_owner(branch_in)}:{branch}"
        found = self._list("/pulls", head=head, state="all", sort="created", direction="desc")
        for pull in map(reading.pull, found):
            if (pull.branch_in.lower(), pull.branch) == (branch_in.lower(), branch):
                return self.pull(pull.number) if pull.merged_as else pull  # lists omit who merged
        return None

    def create_pull(self, branch_in: str, branch: str, base: str, title: str, body: str) -> Pull:
        source: Json = {"head": branch}
        if branch_in.lower() != self._name.lower():
            source = {"head": f"{_owner(branch_in)}:{branch}", "head_repo": branch_in}
            # An App may not let maintainers push to a fork, and is refused if it offers to.
            source["maintainer_can_modify"] = not isinstance(self._client.login, App)
        title = clip(title, _TITLE_CHARACTERS)
        made = self._write("POST", "/pulls", base=base, title=title, body=body, **source)
        return reading.pull(made)

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._write("PATCH", f"/pulls/{number}", title=clip(title, _TITLE_CHARACTERS), body=body)

    def reviews(self, number: int) -> list[PullReview]:
        found = self._list(f"/pulls/{number}/reviews")
        submitted = [reading.review(one) for one in found if one["state"] != "PENDING"]
        return sorted(submitted, key=lambda review: (review.created, review.id))

    def remarks(self, number: int) -> list[Remark]:
        return sorted(map(reading.remark, self._list(f"/pulls/{number}/comments")))

    def add_review(self, number: int, commit: str, body: str, notes: Sequence[Note]) -> PullReview:
        inline = [{**note._asdict(), "side": "RIGHT"} for note in notes if note.line]
        for note in notes:
            if not note.line:  # a review cannot be made with a comment on a whole file
                body += f"\n\n`{one_line(note.path).replace('`', '')}`:\n\n{note.body}"
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": inline}
        return reading.review(self._write("POST", f"/pulls/{number}/reviews", **review))

    def ci(self, commit: str) -> list[CiRun]:
        return self._checks.runs(commit)

    def ci_log(self, run: CiRun) -> str:
        return self._checks.log(run)

    def set_status(self, commit: str, outcome: Outcome, description: str) -> None:
        self._checks.report(commit, outcome, description)

    def hold(self, number: int) -> Hold | None:
        return reading.hold(self._get(f"/pulls/{number}"))

    def merge(self, number: int, head: str, method: Method, title: str, body: str) -> Hold | None:
        # GitHub lets an administrator past protection and the queue unasked, so look first.
        if self.queue(number) is not None:
            return Hold("protected", "The base branch takes changes only from its merge queue.")
        pull = self._get(f"/pulls/{number}")
        if pull["head"]["sha"] != head:
            return reading.MOVED
        if hold := reading.hold(pull):
            return None if pull["merged"] else hold
        path = f"{self._root}/pulls/{number}/merge"
        asked = {"sha": head, "merge_method": method, "commit_title": title, "commit_message": body}
        reply = self._client.send("PUT", path, asked)
        if reply.status == 409:
            return reading.MOVED
        if reply.status != 405:
            merged = self._client.accept(reply, "PUT", path).record().get("merged")
            return None if merged else reading.CHECKING
        said = reply.complaint()
        if _FORBIDDEN_METHOD.search(said):
            raise Obstacle(f"GitHub says: {said}. Set `merge.method` to another than `{method}`.")
        return Hold("checking" if _PASSING.search(said) else "protected", f"GitHub says: {said}.")

    def queue(self, number: int) -> HostQueue | None:
        try:
            pull = self._query(documents.QUEUE, number)["pullRequest"]
        except UnknownField:
            return None
        if not pull["isMergeQueueEnabled"]:
            return None
        commit = (pull["mergeQueueEntry"] or {}).get("headCommit") or {}
        return HostQueue(pull["isInMergeQueue"], commit.get("oid", ""))

    def enqueue(self, number: int, head: str) -> None:
        self._client.graphql(
            documents.ENQUEUE, id=self._get(f"/pulls/{number}")["node_id"], head=head
        )

    def dequeue(self, number: int) -> None:
        self._client.graphql(documents.DEQUEUE, id=self._get(f"/pulls/{number}")["node_id"])

    def _get(self, path: str) -> Json:
        return self._client.get(self._root + path).record()

    def _list(self, path: str, **query: str) -> list[Json]:
        """An item comes twice if the pages shift while they are read."""
        found = self._client.each(self._root + path, **query)
        return list({item["id"]: item for item in found}.values())

    def _write(self, method: str, path: str, /, **body: object) -> Json:
        return self._client.write(method, self._root + path, **body)

    def _query(self, document: str, number: int) -> Json:
        owner, name = self._name.split("/")
        data = self._client.graphql(document, owner=owner, name=name, number=number)
        repository: Json = data["repository"]
        return repository


def _owner(name: str) -> str:
    return name.partition("/")[0]
