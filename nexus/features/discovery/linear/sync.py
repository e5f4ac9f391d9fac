"""One round: hear which stories people have started, then write what the tracker lacks.

Nothing is remembered. Each id is worked out from what it stands for, and a card's words only
change together with its state. So a card in the ready state was moved there with those words on it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from uuid import UUID

from harness.base.errors import NeedsOperatorError, NotAllowedError
from harness.base.record import digest
from harness.base.text import one_line
from harness.runner.engine import Engine
from harness.tickets.ticket import Decision
from nexus.features.discovery.linear.projection import (
    BoardProjection,
    CardState,
    ColumnMapping,
    DesiredCard,
    DesiredProject,
)
from nexus.features.discovery.linear.protocol import (
    CardMove,
    IssueTracker,
    TrackerCard,
    TrackerProject,
)
from nexus.features.discovery.state.records import StoryApproved

_DROPPED_COMMENT = "**Cancelled.** This story was dropped from the backlog."
_UNKNOWN_MOVER = (
    "Linear does not say who moved it, as in a card's first three minutes. Move it again later."
)


class TrackerSyncPass:
    def __init__(
        self, engine: Engine, tenant: str, tracker: IssueTracker, columns: ColumnMapping
    ) -> None:
        self._engine, self._tenant = engine, tenant
        self._tracker, self._columns = tracker, columns
        self._last_move = cache(tracker.get_last_move)
        self._projects: dict[str, TrackerProject] = {}
        self._cards: dict[str, TrackerCard] = {}
        self._refusals: list[str] = []
        self.has_started_work = False

    def run(self, showing: BoardProjection, afresh: Callable[[], BoardProjection]) -> None:
        ready, stories = self._columns.ready.name, showing.list_cards(self._columns.ready.name)
        headings, dropped = showing.list_projects(), showing.list_dropped("backlog")
        projects, cards = self._tracker.read(
            [
                *map(
                    self._make_id,
                    (*(h.iteration for h in headings), *showing.list_dropped("iterations")),
                )
            ],
            [*map(self._make_id, (*(shown.story for shown in stories), *dropped))],
        )
        self._projects, self._cards = {p.id: p for p in projects}, {c.id: c for c in cards}
        for shown in stories:
            with self._isolate_failure(shown.story):
                self._start_if_moved(showing, shown)
        if self.has_started_work:
            asked, showing = {shown.story for shown in stories}, afresh()
            stories = [shown for shown in showing.list_cards(ready) if shown.story in asked]
            headings = showing.list_projects()
        for heading in headings:
            with self._isolate_failure(heading.iteration):
                self._sync_project(heading)
        for iteration in showing.list_dropped("iterations"):
            if was := self._projects.get(self._make_id(iteration)):
                with self._isolate_failure(iteration):
                    self._sync_project(DesiredProject(iteration, was.name, was.summary, "canceled"))
        for shown in stories:
            with self._isolate_failure(shown.story):
                self._sync_card(shown)
        for story in dropped:
            with self._isolate_failure(story):
                self._cancel_card(story)
        if self._refusals:
            raise NeedsOperatorError(self._refusals[0])

    @contextmanager
    def _isolate_failure(self, what: str) -> Iterator[None]:
        """One that the tracker refuses holds up no other."""
        self._engine.store.connection.require_locks()
        try:
            yield
        except NeedsOperatorError as obstacle:
            self._refusals.append(f"{what}: {obstacle}")

    def _make_id(self, *names: object) -> str:
        """No ticket is part of it, so it outlasts a discovery's successor, and an import."""
        seed = digest(" ".join(map(str, (self._columns.team.id, self._tenant, *names))))
        return str(UUID(seed[:32], version=4))

    def _find_starter(self, shown: DesiredCard) -> str:
        """The person who has moved its card to the ready state, with the offer on it."""
        card, ready = self._cards.get(self._make_id(shown.story)), self._columns.ready.id
        if not (card and card.state == ready and shown.offer and shown.offer.face.is_on(card)):
            return ""
        move = self._get_move(card)
        return move.person if move and not card.is_archived else ""

    def _get_move(self, card: TrackerCard) -> CardMove | None:
        move = self._last_move(card.id)
        return move if move and move.state == card.state else None

    def _start_if_moved(self, showing: BoardProjection, shown: DesiredCard) -> None:
        gate = showing.discovery.gate
        if gate and shown.look == shown.offer and (name := self._find_starter(shown)):
            person = f"{one_line(name, 80)} (Linear)"
            decision = Decision.at_gate(gate, person, "approve", f"Only {shown.story}.")
            event = StoryApproved(decision=decision, story=shown.story, version=shown.version)
            with suppress(NotAllowedError):  # the discovery has moved on, which a later round sees
                self._engine.apply(showing.discovery, event, person)
                self.has_started_work = True

    def _sync_project(self, heading: DesiredProject) -> None:
        project = TrackerProject(self._make_id(heading.iteration), *heading[1:])
        was = self._projects.get(project.id)
        if was != project and not (was and was.is_archived):
            self._tracker.put_project(self._columns.team.id, project, was)
            self._projects[project.id] = project

    def _sync_card(self, shown: DesiredCard) -> None:
        if self._find_starter(shown):
            return  # it starts once the gate is open again
        name, columns = self._make_id(shown.story), self._columns
        was, project = self._cards.get(name), self._projects.get(self._make_id(shown.iteration))
        look = shown.offer if was and shown.offer and shown.offer.face.is_on(was) else shown.look
        within = project.id if project and not project.is_archived else was.project if was else ""
        card = TrackerCard(
            name, *look.face, columns.get_state_id(look.column), within, columns.team.id
        )
        if was is None:
            # Its words come last, since they say that it has all its comments.
            was = self._put_card(card._replace(text="") if shown.handoffs else card, None, look)
        is_current, is_placed = look.face.is_on(was), columns.is_in_column(was.state, look.column)
        if is_placed and look.column == "completed" and was.is_archived:
            return
        if is_current and is_placed and was.project == within and not was.is_archived:
            return
        if was.is_archived:  # it is brought back first, so that it can be commented on
            was = self._tracker.put_card(card._replace(title=was.title, text=""), was)
            is_current, is_placed = False, True
        if not is_current:
            self._post_comments(
                name, [(self._make_id(name, each.at), each.text) for each in shown.handoffs]
            )
        if not is_placed and (why := self._explain_move_back(was, look, look == shown.offer)):
            move = self._get_move(was)
            key = self._make_id(name, move.key if move else was.state, why)
            self._post_comments(name, [(key, f"**Moved back.** {why}")])
        self._put_card(card, was, look)

    def _explain_move_back(self, card: TrackerCard, look: CardState, is_offered: bool) -> str:
        """Nothing, if it is only behind."""
        is_current, is_ready = look.face.is_on(card), card.state == self._columns.ready.id
        if is_ready and is_offered and is_current:
            return "Only a person starts a story." if self._get_move(card) else _UNKNOWN_MOVER
        if is_ready and is_offered:
            return "It did not show the story as it stands now. Read it, and move it again."
        if is_current or (is_ready and look.column == "backlog"):
            return f"This card follows the story's record in OpenFlows. {look.standing}"
        return ""

    def _put_card(self, card: TrackerCard, was: TrackerCard | None, look: CardState) -> TrackerCard:
        kept = self._tracker.put_card(card, was)
        if card.text and not look.face.is_on(kept):
            raise NeedsOperatorError(
                "Linear changes its card's words, so it cannot be started from there."
            )
        return kept

    def _cancel_card(self, story: str) -> None:
        was, columns = self._cards.get(self._make_id(story)), self._columns
        if was and not was.is_archived and not columns.is_in_column(was.state, "canceled"):
            self._post_comments(was.id, [(self._make_id(was.id, "dropped"), _DROPPED_COMMENT)])
            card = was._replace(state=columns.get_state_id("canceled"), team=columns.team.id)
            self._tracker.put_card(card, was)

    def _post_comments(self, card: str, comments: Sequence[tuple[str, str]]) -> None:
        """From the last that is there, so that an older one can be deleted."""
        there = self._tracker.list_comment_ids(card) if comments else set()
        said = max((at for at, (key, _) in enumerate(comments, 1) if key in there), default=0)
        for key, text in comments[said:]:
            self._tracker.add_comment(card, key, text)
