"""What a test does on the double: all of `tests.hosts.Site`, and making things go wrong."""

import threading
import uuid
import zlib
from functools import wraps

from tests.github_double import merging
from tests.github_double.git import Bare
from tests.github_double.hub import Hub
from tests.github_double.logins import FINE_GRAINED, PASSWORD, TOKEN, Logins, app_key_pem
from tests.github_double.prose import closed_by, mentioned, prose
from tests.github_double.records import APP_ID, BOT, Protection
from tests.hosts import MAINTAINER, OWNER, STRANGER
from tests.repository import Repository

STATES = {"passed": "success", "failed": "failure"}
CLEAN_UP = "Post job cleanup.\n[command]/usr/bin/git version\nCleaning up orphan processes"


def locked(method):
    @wraps(method)
    def inside(self, *words, **names):
        with self.lock:
            return method(self, *words, **names)

    return inside


class GitHubSite:
    """What GitHub would refuse a person raises `Refused`."""

    kind = "github"

    def __init__(self, folder, server):
        self.hub, self.logins, self.lock = Hub(folder), Logins(), threading.RLock()
        self.server, self.name = server, self.hub.name
        self.url = f"{server}/{self.name}"
        self.environ = {"GITHUB_SERVER_URL": server, "GITHUB_TOKEN": TOKEN}
        self.requests = []  # to the API: (method, path without query, status or 0 if lost)
        self.rate_used, self.page_size, self.knows_queues = 0, 100, True
        self.hooks, self.failures, self.throttled = [], [], None
        self.violations, self.pinged = [], set()

    @locked
    def fill(self, repository, default="trunk"):
        self.hub.default = default
        self.hub.bare.take_branches(repository.path, default)
        self.hub.notice_pushes(OWNER)

    def clone(self, folder, user=MAINTAINER, name=None):
        made = Repository(folder, branch=self.hub.default)
        server = self.server.replace("://", f"://{user}:{PASSWORD}@")
        made.git("remote", "add", "origin", f"{server}/{name or self.name}.git")
        made.git("fetch", "--quiet", "origin")
        if self.hub.default in self.branches(name):
            made.git("checkout", "--quiet", "-B", self.hub.default, f"origin/{self.hub.default}")
        return made

    @locked
    def fork(self, user, shared=True):
        name = f"{user}/project{'-fork' if user == OWNER else ''}"
        if name not in self.hub.repositories:
            writers = {user, OWNER if shared else user, BOT if user == OWNER else user}
            made = Bare(self.hub.folder / name, writers)
            made.take_branches(self.hub.bare.path, self.hub.default)
            self.hub.repositories[name] = made
        return name

    @locked
    def branches(self, name=None):
        return self.hub.repositories[name or self.name].branches()

    @locked
    def rename(self):
        self.hub.rename(f"{self.name}-new")
        self.name, self.url = self.hub.name, f"{self.server}/{self.hub.name}"

    @locked
    def rename_branch(self, old, new):
        self.hub.rename_branch(old, new)

    @locked
    def open_issue(self, title, body="", user=STRANGER):
        return self.hub.open_issue(user, title, body)

    @locked
    def edit_issue(self, number, body, user=STRANGER, *, title=None):
        self.hub.edit(user, self.hub.issue(number), title, body)

    @locked
    def label(self, number, label="openflows", user=MAINTAINER):
        self.hub.labels.setdefault(label.lower(), "")
        if label not in (issue := self.hub.issue(number)).labels:
            issue.labels.append(label)
            self.hub.record(issue, "labeled", user, label)

    @locked
    def unlabel(self, number, label="openflows"):
        self.hub.issue(number).labels.remove(label)
        self.hub.record(self.hub.issue(number), "unlabeled", MAINTAINER, label)

    @locked
    def set_access(self, user, write):
        self.hub.access[user] = ("admin" if user == OWNER else "write") if write else "read"

    @locked
    def close(self, number):
        self.hub.close(self.hub.issue(number))

    @locked
    def is_open(self, number):
        return self.hub.issue(number).is_open

    @locked
    def comment(self, number, body, user=MAINTAINER):
        return self.hub.comment(user, self.hub.issue(number), body).id

    @locked
    def attach(self, number, content, comment=0, user=STRANGER):
        key = str(uuid.uuid4())
        self.hub.uploads[key] = content
        holder = self.hub.find_comment(comment)[1] if comment else self.hub.issue(number)
        holder.body += f'\n\n<img alt="Image" src="{self.server}/user-attachments/assets/{key}" />'

    @locked
    def block(self, number, by):
        self.hub.issue(number).blocked_by.append(self.hub.issue(by))

    @locked
    def delete_comment(self, id):
        issue, comment = self.hub.find_comment(id)
        issue.comments.remove(comment)
        issue.touch()

    @locked
    def comments(self, number):
        found = self.hub.issue(number).comments
        return [{"id": one.id, "author": one.author, "body": one.body} for one in found]

    @locked
    def open_pull(self, branch, title, user=STRANGER, branch_in=None, base="trunk", *, draft=False):
        pull = self.hub.open_pull(user, branch_in or self.name, branch, base, title)
        pull.draft = draft
        return pull.number

    @locked
    def allow_edits(self, number, user=STRANGER):
        self.hub.pull(number).editable = True

    @locked
    def pulls_in_fork(self, name):
        fields = ("base", "branch", "editable")
        return [{key: getattr(p, key) for key in fields} for p in self.hub.fork_pulls.get(name, ())]

    @locked
    def pulls(self):
        return [
            {name: getattr(pull, name) for name in ("number", "title", "body", "head")}
            | {"open": pull.is_open, "merged": bool(pull.merged_as)}
            for pull in self.hub.pulls()
        ]

    @locked
    def review(self, number, state, body="", notes=(), user=MAINTAINER):
        return self.hub.review(user, self.hub.pull(number), state.upper(), body, notes).id

    @locked
    def reply(self, number, review, path, line, body, user=MAINTAINER):
        pull = self.hub.pull(number)
        notes = next(one.notes for one in pull.reviews if one.id == review)
        self.hub.reply(user, pull, next(id for id in notes if notes[id][:2] == (path, line)), body)

    @locked
    def unresolved(self, number):
        """The first comment of each open conversation."""
        pull = self.hub.pull(number)
        notes = {id: note for review in pull.reviews for id, note in review.notes.items()}
        return [notes[id][2] for id in pull.threads if id not in pull.resolved]

    @locked
    def dismiss(self, number, review):
        pull = self.hub.pull(number)
        next(one for one in pull.reviews if one.id == review).state = "DISMISSED"
        pull.touch()

    @locked
    def reviews(self, number):
        return [
            {name: getattr(review, name) for name in ("author", "body", "commit")}
            | {"state": review.state.lower(), "notes": list(review.notes.values())}
            for review in self.hub.pull(number).reviews
        ]

    @locked
    def report(self, commit, name, outcome, log="", *, via="actions", workflow="", has_a_job=True):
        """Or via "check" or "status". `outcome` may also be any word of GitHub's."""
        if via == "actions":
            error = ["##[error]Process completed with exit code 1."] if outcome == "failed" else []
            lines = [*log.splitlines(), *error, *CLEAN_UP.splitlines()]
            stamped = "".join(f"2020-01-01T00:00:00.0000000Z {line}\r\n" for line in lines)
            more = {"app": "github-actions", "log": f"\ufeff{stamped}" if log else None}
            more |= {"workflow": zlib.crc32((workflow or name).encode()), "has_a_job": has_a_job}
        else:
            more = {"app": "other-ci", "summary": log} if via == "check" else {"title": log}
        self.hub.report(commit, name, STATES.get(outcome, outcome), **more)

    @locked
    def fail_once(self, commit, name, log="The connection was reset."):
        self.report(commit, name, "failed", log)
        self.hub.reports[-1].when_rerun = "success"

    @locked
    def rerun(self, commit, name):
        *_, job = (one for one in self.hub.reports if (one.commit, one.name) == (commit, name))
        if job.outcome != "passed":
            self.hub.rerun(job, "success")

    @locked
    def statuses(self, commit):
        return self.hub.outcomes(commit)

    @locked
    def protect(self, branch="trunk", *, checks=(), approvals=0, up_to_date=False, **more):
        """Also the other fields of `Protection`, such as `rulesets=True`."""
        self.hub.protections[branch] = Protection(tuple(checks), approvals, up_to_date, **more)

    @locked
    def merge(self, number, method="squash"):
        return merging.merge(self.hub, MAINTAINER, self.hub.pull(number), method)

    @locked
    def allow_methods(self, *methods):
        self.hub.methods = set(methods)

    @locked
    def advance_queue(self):
        """Make the first entry's commit; then land or drop it, once its checks have spoken."""
        return merging.advance_queue(self.hub)

    @locked
    def fail(self, method, path_regex, how, times=1):
        """With a status or "empty" nothing is done; with "lose" it is, and no reply is sent."""
        self.failures += [(method, path_regex, how)] * times

    @locked
    def before(self, method, path_regex, function):
        self.hooks.append((method, path_regex, function))

    def throttle(self, seconds, *, primary=False):
        """Until `unthrottle`, the API refuses every request and asks for that wait."""
        self.throttled = (seconds, primary)

    def unthrottle(self):
        self.throttled = None

    def revoke(self):
        self.logins.revoked = True

    def restore(self):
        self.logins.revoked = False

    def as_app(self):
        key = self.hub.folder / "app.pem"
        key.write_text(app_key_pem())
        self.environ.pop("GITHUB_TOKEN", None)
        self.environ.update(GITHUB_APP_ID=str(APP_ID), GITHUB_APP_PRIVATE_KEY_FILE=str(key))

    def as_fine_grained(self):
        """It is refused as on a private repository, and like all of its kind has no `checks`."""
        self.environ["GITHUB_TOKEN"] = FINE_GRAINED
        self.logins.permissions["statuses"] = "write"
        del self.logins.permissions["checks"]

    @locked
    def expire_tokens(self):
        self.logins.minted = dict.fromkeys(self.logins.minted, 0)

    @locked
    def mentions(self):
        """Everyone whom the product's words have pinged so far, sorted."""
        return sorted(self.pinged)

    def would_mention(self, body):
        return sorted(mentioned(prose(body)))

    def would_close(self, body):
        """The issues that a pull request with this body closes when it is merged."""
        return sorted(closed_by(prose(body), self.name))
