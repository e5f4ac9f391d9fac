"""A world whose repository is on a code host, watched as its maintainers would."""

import re

import pytest

from harness.base.settings import Settings
from harness.hosts.api import STATUS_NAME
from harness.store.shared import open_store
from harness.tickets.change import ChangeState
from tests.world import wait_until

on_github = pytest.mark.parametrize("site", ["github"], indirect=True)
on_gitea = pytest.mark.parametrize("site", ["gitea"], indirect=True)


class Project:
    def __init__(self, world, site):
        self.world, self.site, self._server = world, site, None
        self._clones = self._barriers = 0
        site.fill(world.repo)
        world.configure(limits={"poll_seconds": 0.3})

    def openflows(self, *words):
        self.world.env |= self.site.environ
        return self.world.openflows(*words)

    def add(self, *options):
        result = self.openflows("tenant", "add", self.site.name, "--name=acme", *options)
        assert result.status == 0, result
        return result

    def serve(self, *options):
        if not self.openflows("tenant", "list", "--json").json["tenants"]:
            self.add()
        self._server = self.world.start("serve", "--workers=2", *options)
        self._store = open_store(Settings(self.world.env))
        self.store = self._store.__enter__()
        return self._server

    def stop(self):
        if self._server:
            self._store.__exit__(None, None, None)
            for hold in self.world.plays.glob("*.hold"):
                hold.unlink()
            self._server.terminate()
            result, self._server = self.world.finish(self._server), None
            assert "Traceback" not in result.err, result.err

    def run(self, *titles, merge=True, more=()):
        tasks = [f"--task={title}" for title in titles]
        words = ["run", f"--repo={self.site.name}", *tasks, *["--merge"] * merge, *more]
        return self.openflows(*words, "--json")

    def label(self, title="weeks", body="", **plays):
        """A stranger opens the issue, and a maintainer labels it."""
        self.world.play(title, **plays)
        number = self.site.open_issue(title, body)
        self.site.label(number)
        return number

    def ticket(self, name="T-1"):
        wait_until(lambda: self.store.tickets.exists(name), name)
        return self.store.tickets.get(name)

    def change(self, name="T-1"):
        return ChangeState.of(self.ticket(name))

    def until(self, holds, what):
        """On a time-out, show what the product was doing."""
        try:
            return wait_until(holds, what)
        except AssertionError as error:
            seen = (self.openflows(*words).out for words in [["journal"], ["tenant", "list"]])
            raise AssertionError("\n".join([str(error), *seen])) from None

    def reaches(self, state, name="T-1", round=None):
        """And the code host has been told."""

        def there():
            ticket = self.ticket(name)
            told = self.store.host_sync("acme").get(name).version == ticket.version
            return ticket.state == state and round in (None, ticket.round) and told and ticket

        return self.until(there, f"{name} {state}")

    def status(self, number):
        [ours] = self.posted(number, "[0-9a-f]+ ")
        return ours

    def posted(self, number, kind):
        """The product's comments of one kind, such as `notice` or `answer`."""
        bodies = (comment["body"] for comment in self.site.comments(number))
        return [body for body in bodies if re.match(f"<!-- openflows:{kind}", body)]

    def says(self, number, phrase):
        def shown():
            return any(phrase in comment["body"] for comment in self.site.comments(number))

        return self.until(shown, f"`{phrase}` on #{number}")

    def settle(self, number):
        """Wait until all that was done so far has been heard, as a later command has."""
        self._barriers += 1
        self.site.comment(number, f"/openflows ping{self._barriers}")
        self.says(number, f"`/openflows ping{self._barriers}` by maintainer was not acted on")

    @property
    def pull(self):
        [pull] = self.site.pulls()
        return pull

    def sentinel_reviews(self, number=None):
        reviews = self.site.reviews(number or self.pull["number"])
        return [review for review in reviews if review["body"].startswith("<!-- openflows:")]

    def verdict_on(self, commit):
        return self.site.statuses(commit).get(STATUS_NAME)

    def flaky_job(self, check="ci", name="T-1"):
        """The head's job fails once, and this returns when its rerun has passed.

        On Gitea a person must rerun it, after a round whose play hands back the same work.
        """
        head = self.change(name).pushed
        self.site.fail_once(head, check)
        if self.site.kind == "gitea":
            self.until(lambda: "CI fails here" in self.ticket(name).reason, "the question")
            self.reaches("blocked", name)
            self.site.rerun(head, check)
        self.until(lambda: self.site.statuses(head)[check] == "passed", f"the rerun of {check}")

    def clone(self, branch="trunk", **more):
        self._clones += 1
        made = self.site.clone(self.world.root / f"clone{self._clones}", **more)
        made.git("checkout", "--quiet", "-B", branch, f"origin/{branch}")
        return made

    def push(self, branch, files, message="By hand"):
        clone = self.clone(branch)
        commit = clone.commit(files, message)
        clone.git("push", "--quiet", "origin", branch)
        return commit
