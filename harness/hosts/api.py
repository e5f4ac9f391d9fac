"""What a code host's server is asked, and what it answers, whatever its dialect.

An adapter only translates. It repeats no write, waits out no limit, and follows every page. It
raises an Outage for throttling, server errors and lost replies, NotFound and Unprocessable for
those answers, and an Obstacle that names the fix for a refused credential or permission.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from harness.base.errors import NeedsOperatorError

STATUS_NAME = "openflows/sentinel"
MAX_BODY_CHARACTERS = 60_000  # GitHub takes 65,536

CiOutcome = Literal["pending", "passed", "failed"]
MergeMethod = Literal["squash", "merge", "rebase"]


class HostNotFoundError(NeedsOperatorError):
    pass


class HostRedirectError(NeedsOperatorError):
    """As a server does for a repository that was renamed or transferred. It is never followed."""

    def __init__(self, message: str, location: str = "") -> None:
        super().__init__(message)
        self.location = location


class HostRejectedError(NeedsOperatorError):
    """The server understood the request, and will not have it."""


class HostIssue(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    is_pull: bool
    labels: tuple[str, ...]

    def has_label(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.labels)


class IssueEvent(NamedTuple):
    """Times are seconds since the epoch, by the server's clock."""

    id: str
    actor: str
    at: float


class IssueText(NamedTuple):
    """An issue's text, read together with who may have changed its title or body."""

    title: str
    body: str
    edits: tuple[IssueEvent, ...]
    only_edits: bool = True  # false if any change to the issue counts as one, a label's too


class IssueComment(NamedTuple):
    id: int
    author: str
    body: str
    created: float
    updated: float


class InlineCommentDraft(NamedTuple):
    """A comment on a line of a file's new version. Line 0: on the file, or on an outdated line."""

    path: str
    line: int
    body: str


class InlineComment(NamedTuple):
    """A note that has been made. A reply may be filed under the review that it replies to."""

    id: int
    review: int
    author: str
    created: float
    note: InlineCommentDraft


class PullRequestReview(NamedTuple):
    """A submitted one. Drafts and requests for a review are left out."""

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
    """The latest report under one name. A cancelled run is pending, and a skipped one passed."""

    id: str
    name: str
    outcome: CiOutcome
    summary: str
    url: str


class MergeBlocker(NamedTuple):
    """Why a pull request cannot be merged now."""

    kind: Literal["checking", "behind", "moved", "protected"]  # moved: not the pinned head
    why: str


class HostQueueStatus(NamedTuple):
    """A pull request and the host's own merge queue."""

    entered: bool
    commit: str = ""  # what the queue is testing, once it has made it


class HostApi(Protocol):
    """For one repository."""

    def set_write_guard(self, check: Callable[[], None]) -> None:
        """Call `check` as late as can be before each write is sent. It raises to prevent it.

        A server cannot refuse a process that has lost its lease or its term.
        """

    def get_requests_left(self) -> int | None:
        """Of its rate limit, as the latest reply had it. None if it states none."""

    def get_git_login(self, *, renew: bool = False) -> tuple[str, str]:
        """A user name and a password for git over HTTP."""

    def get_current_name(self) -> str:
        """OWNER/REPO, which is another than it was asked for once it is renamed or transferred."""

    def get_default_branch(self) -> str: ...

    def get_object_format(self) -> str:
        """`sha1` or `sha256`, also of a repository that has no commit yet."""

    def find_missing_permissions(self, fork: str = "") -> list[str]:
        """A sentence for each permission that it can tell is missing, to push here or to `fork`."""

    def ensure_label(self, name: str, description: str) -> None: ...

    def can_write(self, user: str) -> bool: ...

    def list_activity(self, since: float) -> dict[int, float]:
        """When each issue and pull request that has changed since then last did."""

    def list_labelled_issues(self, label: str) -> list[HostIssue]:
        """Open ones, oldest first, and no pull request."""

    def get_issue(self, number: int) -> HostIssue: ...

    def get_label_event(self, number: int, label: str) -> IssueEvent | None:
        """The latest time that the label was put on."""

    def get_issue_text(self, number: int) -> IssueText: ...

    def close(self, number: int) -> None:
        """An issue or a pull request."""

    def list_comments(self, number: int) -> list[IssueComment]:
        """On an issue or a pull request, oldest first."""

    def add_comment(self, number: int, body: str) -> IssueComment: ...

    def edit_comment(self, id: int, body: str) -> IssueComment: ...

    def list_open_pulls(self) -> list[PullRequestInfo]: ...

    def get_pull(self, number: int) -> PullRequestInfo: ...

    def find_pull(self, branch_in: str, branch: str) -> PullRequestInfo | None:
        """The latest from that branch, open or not."""

    def create_pull(
        self, branch_in: str, branch: str, base: str, title: str, body: str
    ) -> PullRequestInfo: ...

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def list_reviews(self, number: int) -> list[PullRequestReview]:
        """Oldest first."""

    def list_inline_comments(self, number: int) -> list[InlineComment]:
        """Oldest first. Those of a review that `reviews` leaves out are drafts."""

    def add_review(
        self, number: int, commit: str, body: str, notes: Sequence[InlineCommentDraft]
    ) -> PullRequestReview:
        """In one request, and as a comment: it must never count as a person's approval."""

    def list_ci_runs(self, commit: str) -> list[CiRun]:
        """All that reports on the commit, but for STATUS_NAME."""

    def get_ci_log(self, run: CiRun) -> str:
        """The end of its log, up to 64 KiB. Empty if there is none to be had."""

    def set_status(self, commit: str, outcome: CiOutcome, description: str) -> None:
        """Under STATUS_NAME."""

    def find_merge_blocker(self, number: int) -> MergeBlocker | None:
        """As far as it can be told without trying."""

    def merge(
        self, number: int, head: str, method: MergeMethod, title: str, body: str
    ) -> MergeBlocker | None:
        """Only at `head`, and never past the branch's protection, whoever the credential is."""

    def get_queue_status(self, number: int) -> HostQueueStatus | None:
        """None unless the base branch requires the host's own merge queue."""

    def enqueue(self, number: int, head: str) -> None: ...

    def dequeue(self, number: int) -> None: ...
