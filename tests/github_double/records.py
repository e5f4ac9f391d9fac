"""What the server remembers."""

import time
from dataclasses import dataclass, field

APP_ID, INSTALLATION_ID, BOT = 4242, 77, "openflows[bot]"
APPS = {"openflows": APP_ID, "github-actions": 15368, "other-ci": 99}


class Refused(Exception):
    def __init__(self, status, message, *errors):
        super().__init__(status, message, *errors)
        self.status, self.body = status, {"message": message, "documentation_url": ""}
        if errors:
            self.body["errors"] = list(errors)


def invalid(message, code="custom", **more):
    detail = {"code": code, **more} | ({"message": message} if message else {})
    return Refused(422, "Validation Failed", detail)


def now():
    return field(default_factory=time.time)


@dataclass
class Event:
    id: int
    kind: str  # labeled, unlabeled, renamed or edited
    actor: str
    label: str = ""
    at: float = now()


@dataclass
class Comment:
    id: int
    author: str
    body: str
    created: float = now()
    updated: float = now()


@dataclass
class Review:
    id: int
    author: str
    state: str
    body: str
    commit: str
    notes: dict  # id -> (path, line, body); line 0 is the whole file
    at: float = now()
    reply_to: int = 0  # a reply is the one note of a review of its own


@dataclass
class Issue:
    number: int
    title: str
    body: str
    author: str
    is_open: bool = True
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    blocked_by: list = field(default_factory=list)
    updated: float = now()

    def touch(self):
        self.updated = time.time()


@dataclass(kw_only=True)
class Pull(Issue):
    base: str
    branch: str
    branch_in: str
    head: str = ""
    base_tip: str = ""
    draft: bool = False
    editable: bool = False  # "Allow edits by maintainers"
    reviews: list = field(default_factory=list)
    resolved: set = field(default_factory=set)  # threads, by their first notes
    conflicts: bool | None = None  # None until somebody has asked, since the last push
    pusher: str = ""  # of its head
    merged_as: str = ""
    merged_by: str = ""

    @property
    def threads(self):
        shown = (r for r in self.reviews if not r.reply_to and r.state != "PENDING")
        return [id for review in shown for id in review.notes]


@dataclass
class Report:
    """A check run, or without an `app` a commit status."""

    id: int
    commit: str
    name: str
    state: str  # "pending", or a status's state, or a check run's conclusion
    app: str = ""
    title: str | None = None
    summary: str | None = None
    log: str | None = None
    workflow: int = 1  # of Actions. Each report is a run of its own, in a suite of that number
    has_a_job: bool = True
    first_id: int = 0  # of a job that was rerun: its run keeps that number
    attempt: int = 1
    when_rerun: str = ""  # its state then, if not the same again
    has_running_siblings: bool = False  # its workflow goes on

    @property
    def run_id(self):
        return self.first_id or self.id

    @property
    def outcome(self):
        if self.state in ("success", "neutral", "skipped"):
            return "passed"
        return "failed" if self.state in ("failure", "error", "timed_out") else "pending"


@dataclass
class Protection:
    checks: tuple = ()
    approvals: int = 0
    up_to_date: bool = False
    rulesets: bool = False  # these bind administrators too
    readable: bool = True
    merge_queue: bool = False
    resolved_conversations: bool = False
    dismiss_stale: bool = False
    last_push_approval: bool = False
    others: tuple = ()  # rules without parameters, by their names in a ruleset
