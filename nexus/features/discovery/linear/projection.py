"""Compute the projects and cards that Linear should show, from the store alone."""

from functools import cache, partial
from typing import Literal, NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.base.markup import escape_mentions, md_code
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.features.discovery.documents.stories import UserStory
from nexus.features.discovery.linear import card_text
from nexus.features.discovery.linear.card_text import CardText, HandoffComment
from nexus.features.discovery.linear.protocol import ProjectProgress, TrackerColumn, TrackerTeam
from nexus.features.discovery.state.records import SHORT_HASH
from nexus.features.discovery.state.report import (
    DiscoveryReport,
    IterationView,
    StoryStage,
    StoryView,
)
from nexus.features.discovery.state.tickets import list_source_artifacts
from nexus.host_sync.redaction import redact

Column = Literal["backlog", "started", "review", "completed", "canceled"]


class ColumnMapping:
    """Maps columns to a team's states. None maps to `ready`: only others move a card there."""

    def __init__(self, team: TrackerTeam, ready: str) -> None:
        self.team = team
        named = (s for s in team.states if s.name.casefold() == ready.casefold())
        found = next(named if ready else (s for s in team.states if s.type == "unstarted"), None)
        if found is None:
            lack = f"no state `{one_line(ready, 60)}`" if ready else "no unstarted state"
            raise NeedsOperatorError(
                f"The team {one_line(team.name)} in Linear has {lack}. Set `ready` to one of: "
                f"{format_list([state.name for state in team.states], 20)}."
            )
        self.ready = found
        self._others = {state.id: state for state in team.states if state != found}
        started = self._require_type("started")
        self._states: dict[Column, TrackerColumn] = {
            "backlog": self._require_type("backlog")[0],
            "started": started[0],
            "review": next((s for s in started if "review" in s.name.casefold()), started[0]),
            "completed": self._require_type("completed")[0],
            "canceled": self._require_type("canceled")[0],
        }

    def get_state_id(self, column: Column) -> str:
        return self._states[column].id

    def is_in_column(self, state: str, column: Column) -> bool:
        """A team may sort cards further, among states of one type."""
        return state in self._others and self._others[state].type == self._states[column].type

    def _require_type(self, kind: str) -> list[TrackerColumn]:
        if found := [state for state in self._others.values() if state.type == kind]:
            return found
        raise NeedsOperatorError(
            f"The team {one_line(self.team.name)} in Linear needs a state of the type {kind} "
            f"other than the ready one, {one_line(self.ready.name)}. Add one, or change `ready`."
        )


_STAGE_COLUMNS: dict[StoryStage, tuple[Column, str]] = {
    "backlog": ("backlog", "It cannot be started yet."),
    "building": ("started", "It is being built."),
    "in_review": ("review", "It is in review."),
    "held": ("started", "It is held, since something that it rests on has changed."),
    "blocked": ("started", "It is blocked, and needs a person."),
    "merged": ("completed", "It is merged, and its flag is off."),
    "released": ("completed", "It is released."),
}
_APPROVED: tuple[Column, str] = "started", "It is approved, and its ticket is yet to be filed."


# A ticket's version and hand-offs, by its creation time.
HandoffCache = dict[float, tuple[int, list[HandoffComment]]]


class TrackerCardState(NamedTuple):
    text: CardText
    column: Column
    status: str


class DesiredTrackerCard(NamedTuple):
    story: str
    iteration: str
    current: TrackerCardState
    offer: TrackerCardState | None  # a card that shows this may be started, and may keep it
    version: str  # of what the offer shows
    handoffs: list[HandoffComment]


class DesiredTrackerProject(NamedTuple):
    iteration: str
    name: str
    summary: str
    progress: ProjectProgress


class DesiredTrackerBoard:
    def __init__(self, engine: Engine, discovery: Ticket, journals: HandoffCache) -> None:
        self.discovery, self._store, self._journals = discovery, engine.store, journals
        self._redact = cache(partial(redact, engine.settings))
        self._report = DiscoveryReport(engine.store, discovery)
        self._iterations = self._report.iterations()[1:]  # iteration zero has no story

    def list_projects(self) -> list[DesiredTrackerProject]:
        return [self._build_project(each) for each in self._iterations]

    def _build_project(self, iteration: IterationView) -> DesiredTrackerProject:
        aim = self._redact(iteration.aim)
        name = one_line(escape_mentions(f"{self.discovery.tenant} {iteration.id}: {aim}"), 80)
        progress: ProjectProgress = "completed" if iteration.state == "done" else iteration.state
        return DesiredTrackerProject(
            iteration.id, name, one_line(escape_mentions(aim), 255), progress
        )

    def list_dropped(self, name: str) -> tuple[str, ...]:
        """List the ids that were removed from the `backlog`, or from the `iterations`."""
        return self._report.project.artifacts[name].retired

    def list_cards(self, ready: str) -> list[DesiredTrackerCard]:
        return [self._build_card(s, it.id, ready) for it in self._iterations for s in it.stories]

    def _build_card(self, story: StoryView, iteration: str, ready: str) -> DesiredTrackerCard:
        names, project = list_source_artifacts(story.id), self._report.project
        documents = list(map(self._report.docs.get_or_none, names))
        handoffs = self._load_handoffs(story.id)
        statuses = {self._report.statuses.get(name, "stale") for name in names}
        version = project.subject(name for name in names if name in project.artifacts)
        title = documents[0].title if isinstance(documents[0], UserStory) else story.title
        # It changes with each hand-off, so a card that is up to date has all its comments.
        stamp = digest(f"{version} {[each.at for each in handoffs]}")[:SHORT_HASH]
        footer = f"OpenFlows writes this card, and undoes edits to it. {md_code(stamp)}"
        body = card_text.render_story(documents, self._redact)
        title = one_line(escape_mentions(f"{story.id}: {self._redact(title)}"), 250)

        def render(column: Column, status: str, links: str = "") -> TrackerCardState:
            text = "\n\n".join(filter(None, (f"**{status}**{links}", body, footer)))
            return TrackerCardState(CardText(title, text), column, status)

        how = f"To approve this story and start it, move it to {card_text.escape(ready)}."
        offer = render("backlog", how)
        if story.stage == "startable":
            valid_offer = offer if all(documents) else None
            return DesiredTrackerCard(story.id, iteration, offer, valid_offer, version, handoffs)
        is_approved = story.stage == "backlog" and statuses == {"confirmed"}
        named = ("Ticket", story.ticket), ("Release", story.release), ("Flag", story.flag)
        links = "".join(f" {what}: {md_code(name)}." for what, name in named if name)
        now = render(*(_APPROVED if is_approved else _STAGE_COLUMNS[story.stage]), links)
        # Starting one story closes the gate for a while. An offer of another outlasts that.
        is_busy = not (self.discovery.finished or self.discovery.waits_for_a_person)
        is_offered = is_busy and "stale" not in statuses and statuses != {"confirmed"}
        valid_offer = offer if is_offered else None
        return DesiredTrackerCard(story.id, iteration, now, valid_offer, version, handoffs)

    def _load_handoffs(self, story: str) -> list[HandoffComment]:
        found = list[HandoffComment]()
        for ticket in (t for t in self._report.children if t.purpose.name == story):
            if self._journals.get(ticket.created, (0, []))[0] != ticket.version:
                handoffs = card_text.find_handoffs(self._store.journal.read(ticket), self._redact)
                self._journals[ticket.created] = ticket.version, list(handoffs)
            found += self._journals[ticket.created][1]
        return sorted(found)
