"""The `HostApi` of a repository on Gitea."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any
from urllib.parse import quote

from harness.base.errors import NeedsOperatorError
from harness.base.text import one_line
from harness.hosts import api
from harness.hosts.address import RepoAddress
from harness.hosts.branch_rules import BranchRules
from harness.hosts.gitea import branch_rules, merges, parsers, permissions
from harness.hosts.gitea.client import GiteaClient, GiteaForbiddenError, GiteaServerError

_LOG_BYTES = 64 * 1024
_STATES = {"pending": "pending", "passed": "success", "failed": "failure"}

_NEWEST_PULLS = 200
_MAX_REDIRECTS = 3
_REPOSITORY_URL = re.compile(r"/api/v1/repos/([\w.-]+/[\w.-]+)/?$", re.ASCII)


class GiteaApi:
    def __init__(self, address: RepoAddress, environ: Mapping[str, str]) -> None:
        self._address = address
        self._client = GiteaClient(address, environ.get("GITEA_TOKEN", "").strip())

    def set_write_guard(self, check: Callable[[], None]) -> None:
        self._client.before_write = check

    def get_requests_left(self) -> int | None:
        return None

    def get_git_login(self, *, renew: bool = False) -> tuple[str, str]:
        """Gitea accepts any user name with a token."""
        return ("openflows", self._client.token) if self._client.token else ("", "")

    def get_current_name(self) -> str:
        """Follow the redirects: one for a renamed owner, and one for a renamed repository."""
        name = self._address.name
        for _ in range(_MAX_REDIRECTS):
            try:
                return str(self._client.get(f"/repos/{name}")["full_name"])
            except api.HostRedirectError as redirect:
                if not (moved := _REPOSITORY_URL.search(redirect.location)):
                    raise
                name = moved[1]
        raise api.HostRedirectError(f"Gitea redirects {name} in a loop. Check GITEA_URL.")

    def get_default_branch(self) -> str:
        return str(self._client.get()["default_branch"])

    def get_object_format(self) -> str:
        return "sha256" if self._client.get().get("object_format_name") == "sha256" else "sha1"

    def find_missing_permissions(self, fork: str = "") -> list[str]:
        return permissions.find_missing(self._client, self._address.name, fork)

    def may_push_workflows(self) -> bool:
        return True

    def count_approvers(self) -> int | None:
        return permissions.count_approvers(self._client)

    def ensure_label(self, name: str, description: str) -> None:
        if name not in self._list_labels() + (self._list_org_labels() or []):
            self._client.send("POST", "labels", name=name, description=description, color="#5319e7")

    def can_write(self, user: str) -> bool:
        return permissions.can_write(self._client, user)

    def list_activity(self, since: float) -> dict[api.ItemRef, float]:
        start = datetime.fromtimestamp(max(since, 0), UTC).isoformat(timespec="seconds")
        rows = self._client.paginate("issues", state="all", since=start)
        return {parsers.parse_issue(row).ref: parsers.parse_time(row["updated_at"]) for row in rows}

    def list_labelled_issues(self, label: str) -> list[api.HostIssue]:
        # Gitea's filter ignores a name that it does not know, splits one at commas, and wants all
        # labels of one name at once. So it is only a short cut, taken where it is sure to be right.
        shared = self._list_org_labels()
        is_own = shared is not None and label not in shared
        is_unique = is_own and self._list_labels().count(label) == 1
        query = {"labels": label} if is_unique and "," not in label else {}
        rows = self._client.paginate("issues", state="open", type="issues", **query)
        issues = map(parsers.parse_issue, rows)
        return sorted(issue for issue in issues if label in issue.labels and not issue.is_pull)

    def get_issue(self, number: int) -> api.HostIssue:
        return parsers.parse_issue(self._client.get(f"issues/{number}"))

    def get_label_event(self, number: int, label: str) -> api.IssueEvent | None:
        with self._check_exists_on_error(f"issues/{number}"):
            events = list(self._client.paginate(f"issues/{number}/timeline"))
        # The body is empty where the label was taken off.
        added = (row for row in events if row["type"] == "label" and row["body"])
        rows = [row for row in added if (row["label"] or {}).get("name") == label]
        row = max(rows, key=lambda row: row["id"], default=None)
        return parsers.parse_event(str(row["id"]), row["user"], row["created_at"]) if row else None

    def get_issue_text(self, number: int) -> api.IssueText:
        """The API has no history of edits, so any change to the issue may be one by its author.

        Gitea reads the clock once for a label's event and again for the issue, which may by then
        show the next second.
        """
        row = self._client.get(f"issues/{number}")
        edit = parsers.parse_event(row["updated_at"], row["user"], row["updated_at"])
        return api.IssueText(row["title"], row["body"], (edit,), grace_seconds=2)

    def list_blocking_issues(self, number: int) -> list[api.BlockingIssue]:
        try:
            rows = list(self._client.paginate(f"issues/{number}/dependencies"))
        except api.NotFoundOnHostError:  # the repository has dependencies turned off
            return []
        return [
            api.BlockingIssue((row["repository"] or {}).get("full_name", ""), row["number"])
            for row in rows
            if row["state"] == "open"
        ]

    def list_attachments(self, item: api.ItemRef) -> list[api.Attachment]:
        """Ask which files belong here: an address in the text could name another repository's."""
        path = f"issues/{item.number}"
        holders = {0: self._client.get(path)}
        holders |= {row["id"]: row for row in self._client.paginate(f"{path}/comments")}
        return [
            api.Attachment(
                comment, file["uuid"], f"{self._client.server}/attachments/{file['uuid']}"
            )
            for comment, row in holders.items()
            for file in row["assets"] or ()
        ]

    def download_attachment(self, attachment: api.Attachment, limit: int) -> bytes | None:
        return self._client.download(f"/attachments/{quote(attachment.key, safe='')}", limit)

    def close(self, item: api.ItemRef) -> None:
        if self.get_issue(item.number).is_open:
            self._client.send("PATCH", f"issues/{item.number}", state="closed")

    def list_comments(self, item: api.ItemRef) -> list[api.IssueComment]:
        with self._check_exists_on_error(f"issues/{item.number}"):
            rows = self._client.paginate(f"issues/{item.number}/comments")
            return sorted(map(parsers.parse_comment, rows))

    def add_comment(self, item: api.ItemRef, body: str) -> api.IssueComment:
        with self._check_exists_on_error(f"issues/{item.number}"):
            row = self._client.send("POST", f"issues/{item.number}/comments", body=body)
        return parsers.parse_comment(row)

    def edit_comment(self, item: api.ItemRef, id: int, body: str) -> api.IssueComment:
        return parsers.parse_comment(self._client.send("PATCH", f"issues/comments/{id}", body=body))

    def list_open_pulls(self) -> list[api.PullRequestInfo]:
        return sorted(map(parsers.parse_pull, self._client.paginate("pulls", state="open")))

    def get_pull(self, number: int) -> api.PullRequestInfo:
        pull = parsers.parse_pull(self._client.get(f"pulls/{number}"))
        if not pull.is_open:  # Gitea still reports the branch's tip, even after later pushes
            with suppress(api.NotFoundOnHostError):
                [ref] = self._client.get(f"git/refs/pull/{number}/head")
                return pull._replace(head=ref["object"]["sha"])
        return pull

    def find_pull(self, branch_in: str, branch: str) -> api.PullRequestInfo | None:
        """Search the newest and the open ones, since the API cannot filter by branch."""
        newest = islice(self._client.paginate("pulls", state="all"), _NEWEST_PULLS)
        rows = chain(newest, self._client.paginate("pulls", state="open"))
        for pull in map(parsers.parse_pull, rows):
            if pull.branch == branch and pull.branch_in.lower() == branch_in.lower():
                return self.get_pull(pull.number)
        return None

    def create_pull(
        self, repo: str, branch: str, base: str, title: str, body: str, *, editable: bool = True
    ) -> api.PullRequestInfo:
        is_here = repo.lower() == self._address.name.lower()
        head = branch if is_here else f"{repo.partition('/')[0]}:{branch}"
        pull: dict[str, object] = {"head": head, "base": base, "title": title, "body": body}
        pull |= {} if editable else {"allow_maintainer_edit": False}
        return parsers.parse_pull(self._client.send("POST", "pulls", **pull))

    def is_open_to_pushes(self, pull: api.PullRequestInfo) -> bool:
        if pull.branch_in.lower() != self._address.name.lower():
            return bool(self._client.get(f"pulls/{pull.number}")["allow_maintainer_edit"])
        return not self._client.get(f"branches/{quote(pull.branch)}")["protected"]

    def was_pushed_before(self, pull: api.PullRequestInfo, comment: api.IssueComment) -> bool:
        """Pushes and comments are numbered together. A push is listed a moment after it is made."""
        events = self._client.paginate(f"issues/{pull.number}/timeline")
        pushes = (row for row in events if row["type"] == "pull_push")
        last = max(pushes, key=lambda row: row["id"], default=None)
        if last is None or last["id"] > comment.id:
            return False
        return bool((json.loads(last["body"])["commit_ids"] or [""])[-1] == pull.head)

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._client.send("PATCH", f"pulls/{number}", title=title, body=body)

    def list_reviews(self, number: int) -> list[api.PullRequestReview]:
        return parsers.parse_reviews(self._client.paginate(f"pulls/{number}/reviews"))

    def list_inline_comments(self, number: int) -> list[api.InlineComment]:
        """Gitea names no threads. Its page shows the comments on one line as one."""
        reviews = self._client.paginate(f"pulls/{number}/reviews")
        comments = sorted(
            parsers.parse_inline_comment(row, review["id"])
            for review in reviews
            if review["comments_count"] and review["state"] in parsers.REVIEW_STATES
            for row in self._client.paginate(f"pulls/{number}/reviews/{review['id']}/comments")
        )
        first = {comment.note[:2]: comment.id for comment in reversed(comments)}
        return [
            comment
            if comment.id == (id := first[comment.note[:2]])
            else comment._replace(reply_to=id)
            for comment in comments
        ]

    def add_review(
        self, number: int, commit: str, body: str, notes: Sequence[api.InlineCommentDraft]
    ) -> api.PullRequestReview:
        # An unknown commit would leave a draft behind, on which every later review would fail.
        self._client.get(f"git/commits/{commit}", stat="false", files="false")
        if self._has_draft(number):
            raise api.HostRejectedError(
                f"The user of GITEA_TOKEN has a pending review of pull request {number}, which "
                "Gitea would publish with ours. Submit it or delete it."
            )
        inline = [{"path": n.path, "new_position": n.line, "body": n.body} for n in notes]
        review = {"event": "COMMENT", "commit_id": commit, "body": body, "comments": inline}
        return parsers.parse_review(self._client.send("POST", f"pulls/{number}/reviews", **review))

    def reply_on_thread(
        self, number: int, commit: str, first: api.InlineComment, body: str
    ) -> None:
        """Gitea 1.25's API has no replies, so this comments on the same line."""
        self.add_review(number, commit, "", [first.note._replace(body=body)])

    def resolve_threads(self, number: int, threads: Collection[int]) -> None:
        """Gitea 1.25's API has no way to, and none of its rules asks for it."""

    def list_ci_runs(self, commit: str) -> list[api.CiRun]:
        rows = self._client.paginate(f"commits/{commit}/status", "statuses")
        theirs = (row for row in rows if row["context"] != api.STATUS_NAME)
        runs = (parsers.parse_ci_run(row, commit, self._address.server) for row in theirs)
        passed_or_latest = (self._prefer_earlier_pass(commit, run) for run in runs)
        return sorted(passed_or_latest, key=lambda run: run.name)

    def get_ci_log(self, run: api.CiRun) -> str:
        with suppress(GiteaForbiddenError, api.NotFoundOnHostError):  # only owners may list runs
            if job := self._find_job(run):
                end = self._client.read_tail(f"actions/jobs/{job['id']}/logs", _LOG_BYTES)
                return end.decode(errors="ignore")
        return ""

    def has_unseen_red_check(self, number: int) -> bool:
        return False

    def rerun_ci(self, rerun_id: str) -> str:
        return "Gitea's API cannot rerun a job."

    def get_branch_rules(self, branch: str) -> BranchRules:
        try:
            return branch_rules.read_rules(self._client, branch)
        except (LookupError, TypeError):
            why = f"Gitea at {self._client.server} does not describe its branches as 1.25 does."
            raise NeedsOperatorError(why) from None

    def set_status(self, commit: str, outcome: api.CiOutcome, description: str) -> None:
        status = {"state": _STATES[outcome], "description": one_line(description)}
        with self._check_exists_on_error(f"git/commits/{commit}"):
            self._client.send("POST", f"statuses/{commit}", context=api.STATUS_NAME, **status)

    def find_merge_blocker(self, number: int) -> api.MergeBlocker | None:
        return merges.find_blocker(self._client, number)

    def merge(
        self, number: int, head: str, method: api.MergeMethod, title: str, body: str
    ) -> api.MergeBlocker | None:
        return merges.merge(self._client, number, head, method, title, body)

    def get_queue_status(self, number: int) -> api.HostQueueStatus | None:
        return None

    def enqueue(self, number: int, head: str) -> None:
        raise api.HostRejectedError("Gitea has no merge queue.")

    def dequeue(self, number: int) -> None:
        raise api.HostRejectedError("Gitea has no merge queue.")

    @contextmanager
    def _check_exists_on_error(self, path: str) -> Iterator[None]:
        """Turn the server error that Gitea gives for a missing issue or commit into a 404."""
        try:
            yield
        except GiteaServerError:
            self._client.get(path)
            raise

    def _prefer_earlier_pass(self, commit: str, run: api.CiRun) -> api.CiRun:
        """Return the pass that a cancelled run has replaced, if it has replaced one."""
        if run.outcome != "cancelled":
            return run
        for row in self._client.paginate(f"statuses/{commit}"):
            if (row["context"], row["status"]) == (run.name, "success"):
                return parsers.parse_ci_run(row, commit, self._address.server)
        return run

    def _has_draft(self, number: int) -> bool:
        rows = self._client.paginate(f"pulls/{number}/reviews")
        authors = [parsers.parse_login(row["user"]) for row in rows if row["state"] == "PENDING"]
        if not authors:
            return False
        try:  # the server's administrators see everyone's drafts, and other users only their own
            return parsers.parse_login(self._client.get("/user")) in authors
        except GiteaForbiddenError:
            return True

    def _list_labels(self) -> list[str]:
        return [row["name"] for row in self._client.paginate("labels")]

    def _list_org_labels(self) -> list[str] | None:
        """List the organisation's labels. None if the token may not read them."""
        owner = self._address.name.partition("/")[0]
        try:
            return [row["name"] for row in self._client.paginate(f"/orgs/{owner}/labels")]
        except api.NotFoundOnHostError:  # the owner is a person
            return []
        except GiteaForbiddenError:
            return None

    def _find_job(self, run: api.CiRun) -> Any:
        """Find the Actions job behind a status, which names it only by the URL of its page."""
        if not (page := parsers.ACTIONS_JOB.search(run.url)) or not self._client.token:
            return None
        commit = run.id.partition("/")[0]
        for row in self._client.paginate("actions/runs", "workflow_runs", head_sha=commit):
            for job in self._client.paginate(f"actions/runs/{row['id']}/jobs", "jobs"):
                if job["html_url"].endswith(page[0]):
                    return job
        return None
