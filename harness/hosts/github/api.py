"""The `HostApi` of a repository on GitHub."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from harness.base.errors import NeedsOperatorError
from harness.base.http import read_within
from harness.base.text import clip, one_line
from harness.hosts import api
from harness.hosts.address import RepoAddress
from harness.hosts.branch_rules import BranchRules
from harness.hosts.github import branch_rules, graphql, parsers, permissions
from harness.hosts.github.attachments import find_attachments
from harness.hosts.github.checks import GitHubChecks
from harness.hosts.github.client import GitHubClient
from harness.hosts.github.logins import GitHubAppLogin
from harness.hosts.github.replies import Json, MissingScopeError, UnknownGraphqlFieldError

_TITLE_CHARACTERS = 256
_FORBIDDEN_METHOD = re.compile(
    r"(?i)(merges|merge commits) are not allowed|merge method|not contain merge commits"
    r"|can't be rebased"
)
_TRANSIENT = re.compile(r"(?i)base branch was modified|already in progress|is not mergeable")


class GitHubApi(api.HostApi):
    def __init__(self, address: RepoAddress, environ: Mapping[str, str]) -> None:
        self._name, self._root = address.name, f"/repos/{address.name}"
        self._server = address.server
        self._client = GitHubClient(address, environ)
        self._checks = GitHubChecks(self._client, self._root)

    def set_write_guard(self, check: Callable[[], None]) -> None:
        self._client.transport.before_write = check

    def get_requests_left(self) -> int | None:
        return self._client.requests_left

    def get_git_login(self, *, renew: bool = False) -> tuple[str, str]:
        token = self._client.get_token(renew=renew)
        return ("x-access-token" if token else "", token)

    def get_current_name(self) -> str:
        return str(self._get("")["full_name"])  # PyGithub follows the redirect of a read

    def get_default_branch(self) -> str:
        return str(self._get("")["default_branch"])

    def get_object_format(self) -> str:
        return "sha1"

    def find_missing_permissions(self, fork: str = "") -> list[str]:
        return permissions.find_missing(self._client, self._name, fork)

    def may_push_workflows(self) -> bool:
        return permissions.may_push_workflows(self._client, self._name)

    def count_approvers(self) -> int | None:
        return permissions.count_approvers(self._client, self._name)

    def ensure_label(self, name: str, description: str) -> None:
        try:
            self._get(f"/labels/{quote(name, safe='')}")
        except api.NotFoundOnHostError:
            short = one_line(description, 100)
            try:
                self._write("POST", "/labels", name=name, color="5319e7", description=short)
            except api.HostRejectedError as error:
                if "already_exists" not in str(error):
                    raise

    def can_write(self, user: str) -> bool:
        if not re.fullmatch(r"[\w-]+", user):  # which leaves out `name[bot]`
            return False
        try:
            found = self._get(f"/collaborators/{quote(user)}/permission")
        except api.NotFoundOnHostError:
            return False
        is_bot = (found["user"] or {}).get("type") == "Bot"
        return found["permission"] in ("admin", "write") and not is_bot

    def list_activity(self, since: float) -> dict[api.ItemRef, float]:
        # `since` stays out of the URL, so that an idle repository answers 304 whatever it is.
        order = {"sort": "updated", "direction": "desc"}
        newest_first = self._client.paginate(f"{self._root}/issues", state="all", **order)
        changed: dict[api.ItemRef, float] = {}
        for issue in newest_first:
            if (at := parsers.parse_time(issue["updated_at"])) < int(since):
                break
            changed.setdefault(parsers.parse_issue(issue).ref, at)
        return changed

    def list_labelled_issues(self, label: str) -> list[api.HostIssue]:
        found = self._list("/issues", labels=label, state="open", sort="created", direction="asc")
        return [issue for issue in map(parsers.parse_issue, found) if not issue.is_pull]

    def get_issue(self, number: int) -> api.HostIssue:
        issue = parsers.parse_issue(self._get(f"/issues/{number}"))
        if issue.number != number:
            raise api.NotFoundOnHostError(f"{self._name}#{number} was moved to another repository.")
        return issue

    def get_label_event(self, number: int, label: str) -> api.IssueEvent | None:
        events = [
            parsers.parse_event(str(row["id"]), row["actor"], row["created_at"])
            for row in self._list(f"/issues/{number}/events")
            if row["event"] == "labeled" and row["label"]["name"].lower() == label.lower()
        ]
        return max(events, key=lambda event: (event.at, int(event.id)), default=None)

    def get_issue_text(self, number: int) -> api.IssueText:
        issue = self._query(graphql.ISSUE_TEXT, number)["issueOrPullRequest"]
        return parsers.parse_issue_text(issue)

    def list_blocking_issues(self, number: int) -> list[api.BlockingIssue]:
        try:
            rows = self._list(f"/issues/{number}/dependencies/blocked_by")
        except api.NotFoundOnHostError:  # an Enterprise server from before dependencies
            return []
        return [
            api.BlockingIssue(row["repository_url"].rpartition("/repos/")[2], row["number"])
            for row in rows
            if row["state"] == "open"
        ]

    def list_attachments(self, item: api.ItemRef) -> list[api.Attachment]:
        path = f"{self._root}/issues/{item.number}"
        holders = {0: self._client.get(path, rendered=True).parse_object()}
        comments = self._client.paginate_rendered(f"{path}/comments")
        holders |= {row["id"]: row for row in comments}
        return [
            found
            for comment, row in holders.items()
            for found in find_attachments(comment, row.get("body_html") or "", self._server)
        ]

    def download_attachment(self, attachment: api.Attachment, limit: int) -> bytes | None:
        chunks = self._client.transport.download(attachment.url, follow_redirects=False)
        return read_within(chunks, limit) or None

    def close(self, item: api.ItemRef) -> None:
        self._write("PATCH", f"/issues/{item.number}", state="closed")

    def list_comments(self, item: api.ItemRef) -> list[api.IssueComment]:
        return list(map(parsers.parse_comment, self._list(f"/issues/{item.number}/comments")))

    def add_comment(self, item: api.ItemRef, body: str) -> api.IssueComment:
        made = self._write("POST", f"/issues/{item.number}/comments", body=body)
        return parsers.parse_comment(made)

    def edit_comment(self, item: api.ItemRef, id: int, body: str) -> api.IssueComment:
        return parsers.parse_comment(self._write("PATCH", f"/issues/comments/{id}", body=body))

    def list_open_pulls(self) -> list[api.PullRequestInfo]:
        found = self._list("/pulls", state="open", sort="created", direction="asc")
        return list(map(parsers.parse_pull, found))

    def get_pull(self, number: int) -> api.PullRequestInfo:
        return parsers.parse_pull(self._get(f"/pulls/{number}"))

    def find_pull(self, branch_in: str, branch: str) -> api.PullRequestInfo | None:
        head = f"{branch_in.partition('/')[0]}:{branch}"
        found = self._list("/pulls", head=head, state="all", sort="created", direction="desc")
        for pull in map(parsers.parse_pull, found):
            if (pull.branch_in.lower(), pull.branch) == (branch_in.lower(), branch):
                return self.get_pull(pull.number) if pull.merged_as else pull  # for `merged_by`
        return None

    def create_pull(
        self, repo: str, branch: str, base: str, title: str, body: str, *, editable: bool = True
    ) -> api.PullRequestInfo:
        source: Json = {"head": branch}
        if repo.lower() != self._name.lower():
            source = {"head": f"{repo.partition('/')[0]}:{branch}", "head_repo": repo}
            # An App may not let maintainers push to a fork, and is refused if it offers to.
            is_an_app = isinstance(self._client.login, GitHubAppLogin)
            source["maintainer_can_modify"] = editable and not is_an_app
        title = clip(title, _TITLE_CHARACTERS)
        made = self._write("POST", "/pulls", base=base, title=title, body=body, **source)
        return parsers.parse_pull(made)

    def is_open_to_pushes(self, pull: api.PullRequestInfo) -> bool:
        if pull.branch_in.lower() != self._name.lower():
            return bool(self._get(f"/pulls/{pull.number}")["maintainer_can_modify"])
        return not self._get(f"/branches/{quote(pull.branch, safe='')}")["protected"]

    def was_pushed_before(self, pull: api.PullRequestInfo, comment: api.IssueComment) -> bool:
        """A commit's own dates can be forged. The activity of its branch has the server's."""
        query = urlencode({"ref": f"refs/heads/{pull.branch}", "per_page": 1})
        try:
            latest = self._client.get(f"/repos/{pull.branch_in}/activity?{query}").parse_list()
        except (api.NotFoundOnHostError, MissingScopeError):  # a fork that this login cannot see
            return False
        return any(
            row["after"] == pull.head and parsers.parse_time(row["timestamp"]) < comment.created
            for row in latest[:1]
        )

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._write("PATCH", f"/pulls/{number}", title=clip(title, _TITLE_CHARACTERS), body=body)

    def list_reviews(self, number: int) -> list[api.PullRequestReview]:
        found = self._list(f"/pulls/{number}/reviews")
        submitted = [parsers.parse_review(one) for one in found if one["state"] != "PENDING"]
        return sorted(submitted, key=lambda review: (review.created, review.id))

    def list_inline_comments(self, number: int) -> list[api.InlineComment]:
        return sorted(map(parsers.parse_inline_comment, self._list(f"/pulls/{number}/comments")))

    def add_review(
        self, number: int, commit: str, body: str, notes: Sequence[api.InlineCommentDraft]
    ) -> api.PullRequestReview:
        inline = [{**note._asdict(), "side": "RIGHT"} for note in notes if note.line]
        for note in notes:
            if not note.line:  # a review cannot be made with a comment on a whole file
                body += f"\n\n`{one_line(note.path).replace('`', '')}`:\n\n{note.body}"
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": inline}
        return parsers.parse_review(self._write("POST", f"/pulls/{number}/reviews", **review))

    def reply_on_thread(
        self, number: int, commit: str, first: api.InlineComment, body: str
    ) -> None:
        self._write("POST", f"/pulls/{number}/comments/{first.id}/replies", body=body)

    def resolve_threads(self, number: int, threads: Collection[int]) -> None:
        for thread in self._list_unresolved_threads(number):
            ids = (int(first["fullDatabaseId"]) for first in thread["comments"]["nodes"])
            if thread["viewerCanResolve"] and next(ids, 0) in threads:
                self._client.graphql(graphql.RESOLVE, id=thread["id"])

    def list_ci_runs(self, commit: str) -> list[api.CiRun]:
        return self._checks.list_runs(commit)

    def get_ci_log(self, run: api.CiRun) -> str:
        return self._checks.read_log(run)

    def has_unseen_red_check(self, number: int) -> bool:
        if self._checks.sees_check_runs:
            return False
        return bool(self._get(f"/pulls/{number}")["mergeable_state"] == "unstable")

    def rerun_ci(self, rerun_id: str) -> str:
        return self._checks.rerun(rerun_id)

    def get_branch_rules(self, branch: str) -> BranchRules:
        return branch_rules.read_rules(self._client, self._root, branch)

    def set_status(self, commit: str, outcome: api.CiOutcome, description: str) -> None:
        self._checks.report(commit, outcome, description)

    def find_merge_blocker(self, number: int) -> api.MergeBlocker | None:
        return parsers.parse_blocker(self._get(f"/pulls/{number}"))

    def merge(
        self, number: int, head: str, method: api.MergeMethod, title: str, body: str
    ) -> api.MergeBlocker | None:
        # GitHub lets an administrator past protection and the queue unasked, so look first.
        if self.get_queue_status(number) is not None:
            return parsers.QUEUE_ONLY
        pull = self._get(f"/pulls/{number}")
        if pull["head"]["sha"] != head:
            return parsers.MOVED
        if blocker := parsers.parse_blocker(pull):
            return None if pull["merged"] else blocker
        path = f"{self._root}/pulls/{number}/merge"
        asked = {"sha": head, "merge_method": method, "commit_title": title, "commit_message": body}
        reply = self._client.send("PUT", path, asked)
        if reply.status == 409:
            return parsers.MOVED
        if reply.status != 405:
            merged = self._client.check_status(reply, "PUT", path).parse_object().get("merged")
            return None if merged else parsers.CHECKING
        reason = reply.describe_error()
        message = f"GitHub says: {reason}."
        if _FORBIDDEN_METHOD.search(reason):
            raise NeedsOperatorError(f"{message} Set `merge.method` to another than `{method}`.")
        return api.MergeBlocker("checking" if _TRANSIENT.search(reason) else "protected", message)

    def get_queue_status(self, number: int) -> api.HostQueueStatus | None:
        try:
            pull = self._query(graphql.QUEUE, number)["pullRequest"]
        except UnknownGraphqlFieldError:
            return None
        if not pull["isMergeQueueEnabled"]:
            return None
        commit = (pull["mergeQueueEntry"] or {}).get("headCommit") or {}
        return api.HostQueueStatus(pull["isInMergeQueue"], commit.get("oid", ""))

    def enqueue(self, number: int, head: str) -> None:
        node = self._get(f"/pulls/{number}")["node_id"]
        self._client.graphql(graphql.ENQUEUE, id=node, head=head)

    def dequeue(self, number: int) -> None:
        self._client.graphql(graphql.DEQUEUE, id=self._get(f"/pulls/{number}")["node_id"])

    def _get(self, path: str) -> Json:
        return self._client.get(self._root + path).parse_object()

    def _list(self, path: str, **query: str) -> list[Json]:
        """List all items, once each: an item comes twice if the pages shift during the read."""
        found = self._client.paginate(self._root + path, **query)
        return list({item["id"]: item for item in found}.values())

    def _write(self, method: str, path: str, /, **body: object) -> Json:
        return self._client.write(method, self._root + path, **body)

    def _list_unresolved_threads(self, number: int) -> list[Json]:
        threads, page = [], {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            pull = self._query(graphql.THREADS, number, after=page["endCursor"])["pullRequest"]
            threads += pull["reviewThreads"]["nodes"]
            page = pull["reviewThreads"]["pageInfo"]
        return [thread for thread in threads if not thread["isResolved"]]

    def _query(self, document: str, number: int, **more: object) -> Any:
        owner, name = self._name.split("/")
        reply = self._client.graphql(document, owner=owner, name=name, number=number, **more)
        return reply["repository"]
