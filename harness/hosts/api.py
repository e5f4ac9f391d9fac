"""The API of a code host's server, and the records that it returns, for any vendor.

An adapter only translates: it retries no write, waits out no rate limit, and follows every page.
It raises UnavailableError for throttling, server errors and lost replies, and NeedsOperatorError,
with the fix, for a refused credential or permission.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, Protocol

from harness.base.errors import NeedsOperatorError
from harness.hosts.branch_rules import STATUS_NAME as STATUS_NAME
from harness.hosts.branch_rules import BranchRules

# OpenFlows may share its account with a person, so the author does not identify its posts.
MARKER_PREFIX = "<!-- openflows:"
MAX_BODY_CHARACTERS = 60_000  # GitHub takes 65,536

CiOutcome = Literal["pending", "passed", "failed"]
CiRunOutcome = CiOutcome | Literal["cancelled"]
MergeMethod = Literal["squash", "merge", "rebase"]


class NotFoundOnHostError(NeedsOperatorError):
    """The server has no such thing, or hides it from this credential."""


class HostRedirectError(NeedsOperatorError):
    """The server redirects, as after a rename or transfer. A redirect is never followed."""

    def __init__(self, message: str, location: str = "") -> None:
        super().__init__(message)
        self.location = location


class HostRejectedError(NeedsOperatorError):
    """The server understood the request and rejected it."""


class WorkflowPushRefusedError(NeedsOperatorError):
    """A push holds a workflow file that is new to the repository, and the login may push none."""


class ItemRef(NamedTuple):
    """An issue or a pull request. Some hosts number the two kinds separately."""

    kind: Literal["issue", "pull"]
    number: int

    @classmethod
    def issue(cls, number: int) -> "ItemRef":
        return cls("issue", number)

    @classmethod
    def pull(cls, number: int) -> "ItemRef":
        return cls("pull", number)


class HostIssue(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    is_pull: bool  # where the two kinds share their numbers, a pull request is an issue too
    labels: tuple[str, ...]

    @property
    def ref(self) -> ItemRef:
        return ItemRef("pull" if self.is_pull else "issue", self.number)

    def has_label(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.labels)


class IssueEvent(NamedTuple):
    """A label being set, or an edit. Times are seconds since the epoch, by the server's clock."""

    id: str
    actor: str
    at: float


class IssueText(NamedTuple):
    """An issue's text, read together with who may have changed its title or body."""

    title: str
    body: str
    edits: tuple[IssueEvent, ...]
    # Where setting a label counts as an edit too: the seconds in which an edit may be just that.
    grace_seconds: int = 0

    def list_editors_since(self, labelled_at: float) -> list[str]:
        return [edit.actor for edit in self.edits if edit.at >= labelled_at + self.grace_seconds]


class IssueComment(NamedTuple):
    id: int
    author: str
    body: str
    created: float
    updated: float


class Attachment(NamedTuple):
    """A file that was uploaded to the code host with an issue, or with one of its comments."""

    comment: int  # 0: with the issue's own text
    key: str  # the part of its address by which the text refers to it
    url: str  # may be signed, and good only for minutes


class BlockingIssue(NamedTuple):
    repository: str  # OWNER/REPO; empty if this credential may not see it
    number: int


class InlineCommentDraft(NamedTuple):
    """A comment on a line of a file's new version. Line 0: on the file, or on an outdated line."""

    path: str
    line: int
    body: str


class InlineComment(NamedTuple):
    """A posted inline comment. A reply may be filed under the review that it replies to."""

    id: int
    review: int
    author: str
    created: float
    note: InlineCommentDraft
    reply_to: int = 0  # the first comment of its thread, unless this is the first

    @property
    def thread(self) -> int:
        return self.reply_to or self.id


class PullRequestReview(NamedTuple):
    """A submitted review. Drafts and requests for a review are left out."""

    id: int
    author: str
    state: Literal["approved", "changes_requested", "commented", "dismissed"]
    body: str
    commit: str
    created: float
    by_a_bot: bool = False


class PullRequestInfo(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    is_open: bool
    is_draft: bool
    base: str
    branch: str
    branch_in: str  # OWNER/REPO; empty if that fork is gone
    head: str
    merged_as: str = ""  # the base's commit after the merge; never a test merge
    merged_by: str = ""


class CiRun(NamedTuple):
    """The latest CI result under one name. A skipped run has passed.

    It is cancelled only if no run of that name has passed.
    """

    id: str
    name: str
    outcome: CiRunOutcome
    summary: str
    url: str
    rerun_id: str = ""  # for `rerun_ci`; empty if it cannot be rerun, or has been already


class MergeBlocker(NamedTuple):
    """Why a pull request cannot be merged now."""

    kind: Literal["checking", "behind", "moved", "protected"]  # moved: not the pinned head
    why: str
    may_need_reviews: bool = False  # the branch's rules may tell more than `why` does


class HostQueueStatus(NamedTuple):
    """Where a pull request stands in the host's own merge queue."""

    entered: bool
    commit: str = ""  # what the queue is testing, once it has made it


class HostApi(Protocol):
    """The operations on one repository."""

    def set_write_guard(self, check: Callable[[], None]) -> None:
        """Call `check` as late as can be before each write is sent. It raises to prevent it.

        The server itself cannot refuse a process that has lost its lease or its lock.
        """

    def get_requests_left(self) -> int | None:
        """Return the remaining rate limit, as of the latest reply. None if the host states none."""

    def get_git_login(self, *, renew: bool = False) -> tuple[str, str]:
        """Return a user name and a password for git over HTTP."""

    def get_current_name(self) -> str:
        """Return OWNER/REPO, which differs from the address after a rename or transfer."""

    def get_default_branch(self) -> str: ...

    def get_object_format(self) -> str:
        """Return `sha1` or `sha256`, even if the repository has no commit yet."""

    def find_missing_permissions(self, fork: str = "") -> list[str]:
        """Return a sentence for each permission known to be missing, here or in `fork`."""

    def may_push_workflows(self) -> bool:
        """Return False only if the login is known to lack a permission for CI files."""

    def count_approvers(self) -> int | None:
        """Count the people with write access, but for the login's own user. None if not told."""

    def ensure_label(self, name: str, description: str) -> None: ...

    def can_write(self, user: str) -> bool: ...

    def list_activity(self, since: float) -> dict[ItemRef, float]:
        """Map each issue and pull request that has changed since then to when it last did."""

    def list_labelled_issues(self, label: str) -> list[HostIssue]:
        """List the open issues with the label, oldest first, without pull requests."""

    def get_issue(self, number: int) -> HostIssue: ...

    def get_label_event(self, number: int, label: str) -> IssueEvent | None:
        """Return the latest setting of the label."""

    def get_issue_text(self, number: int) -> IssueText: ...

    def list_blocking_issues(self, number: int) -> list[BlockingIssue]:
        """List the open issues that block this one. Empty where the host has no such links."""

    def list_attachments(self, item: ItemRef) -> list[Attachment]:
        """List only files that the code host itself keeps, and none that is merely linked."""

    def download_attachment(self, attachment: Attachment, limit: int) -> bytes | None:
        """Follow no redirect. None if the file is not served, or has more than `limit` bytes."""

    def close(self, item: ItemRef) -> None: ...

    def list_comments(self, item: ItemRef) -> list[IssueComment]:
        """List them oldest first."""

    def add_comment(self, item: ItemRef, body: str) -> IssueComment: ...

    def edit_comment(self, item: ItemRef, id: int, body: str) -> IssueComment: ...

    def list_open_pulls(self) -> list[PullRequestInfo]: ...

    def get_pull(self, number: int) -> PullRequestInfo: ...

    def find_pull(self, branch_in: str, branch: str) -> PullRequestInfo | None:
        """Return the latest pull request from that branch, open or not."""

    def create_pull(
        self, repo: str, branch: str, base: str, title: str, body: str, *, editable: bool = True
    ) -> PullRequestInfo:
        """Unless it is `editable`, this repository's writers get no right to push to `repo`."""

    def is_open_to_pushes(self, pull: PullRequestInfo) -> bool:
        """Is its branch unprotected, if it is here? Does its author allow edits, if in a fork?"""

    def was_pushed_before(self, pull: PullRequestInfo, comment: IssueComment) -> bool:
        """Return True only if the server's records show that the comment came after its head."""

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def list_reviews(self, number: int) -> list[PullRequestReview]:
        """List the submitted reviews, oldest first."""

    def list_inline_comments(self, number: int) -> list[InlineComment]:
        """List them oldest first. Those of a review that `list_reviews` omits are drafts."""

    def add_review(
        self, number: int, commit: str, body: str, notes: Sequence[InlineCommentDraft]
    ) -> PullRequestReview:
        """Post a review in one request, as a comment: it must never count as an approval."""

    def reply_on_thread(self, number: int, commit: str, first: InlineComment, body: str) -> None:
        """Reply under the thread's first comment. `commit` is the pull request's head."""

    def resolve_threads(self, number: int, threads: Collection[int]) -> None:
        """Mark them as resolved, by their first comments' ids, if the host has a way to."""

    def list_ci_runs(self, commit: str) -> list[CiRun]:
        """List every check on the commit, except our own STATUS_NAME."""

    def get_ci_log(self, run: CiRun) -> str:
        """Return the last 64 KiB of the run's log. Empty if there is none."""

    def has_unseen_red_check(self, number: int) -> bool:
        """Whether a check has not passed, and `list_ci_runs` could not read every kind."""

    def rerun_ci(self, rerun_id: str) -> str:
        """Have failed jobs run again. Return why that was refused, or else an empty string."""

    def get_branch_rules(self, branch: str) -> BranchRules: ...

    def set_status(self, commit: str, outcome: CiOutcome, description: str) -> None:
        """Set the commit status named STATUS_NAME."""

    def find_merge_blocker(self, number: int) -> MergeBlocker | None:
        """Return what blocks the merge, as far as that is known without trying."""

    def merge(
        self, number: int, head: str, method: MergeMethod, title: str, body: str
    ) -> MergeBlocker | None:
        """Merge only at `head`, and never bypass branch protection, even as an administrator."""

    def get_queue_status(self, number: int) -> HostQueueStatus | None:
        """Return None unless the base branch requires the host's own merge queue."""

    def enqueue(self, number: int, head: str) -> None: ...

    def dequeue(self, number: int) -> None: ...
