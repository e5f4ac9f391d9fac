"""One round: hear which stories people have started, then write what the tracker lacks.

Nothing is remembered. Each id is worked out from what it stands for, and a card's words only
change together with its state. So a card in the ready state was moved there with those words on it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from uuid import UUID

from harness.errors import Obstacle, Refusal
from harness.hosts.tracker import Card, Move, Project, Tracker
from harness.records.base import digest
from harness.records.ticket import Decision
from harness.steps.catalog import Platform
from harness.text import one_line
from nexus.flows.discovery.facts import Readied
from nexus.tracking.columns import Columns
from nexus.tracking.showing import Heading, Look, Showing, Shown

_DROPPED = "**Cancelled.** This story was dropped from the backlog."
_UNKNOWN = (
    "Linear does not say who moved it, as in a card's first three minutes. Move it again later."
)


class Round:
    def __init__(self, platform: Platform, tenant: str, tracker: Tracker, columns: Columns) -> None:
        self._platform, self._tenant = platform, tenant
        self._tracker, self._columns = tracker, columns
        self._last_move = cache(tracker.last_move)
        self._projects: dict[str, Project] = {}
        self._cards: dict[str, Card] = {}
        self._refusals: list[str] = []
        self.has_started_work = False

    def go(self, showing: Showing, afresh: Callable[[], Showing]) -> None:
        ready, stories = self._columns.ready.name, showing.stories(self._columns.ready.name)
        headings, dropped = showing.headings(), showing.dropped("backlog")
        projects, cards = self._tracker.read(
            [*map(self._id, (*(h.iteration for h in headings), *showing.dropped("iterations")))],
            [*map(self._id, (*(shown.story for shown in stories), *dropped))],
        )
        self._projects, self._cards = {p.id: p for p in projects}, {c.id: c for c in cards}
        for shown in stories:
            with self._apart(shown.story):
                self._hear(showing, shown)
        if self.has_started_work:
            asked, showing = {shown.story for shown in stories}, afresh()
            stories = [shown for shown in showing.stories(ready) if shown.story in asked]
            headings = showing.headings()
        for heading in headings:
            with self._apart(heading.iteration):
                self._head(heading)
        for iteration in showing.dropped("iterations"):
            if was := self._projects.get(self._id(iteration)):
                with self._apart(iteration):
                    self._head(Heading(iteration, was.name, was.summary, "canceled"))
        for shown in stories:
            with self._apart(shown.story):
                self._show(shown)
        for story in dropped:
            with self._apart(story):
                self._cancel(story)
        if self._refusals:
            raise Obstacle(self._refusals[0])

    @contextmanager
    def _apart(self, what: str) -> Iterator[None]:
        """One that the tracker refuses holds up no other."""
        self._platform.store.link.require_terms()
        try:
            yield
        except Obstacle as obstacle:
            self._refusals.append(f"{what}: {obstacle}")

    def _id(self, *names: object) -> str:
        """No ticket is part of it, so it outlasts a discovery's successor, and an import."""
        seed = digest(" ".join(map(str, (self._columns.team.id, self._tenant, *names))))
        return str(UUID(seed[:32], version=4))

    def _starter(self, shown: Shown) -> str:
        """The person who has moved its card to the ready state, with the offer on it."""
        card, ready = self._cards.get(self._id(shown.story)), self._columns.ready.id
        if not (card and card.state == ready and shown.offer and shown.offer.face.is_on(card)):
            return ""
        move = self._move_of(card)
        return move.person if move and not card.is_archived else ""

    def _move_of(self, card: Card) -> Move | None:
        move = self._last_move(card.id)
        return move if move and move.state == card.state else None

    def _hear(self, showing: Showing, shown: Shown) -> None:
        gate = showing.discovery.gate
        if gate and shown.look == shown.offer and (name := self._starter(shown)):
            person = f"{one_line(name, 80)} (Linear)"
            decision = Decision.at(gate, person, "approve", f"Only {shown.story}.")
            event = Readied(decision=decision, story=shown.story, version=shown.version)
            with suppress(Refusal):  # the discovery has moved on, which a later round sees
                self._platform.apply(showing.discovery, event, person)
                self.has_started_work = True

    def _head(self, heading: Heading) -> None:
        project = Project(self._id(heading.iteration), *heading[1:])
        was = self._projects.get(project.id)
        if was != project and not (was and was.is_archived):
            self._tracker.put_project(self._columns.team.id, project, was)
            self._projects[project.id] = project

    def _show(self, shown: Shown) -> None:
        if self._starter(shown):
            return  # it starts once the gate is open again
        name, columns = self._id(shown.story), self._columns
        was, project = self._cards.get(name), self._projects.get(self._id(shown.iteration))
        look = shown.offer if was and shown.offer and shown.offer.face.is_on(was) else shown.look
        within = project.id if project and not project.is_archived else was.project if was else ""
        card = Card(name, *look.face, columns.state_of(look.column), within, columns.team.id)
        if was is None:
            # Its words come last, since they say that it has all its comments.
            was = self._put(card._replace(text="") if shown.handoffs else card, None, look)
        is_current, is_placed = look.face.is_on(was), columns.agree(was.state, look.column)
        if is_placed and look.column == "completed" and was.is_archived:
            return
        if is_current and is_placed and was.project == within and not was.is_archived:
            return
        if was.is_archived:  # it is brought back first, so that it can be commented on
            was = self._tracker.put_card(card._replace(title=was.title, text=""), was)
            is_current, is_placed = False, True
        if not is_current:
            self._say(name, [(self._id(name, each.at), each.text) for each in shown.handoffs])
        if not is_placed and (why := self._why_it_goes_back(was, look, look == shown.offer)):
            move = self._move_of(was)
            key = self._id(name, move.key if move else was.state, why)
            self._say(name, [(key, f"**Moved back.** {why}")])
        self._put(card, was, look)

    def _why_it_goes_back(self, card: Card, look: Look, is_offered: bool) -> str:
        """Nothing, if it is only behind."""
        is_current, is_ready = look.face.is_on(card), card.state == self._columns.ready.id
        if is_ready and is_offered and is_current:
            return "Only a person starts a story." if self._move_of(card) else _UNKNOWN
        if is_ready and is_offered:
            return "It did not show the story as it stands now. Read it, and move it again."
        if is_current or (is_ready and look.column == "backlog"):
            return f"This card follows the story's record in OpenFlows. {look.standing}"
        return ""

    def _put(self, card: Card, was: Card | None, look: Look) -> Card:
        kept = self._tracker.put_card(card, was)
        if card.text and not look.face.is_on(kept):
            raise Obstacle("Linear changes its card's words, so it cannot be started from there.")
        return kept

    def _cancel(self, story: str) -> None:
        was, columns = self._cards.get(self._id(story)), self._columns
        if was and not was.is_archived and not columns.agree(was.state, "canceled"):
            self._say(was.id, [(self._id(was.id, "dropped"), _DROPPED)])
            card = was._replace(state=columns.state_of("canceled"), team=columns.team.id)
            self._tracker.put_card(card, was)

    def _say(self, card: str, comments: Sequence[tuple[str, str]]) -> None:
        """From the last that is there, so that an older one can be deleted."""
        there = self._tracker.comments(card) if comments else set()
        said = max((at for at, (key, _) in enumerate(comments, 1) if key in there), default=0)
        for key, text in comments[said:]:
            self._tracker.comment(card, key, text)
