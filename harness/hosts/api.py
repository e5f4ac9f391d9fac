"""What a code host's server is asked, and what it answers, whatever its dialect.

An adapter only translates. It repeats no write, waits out no limit, and follows every page. It
raises an Outage for throttling, server errors and lost replies, NotFound and Unprocessable for
those answers, and an Obstacle that names the fix for a refused credential or permission.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from harness.errors import Obstacle

STATUS_NAME = "openflows/sentinel"
MAX_BODY_CHARACTERS = 60_000  # GitHub takes 65,536

Outcome = Literal["pending", "passed", "failed"]
Method = Literal["squash", "merge", "rebase"]


class NotFound(Obstacle):
    pass


class Redirected(Obstacle):
    """As a server does for a repository that was renamed or transferred. It is never followed."""

    def __init__(self, message: str, location: str = "") -> None:
        super().__init__(message)
        self.location = location


class Unprocessable(Obstacle):
    """The server understood the request, and will not have it."""


class Issue(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    is_pull: bool
    labels: tuple[str, ...]

    def has_label(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.labels)


class Act(NamedTuple):
    """Times are seconds since the epoch, by the server's clock."""

    id: str
    actor: str
    at: float


class Wording(NamedTuple):
    """An issue's text, read together with who may have changed its title or body."""

    title: str
    body: str
    edits: tuple[Act, ...]
    only_edits: bool = True  # false if any change to the issue counts as one, a label's too


class Comment(NamedTuple):
    id: int
    author: str
    body: str
    created: float
    updated: float


class Note(NamedTuple):
    """A comment on a line of a file's new version. Line 0: on the file, or on an outdated line."""

    path: str
    line: int
    body: str


class Remark(NamedTuple):
    """A note that has been made. A reply may be filed under the review that it replies to."""

    id: int
    review: int
    author: str
    created: float
    note: Note


class PullReview(NamedTuple):
    """A submitted one. Drafts and requests for a review are left out."""

    id: int
    author: str
    state: Literal["approved", "changes_requested", "commented", "dismissed"]
    body: str
    commit: str
    created: float
    by_a_bot: bool = False


class Pull(NamedTuple):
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
    outcome: Outcome
    summary: str
    url: str


class Hold(NamedTuple):
    """Why a pull request cannot be merged now."""

    kind: Literal["checking", "behind", "moved", "protected"]  # moved: not the pinned head
    why: str


class HostQueue(NamedTuple):
    """A pull request and the host's own merge queue."""

    entered: bool
    commit: str = ""  # what the queue is testing, once it has made it


class HostApi(Protocol):
    """For one repository."""

    def guard(self, check: Callable[[], None]) -> None:
        """Call `check` as late as can be before each write is sent. It raises to prevent it.

        A server cannot refuse a process that has lost its lease or its term.
        """

    def requests_left(self) -> int | None:
        """Of its rate limit, as the latest reply had it. None if it states none."""

    def git_login(self, *, renew: bool = False) -> tuple[str, str]:
        """A user name and a password for git over HTTP."""

    def current_name(self) -> str:
        """OWNER/REPO, which is another than it was asked for once it is renamed or transferred."""

    def default_branch(self) -> str: ...

    def object_format(self) -> str:
        """`sha1` or `sha256`, also of a repository that has no commit yet."""

    def lacking(self, fork: str = "") -> list[str]:
        """A sentence for each permission that it can tell is missing, to push here or to `fork`."""

    def ensure_label(self, name: str, description: str) -> None: ...

    def can_write(self, user: str) -> bool: ...

    def activity(self, since: float) -> dict[int, float]:
        """When each issue and pull request that has changed since then last did."""

    def labelled_issues(self, label: str) -> list[Issue]:
        """Open ones, oldest first, and no pull request."""

    def issue(self, number: int) -> Issue: ...

    def labelling(self, number: int, label: str) -> Act | None:
        """The latest time that the label was put on."""

    def wording(self, number: int) -> Wording: ...

    def close(self, number: int) -> None:
        """An issue or a pull request."""

    def comments(self, number: int) -> list[Comment]:
        """On an issue or a pull request, oldest first."""

    def add_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, id: int, body: str) -> Comment: ...

    def open_pulls(self) -> list[Pull]: ...

    def pull(self, number: int) -> Pull: ...

    def find_pull(self, branch_in: str, branch: str) -> Pull | None:
        """The latest from that branch, open or not."""

    def create_pull(
        self, branch_in: str, branch: str, base: str, title: str, body: str
    ) -> Pull: ...

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def reviews(self, number: int) -> list[PullReview]:
        """Oldest first."""

    def remarks(self, number: int) -> list[Remark]:
        """Oldest first. Those of a review that `reviews` leaves out are drafts."""

    def add_review(self, number: int, commit: str, body: str, notes: Sequence[Note]) -> PullReview:
        """In one request, and as a comment: it must never count as a person's approval."""

    def ci(self, commit: str) -> list[CiRun]:
        """All that reports on the commit, but for STATUS_NAME."""

    def ci_log(self, run: CiRun) -> str:
        """The end of its log, up to 64 KiB. Empty if there is none to be had."""

    def set_status(self, commit: str, outcome: Outcome, description: str) -> None:
        """Under STATUS_NAME."""

    def hold(self, number: int) -> Hold | None:
        """As far as it can be told without trying."""

    def merge(self, number: int, head: str, method: Method, title: str, body: str) -> Hold | None:
        """Only at `head`, and never past the branch's protection, whoever the credential is."""

    def queue(self, number: int) -> HostQueue | None:
        """None unless the base branch requires the host's own merge queue."""

    def enqueue(self, number: int, head: str) -> None: ...

    def dequeue(self, number: int) -> None: ...
