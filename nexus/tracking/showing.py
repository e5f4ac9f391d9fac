"""What the tracker should show of a discovery, from the store alone."""

from functools import cache, partial
from typing import NamedTuple

from harness.hosts.tracker import Progress
from harness.markup import code, unpinging
from harness.records.base import digest
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.text import one_line
from nexus.flows.discovery.account import Account, Stage, Work
from nexus.flows.discovery.documents.stories import Story
from nexus.flows.discovery.facts import SHORT
from nexus.flows.discovery.orders import children_of, made_from
from nexus.flows.discovery.shelf import Shelf
from nexus.flows.discovery.staleness import statuses
from nexus.liaison.redaction import redact
from nexus.tracking.columns import Column
from nexus.tracking.handoffs import Handoff, handoffs
from nexus.tracking.wording import Face, in_words, plain

_STANDINGS: dict[Stage, tuple[Column, str]] = {
    "backlog": ("backlog", "It cannot be started yet."),
    "building": ("started", "It is being built."),
    "in_review": ("review", "It is in review."),
    "held": ("started", "It is held, since something that it rests on has changed."),
    "blocked": ("started", "It is blocked, and needs a person."),
    "merged": ("completed", "It is merged, and its flag is off."),
    "released": ("completed", "It is released."),
}
_APPROVED: tuple[Column, str] = "started", "It is approved, and its ticket is yet to be filed."
_PROGRESS: dict[str, Progress] = {"planned": "planned", "started": "started", "done": "completed"}

Journals = dict[float, tuple[int, list[Handoff]]]  # by when a ticket was made: at which version


class Look(NamedTuple):
    face: Face
    column: Column
    standing: str


class Shown(NamedTuple):
    story: str
    iteration: str
    look: Look
    offer: Look | None  # a card that has this look may be started, and may keep it
    version: str  # of what the offer shows
    handoffs: list[Handoff]


class Heading(NamedTuple):
    iteration: str
    name: str
    summary: str
    progress: Progress


class Showing:
    def __init__(self, platform: Platform, discovery: Ticket, journals: Journals) -> None:
        store, self._redact = platform.store, cache(partial(redact, platform.settings))
        account = Account(store, discovery)
        self.discovery, self._project = discovery, account.project
        self._store, self._journals = store, journals
        self._shelf = Shelf(self._project, store.blobs(discovery.tenant).find)
        self._status, self._children = statuses(self._project), children_of(store, discovery)
        self._iterations = account.iterations()[1:]  # iteration zero has no story

    def headings(self) -> list[Heading]:
        return [
            Heading(
                each.id,
                one_line(
                    unpinging(f"{self.discovery.tenant} {each.id}: {self._redact(each.aim)}"), 80
                ),
                one_line(unpinging(self._redact(each.aim)), 255),
                _PROGRESS[each.state],
            )
            for each in self._iterations
        ]

    def dropped(self, name: str) -> tuple[str, ...]:
        """From the `backlog`, or from the `iterations`."""
        return self._project.artifacts[name].retired

    def stories(self, ready: str) -> list[Shown]:
        return [self._shown(w, each.id, ready) for each in self._iterations for w in each.stories]

    def _shown(self, work: Work, iteration: str, ready: str) -> Shown:
        names, project = made_from(work.id), self._project
        papers, told = list(map(self._shelf.peek, names)), self._handoffs(work.id)
        found = {self._status.get(name, "stale") for name in names}
        version = project.subject(name for name in names if name in project.artifacts)
        title = papers[0].title if isinstance(papers[0], Story) else work.title
        # It changes with each hand-off, so a card that is up to date has all its comments.
        stamp = digest(f"{version} {[each.at for each in told]}")[:SHORT]

        def look(column: Column, standing: str, facts: str = "") -> Look:
            small_print = f"OpenFlows writes this card, and undoes edits to it. {code(stamp)}"
            parts = f"**{standing}**{facts}", in_words(papers, self._redact), small_print
            heading = one_line(unpinging(f"{work.id}: {self._redact(title)}"), 250)
            return Look(Face(heading, "\n\n".join(filter(None, parts))), column, standing)

        offer = look("backlog", f"To approve this story and start it, move it to {plain(ready)}.")
        if work.stage == "startable":
            return Shown(work.id, iteration, offer, offer if all(papers) else None, version, told)
        is_approved = work.stage == "backlog" and found == {"confirmed"}
        named = ("Ticket", work.ticket), ("Release", work.release), ("Flag", work.flag)
        facts = "".join(f" {what}: {code(name)}." for what, name in named if name)
        now = look(*(_APPROVED if is_approved else _STANDINGS[work.stage]), facts)
        # Starting one story closes the gate for a while. An offer of another outlasts that.
        is_busy = not (self.discovery.finished or self.discovery.waits_for_a_person)
        stands = is_busy and "stale" not in found and found != {"confirmed"}
        return Shown(work.id, iteration, now, offer if stands else None, version, told)

    def _handoffs(self, story: str) -> list[Handoff]:
        found = list[Handoff]()
        for ticket in (t for t in self._children if t.purpose.name == story):
            if self._journals.get(ticket.created, (0, []))[0] != ticket.version:
                told = list(handoffs(self._store.journal.of(ticket), self._redact))
                self._journals[ticket.created] = ticket.version, told
            found += self._journals[ticket.created][1]
        return sorted(found)
