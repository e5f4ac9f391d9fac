"""What a test does on a code host, as its people would. `gitea` and `github` both offer this."""

from typing import Protocol

OWNER = "owner"  # an administrator. The product's token is theirs, as a solo maintainer's would be
MAINTAINER = "maintainer"  # has write access
STRANGER = "stranger"  # can read, comment, review and fork


def notes_of(api, number, review):
    return [remark.note for remark in api.list_inline_comments(number) if remark.review == review]


class Site(Protocol):
    """One new public repository of OWNER's, holding the branches of a local one."""

    kind: str  # "github" or "gitea"
    name: str  # OWNER/REPO
    url: str
    environ: dict[str, str]  # all that the product needs to reach it

    def fill(self, repository, default="trunk"):
        """Push every branch of a `tests.repository.Repository`."""

    def clone(self, folder, user=MAINTAINER, name=None):
        """A `Repository` of this one, or of the fork `name`, whose `origin` takes their pushes."""

    def fork(self, user, shared=True):
        """Its OWNER/REPO. If it is `shared`, OWNER may push there too."""

    def branches(self, name=None):
        """Name -> commit."""

    def rename(self):
        """The repository. `name` and `url` change with it."""

    def rename_branch(self, old, new): ...

    def open_issue(self, title, body="", user=STRANGER):
        """Its number."""

    def edit_issue(self, number, body, user=STRANGER): ...

    def label(self, number, label="openflows", user=MAINTAINER):
        """The label is made if it does not exist."""

    def unlabel(self, number, label="openflows"): ...

    def set_access(self, user, write):
        """Grant or take away write access."""

    def close(self, number):
        """An issue or a pull request."""

    def is_open(self, number): ...

    def comment(self, number, body, user=MAINTAINER):
        """Its id."""

    def attach(self, number, content, comment=0, user=STRANGER):
        """Upload a file to an issue's own text, or to one of its comments, as their author."""

    def block(self, number, by):
        """Mark one issue as blocked by another."""

    def delete_comment(self, id): ...

    def comments(self, number):
        """Dicts with `id`, `author` and `body`, oldest first."""

    def open_pull(self, branch, title, user=STRANGER, branch_in=None, base="trunk"):
        """Its number."""

    def allow_edits(self, number, user=STRANGER):
        """As the author of a fork's pull request, let maintainers push to its branch."""

    def pulls_in_fork(self, name):
        """Those against a fork: dicts with `base`, `branch` and `editable`."""

    def pulls(self):
        """All, oldest first: dicts with `number`, `title`, `body`, `open`, `merged`, `head`."""

    def review(self, number, state, body="", notes=(), user=MAINTAINER):
        """Of its present head. `state` is as in `PullReview`; `notes` are (path, line, body)."""

    def reply(self, number, review, path, line, body, user=MAINTAINER):
        """Under that review's comment on that line."""

    def dismiss(self, number, review): ...

    def reviews(self, number):
        """Dicts with `author`, `state`, `body`, `commit` and `notes`, oldest first."""

    def report(self, commit, name, outcome, log=""):
        """As the repository's CI. `outcome` is as in `CiRun`; the product must get to see `log`."""

    def fail_once(self, commit, name, log="The connection was reset."):
        """A job that passes when it is rerun. The product can do that on GitHub, not on Gitea."""

    def rerun(self, commit, name):
        """As a person, unless it has passed already. It passes."""

    def statuses(self, commit):
        """Name -> the latest outcome, whether it came as a status or as a check run."""

    def protect(
        self, branch="trunk", *, checks=(), approvals=0, up_to_date=False, dismiss_stale=False
    ):
        """As the host does by default, so that an administrator could override it."""

    def merge(self, number, method="squash"):
        """As MAINTAINER."""
