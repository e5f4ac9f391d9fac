"""One repository and its forks: what people and the product can do there, by GitHub's rules."""

import time
from dataclasses import replace
from itertools import count

from tests.github_double.git import Bare
from tests.github_double.prose import closed_by, prose
from tests.github_double.records import (
    BOT,
    Comment,
    Event,
    Issue,
    Pull,
    Refused,
    Report,
    Review,
    invalid,
)
from tests.hosts import MAINTAINER, OWNER, STRANGER


def within_limit(body):
    if len(body) > 65_536:
        raise invalid("Body is too long (maximum is 65536 characters)", field="body")
    return body


class Hub:
    def __init__(self, folder):
        self.folder, self.name, self.default = folder, f"{OWNER}/project", "trunk"
        self.bare, self.former_name = Bare(folder / self.name), None
        self.repositories = {self.name: self.bare}
        self.access = {OWNER: "admin", MAINTAINER: "write", STRANGER: "read"}
        self.issues, self.labels, self.reports, self.protections = {}, {}, [], {}
        self.queue = {}  # a pull request's number -> None, then its group's (base, commit)
        self.methods = {"squash", "merge", "rebase"}
        self.fork_pulls = {}  # a fork's name -> the pull requests against it
        self.activity = {}  # (repository, branch) -> its head, and when that was pushed
        self.uploads = {}  # by UUID
        self.ids, self.tips = count(1001), {}

    def rename(self, name):
        for pull in self.pulls():
            if pull.branch_in == self.name:
                pull.branch_in = name
        self.repositories[name] = self.repositories.pop(self.name)
        self.former_name, self.name = self.name, name

    def rename_branch(self, old, new):
        self.bare.git("branch", "--move", old, new)
        self.tips = self.bare.branches()
        self.default = new if self.default == old else self.default
        for pull in self.pulls():
            if pull.is_open and pull.base == old:
                pull.base = new

    def can_write(self, user, name=None):
        if name in (None, self.name):
            return user == BOT or self.access.get(user) in ("admin", "write")
        return user in self.repositories[name].writers

    def issue(self, number):
        if int(number) not in self.issues:
            raise Refused(404, "Not Found")
        return self.issues[int(number)]

    def pull(self, number):
        if not isinstance(pull := self.issue(number), Pull):
            raise Refused(404, "Not Found")
        return pull

    def pulls(self):
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    def open_issue(self, user, title, body):
        if not title.strip():
            raise invalid("title can't be blank", field="title")
        number = len(self.issues) + 1
        self.issues[number] = Issue(number, title, within_limit(body), user)
        return number

    def edit(self, user, issue, title=None, body=None):
        if body not in (None, issue.body):
            issue.body = within_limit(body)
            self.record(issue, "edited", user)
        if title not in (None, issue.title):
            issue.title = title
            self.record(issue, "renamed", user)

    def record(self, issue, kind, user, label=""):
        issue.events.append(Event(next(self.ids), kind, user, label))
        issue.touch()

    def close(self, issue):
        if issue.is_open:
            issue.is_open = False
            issue.touch()
            self.queue.pop(issue.number, None)

    def comment(self, user, issue, body):
        if not body.strip():
            raise invalid("Body cannot be blank", field="body")
        comment = Comment(next(self.ids), user, within_limit(body))
        comment.updated = comment.created
        issue.comments.append(comment)
        issue.touch()
        return comment

    def find_comment(self, id):
        for issue in self.issues.values():
            for comment in issue.comments:
                if comment.id == int(id):
                    return issue, comment
        raise Refused(404, "Not Found")

    def edit_comment(self, id, body):
        issue, comment = self.find_comment(id)
        comment.body, comment.updated = within_limit(body), time.time()
        issue.touch()
        return comment

    def open_pull(self, user, branch_in, branch, base, title, body=""):
        source = self.repositories.get(branch_in)
        if not source or branch not in source.branches():
            raise invalid("", "invalid", field="head")
        if base not in self.tips:
            raise invalid("", "invalid", field="base")
        if len(title) > 256:
            raise invalid("title is too long (maximum is 256 characters)", field="title")
        route = {"branch_in": branch_in, "branch": branch, "base": base}
        if any(p.is_open and route.items() <= vars(p).items() for p in self.pulls()):
            owner = branch_in.partition("/")[0]
            raise invalid(f"A pull request already exists for {owner}:{branch}.")
        if self.bare.contains(self.tips[base], source.branches()[branch]):
            raise invalid(f"No commits between {base} and {branch}")
        pull = Pull(len(self.issues) + 1, title, within_limit(body), user, **route)
        self.issues[pull.number] = pull
        self.notice_pushes(user)
        return pull

    def open_pull_in_fork(self, user, fork, branch_in, branch, base, title, body):
        """Any repository of a network can take a pull request from any other."""
        if user == BOT and not self.can_write(BOT, fork):
            raise Refused(403, "Resource not accessible by integration")
        head = self.repositories[branch_in].branches().get(branch)
        if not head or base not in self.repositories[fork].branches():
            raise invalid("", "invalid", field="base" if head else "head")
        pulls = self.fork_pulls.setdefault(fork, [])
        route = {"branch_in": branch_in, "branch": branch, "base": base, "head": head}
        pulls.append(Pull(len(pulls) + 1, title, within_limit(body), user, **route))
        return pulls[-1]

    def editable_branches(self, user, fork):
        """Those of a fork that a maintainer may push to, through a pull request. No App may."""
        pulls = self.pulls() if user != BOT and self.can_write(user) else ()
        return {p.branch for p in pulls if p.is_open and p.editable and p.branch_in == fork}

    def review(self, user, pull, state, body, notes, commit=None):
        def refuse(why):
            return Refused(422, "Unprocessable Entity", why)

        commit, notes = commit or pull.head, [tuple(note) for note in notes]
        if user == pull.author and state in ("APPROVED", "CHANGES_REQUESTED"):
            verb = "approve" if state == "APPROVED" else "request changes on"
            raise refuse(f"Can not {verb} your own pull request")
        if commit not in self.bare.git("rev-list", f"{pull.base_tip}..{pull.head}").split():
            raise refuse("The commitOID is not part of the pull request")
        if any(len(text) > 65_536 for text in (body, *(note[2] for note in notes))):
            raise refuse("Body is too long (maximum is 65536 characters)")
        for path, line, _ in notes:
            if not (shown := self.bare.lines_in_diff(pull.base_tip, commit, path)):
                raise refuse("Path could not be resolved")
            if line and line not in shown:
                raise refuse("Line could not be resolved")
        numbered = {next(self.ids): note for note in notes}
        pull.reviews.append(Review(next(self.ids), user, state, body, commit, numbered))
        pull.touch()
        return pull.reviews[-1]

    def reply(self, user, pull, thread, body):
        if thread not in pull.threads:  # nor can a reply be replied to
            raise Refused(404, "Parent comment not found")
        first = next(review for review in pull.reviews if thread in review.notes)
        note = {next(self.ids): (*first.notes[thread][:2], within_limit(body))}
        made = Review(next(self.ids), user, "COMMENTED", "", first.commit, note, reply_to=thread)
        pull.reviews.append(made)
        pull.touch()
        return made

    def report(self, commit, name, state, **more):
        if not self.bare.has(commit):
            raise Refused(422, f"No commit found for SHA: {commit}")
        self.reports.append(Report(next(self.ids), commit, name, state, **more))
        return self.reports[-1]

    def rerun(self, job, state=""):
        """The next attempt of its run has a new job."""
        state = state or job.when_rerun or job.state
        again = replace(job, id=next(self.ids), first_id=job.run_id, attempt=job.attempt + 1)
        again.state = state
        self.reports[self.reports.index(job)] = again

    def outcomes(self, commit):
        return {r.name: r.outcome for r in self.reports if r.commit == commit}

    def mark_merged(self, user, pull, commit):
        pull.merged_as, pull.merged_by = commit, user
        self.close(pull)
        if pull.base == self.default:
            self._close_named(prose(pull.body))

    def notice_pushes(self, user):
        before, self.tips = self.tips, self.bare.branches()
        old, new = before.get(self.default), self.tips.get(self.default)
        if old and new and old != new:
            self._close_named(self.bare.git("log", "--format=%B", f"{old}..{new}"))
        for pull in self.pulls():
            if pull.is_open:
                self._follow(user, pull)

    def _follow(self, user, pull):
        source = self.repositories[pull.branch_in]
        head = (self.tips if source is self.bare else source.branches()).get(pull.branch)
        if not head or pull.base not in self.tips:
            return self.close(pull)
        if head != pull.head:
            self.bare.git("fetch", "--quiet", source.path, f"+{head}:refs/pull/{pull.number}/head")
            self._dismiss_stale_approvals(pull, head)
            pull.head, pull.conflicts, pull.pusher = head, None, user
            self.activity[pull.branch_in, pull.branch] = (head, time.time())
            pull.touch()
            self.queue.pop(pull.number, None)
        if (tip := self.tips[pull.base]) != pull.base_tip:
            if self.bare.contains(tip, head):
                return self.mark_merged(user, pull, tip)
            pull.base_tip, pull.conflicts = tip, None
        return None

    def _dismiss_stale_approvals(self, pull, head):
        """Where the rule is on, and the push alters the diff that they approved."""
        rules, tip = self.protections.get(pull.base), self.tips[pull.base]
        if rules and rules.dismiss_stale:
            for review in (one for one in pull.reviews if one.state == "APPROVED"):
                if self.bare.diff(tip, review.commit) != self.bare.diff(tip, head):
                    review.state = "DISMISSED"

    def _close_named(self, text):
        for number in closed_by(text, self.name) & self.issues.keys():
            self.close(self.issues[number])
