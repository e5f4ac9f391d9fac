"""One sync pass: start the stories that people have moved, then write what Linear lacks.

Nothing is remembered. Each id is derived from what it stands for, and a card's text only changes
together with its state. So a card in the ready state was moved there with that text on it.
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
from nexus.features.discovery.linear import projection, protocol
from nexus.features.discovery.linear.projection import (
    DesiredTrackerBoard,
    DesiredTrackerCard,
    TrackerCardState,
)
from nexus.features.discovery.linear.protocol import IssueTracker, TrackerCard
from nexus.features.discovery.state.records import StoryApproved

_DROPPED_COMMENT = "**Cancelled.** This story was dropped from the backlog."
_UNKNOWN_MOVER = (
    "Linear does not say who moved it, as in a card's first three minutes. Move it again later."
)
_NOT_AN_APPROVER = (
    "Only an approver starts a story. Whoever runs OpenFlows lists them as `approvers` in its "
    "registry."
)


class TrackerSyncPass:
    def __init__(
        self,
        engine: Engine,
        tenant: str,
        tracker: IssueTracker,
        columns: projection.ColumnMapping,
        approvers: Sequence[str],
    ) -> None:
        self._engine, self._tenant = engine, tenant
        self._tracker, self._columns = tracker, columns
        self._approvers = {email.lower() for email in approvers}
        self._last_move = cache(tracker.get_last_move)
        self._projects: dict[str, protocol.TrackerProject] = {}
        self._cards: dict[str, TrackerCard] = {}
        self._errors: list[str] = []
        self.has_started_work = False

    def run(self, board: DesiredTrackerBoard, reload: Callable[[], DesiredTrackerBoard]) -> None:
        ready, stories = self._columns.ready.name, board.list_cards(self._columns.ready.name)
        desired, dropped = board.list_projects(), board.list_dropped("backlog")
        iterations = [*(each.iteration for each in desired), *board.list_dropped("iterations")]
        project_ids = [self._make_id(name) for name in iterations]
        card_ids = [self._make_id(name) for name in (*(each.story for each in stories), *dropped)]
        projects, cards = self._tracker.read(project_ids, card_ids)
        self._projects, self._cards = {p.id: p for p in projects}, {c.id: c for c in cards}
        for want in stories:
            with self._isolate_failure(want.story):
                self._start_if_moved(board, want)
        if self.has_started_work:
            asked, board = {want.story for want in stories}, reload()
            stories = [want for want in board.list_cards(ready) if want.story in asked]
            desired = board.list_projects()
        for project in desired:
            with self._isolate_failure(project.iteration):
                self._sync_project(project)
        for iteration in board.list_dropped("iterations"):
            if was := self._projects.get(self._make_id(iteration)):
                cancelled = projection.DesiredTrackerProject(
                    iteration, was.name, was.summary, "canceled"
                )
                with self._isolate_failure(iteration):
                    self._sync_project(cancelled)
        for want in stories:
            with self._isolate_failure(want.story):
                self._sync_card(want)
        for story in dropped:
            with self._isolate_failure(story):
                self._cancel_card(story)
        if self._errors:
            raise NeedsOperatorError(self._errors[0])

    @contextmanager
    def _isolate_failure(self, what: str) -> Iterator[None]:
        """Record an error, so that an item which Linear refuses holds up no other."""
        self._engine.store.connection.require_locks()
        try:
            yield
        except NeedsOperatorError as error:
            self._errors.append(f"{what}: {error}")

    def _make_id(self, *names: object) -> str:
        """Derive a UUID. No ticket id goes into it, so it survives a successor and an import."""
        seed = digest(" ".join(map(str, (self._columns.team.id, self._tenant, *names))))
        return str(UUID(seed[:32], version=4))

    def _find_starter(self, want: DesiredTrackerCard) -> str:
        """Name the approver who moved its card to the ready state, with the offer on it."""
        card, ready = self._cards.get(self._make_id(want.story)), self._columns.ready.id
        if not (card and card.state == ready and want.offer and want.offer.text.is_on(card)):
            return ""
        move = self._get_move(card)
        return move.person if move and self._may_start(move) and not card.is_archived else ""

    def _may_start(self, move: protocol.CardMove) -> bool:
        """Linear's own roles cannot decide this: on its free plan, every member is an admin."""
        return move.owns_the_key or move.email.lower() in self._approvers

    def _get_move(self, card: TrackerCard) -> protocol.CardMove | None:
        move = self._last_move(card.id)
        return move if move and move.state == card.state else None

    def _start_if_moved(self, board: DesiredTrackerBoard, want: DesiredTrackerCard) -> None:
        gate = board.discovery.gate
        if gate and want.current == want.offer and (name := self._find_starter(want)):
            person = f"{one_line(name, 80)} (Linear)"
            decision = Decision.at_gate(gate, person, "approve", f"Only {want.story}.")
            event = StoryApproved(decision=decision, story=want.story, version=want.version)
            with suppress(NotAllowedError):  # the discovery has moved on, which a later pass sees
                self._engine.apply(board.discovery, event, person)
                self.has_started_work = True

    def _sync_project(self, want: projection.DesiredTrackerProject) -> None:
        project = protocol.TrackerProject(self._make_id(want.iteration), *want[1:])
        was = self._projects.get(project.id)
        if was != project and not (was and was.is_archived):
            self._tracker.put_project(self._columns.team.id, project, was)
            self._projects[project.id] = project

    def _sync_card(self, want: DesiredTrackerCard) -> None:
        if self._find_starter(want):
            return  # it starts once the gate is open again
        name, columns = self._make_id(want.story), self._columns
        was, project = self._cards.get(name), self._projects.get(self._make_id(want.iteration))
        view = want.offer if was and want.offer and want.offer.text.is_on(was) else want.current
        parent = project.id if project and not project.is_archived else was.project if was else ""
        state = columns.get_state_id(view.column)
        card = TrackerCard(name, *view.text, state, parent, columns.team.id)
        if was is None:
            # Its text comes last, since it certifies that the card has all its comments.
            was = self._put_card(card._replace(text="") if want.handoffs else card, None, view)
        is_current, is_placed = view.text.is_on(was), columns.is_in_column(was.state, view.column)
        if is_placed and view.column == "completed" and was.is_archived:
            return
        if is_current and is_placed and was.project == parent and not was.is_archived:
            return
        if was.is_archived:  # it is brought back first, so that it can be commented on
            was = self._tracker.put_card(card._replace(title=was.title, text=""), was)
            is_current, is_placed = False, True
        if not is_current:
            comments = [(self._make_id(name, each.at), each.text) for each in want.handoffs]
            self._post_comments(name, comments)
        if not is_placed and (why := self._explain_move_back(was, view, view == want.offer)):
            move = self._get_move(was)
            key = self._make_id(name, move.key if move else was.state, why)
            self._post_comments(name, [(key, f"**Moved back.** {why}")])
        self._put_card(card, was, view)

    def _explain_move_back(
        self, card: TrackerCard, view: TrackerCardState, is_offered: bool
    ) -> str:
        """Say why the card is moved back. Empty if it is only out of date."""
        is_current, is_ready = view.text.is_on(card), card.state == self._columns.ready.id
        if is_ready and is_offered and is_current:
            if not (move := self._get_move(card)):
                return _UNKNOWN_MOVER
            return _NOT_AN_APPROVER if move.person else "Only a person starts a story."
        if is_ready and is_offered:
            return "It did not show the story as it stands now. Read it, and move it again."
        if is_current or (is_ready and view.column == "backlog"):
            return f"This card follows the story's record in OpenFlows. {view.status}"
        return ""

    def _put_card(
        self, card: TrackerCard, was: TrackerCard | None, view: TrackerCardState
    ) -> TrackerCard:
        kept = self._tracker.put_card(card, was)
        if card.text and not view.text.is_on(kept):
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
        """Post those after the last one that exists, so that an older one can be deleted."""
        existing = self._tracker.list_comment_ids(card) if comments else set()
        posted = max((at for at, (key, _) in enumerate(comments, 1) if key in existing), default=0)
        for key, text in comments[posted:]:
            self._tracker.add_comment(card, key, text)
