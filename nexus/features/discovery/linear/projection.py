"""What the tracker should show of a discovery, from the store alone."""

from functools import cache, partial
from typing import Literal, NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.base.markup import escape_mentions, md_code
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.features.discovery.documents.stories import UserStory
from nexus.features.discovery.linear.card_text import (
    CardText,
    HandoffComment,
    escape,
    find_handoffs,
    render_story,
)
from nexus.features.discovery.linear.protocol import ProjectProgress, TrackerColumn, TrackerTeam
from nexus.features.discovery.state.artifact_store import ArtifactStore
from nexus.features.discovery.state.records import SHORT_HASH, compute_statuses
from nexus.features.discovery.state.report import DiscoveryReport, StoryStage, StoryView
from nexus.features.discovery.state.tickets import list_source_artifacts, load_children
from nexus.host_sync.redaction import redact

# FOLDED: Which of a team's states stands for what.
Column = Literal["backlog", "started", "review", "completed", "canceled"]


class ColumnMapping:
    """None is the ready state, so a card that is there was put there by somebody else."""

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
_PROGRESS: dict[str, ProjectProgress] = {
    "planned": "planned",
    "started": "started",
    "done": "completed",
}

HandoffCache = dict[
    float, tuple[int, list[HandoffComment]]
]  # by when a ticket was made: at which version


class CardState(NamedTuple):
    face: CardText
    column: Column
    standing: str


class DesiredCard(NamedTuple):
    story: str
    iteration: str
    look: CardState
    offer: CardState | None  # a card that has this look may be started, and may keep it
    version: str  # of what the offer shows
    handoffs: list[HandoffComment]


class DesiredProject(NamedTuple):
    iteration: str
    name: str
    summary: str
    progress: ProjectProgress


class BoardProjection:
    def __init__(self, engine: Engine, discovery: Ticket, journals: HandoffCache) -> None:
        store, self._redact = engine.store, cache(partial(redact, engine.settings))
        account = DiscoveryReport(store, discovery)
        self.discovery, self._project = discovery, account.project
        self._store, self._journals = store, journals
        self._shelf = ArtifactStore(self._project, store.blobs(discovery.tenant).find)
        self._status, self._children = (
            compute_statuses(self._project),
            load_children(store, discovery),
        )
        self._iterations = account.iterations()[1:]  # iteration zero has no story

    def list_projects(self) -> list[DesiredProject]:
        return [
            DesiredProject(
                each.id,
                one_line(
                    escape_mentions(f"{self.discovery.tenant} {each.id}: {self._redact(each.aim)}"),
                    80,
                ),
                one_line(escape_mentions(self._redact(each.aim)), 255),
                _PROGRESS[each.state],
            )
            for each in self._iterations
        ]

    def list_dropped(self, name: str) -> tuple[str, ...]:
        """From the `backlog`, or from the `iterations`."""
        return self._project.artifacts[name].retired

    def list_cards(self, ready: str) -> list[DesiredCard]:
        return [
            self._build_card(w, each.id, ready) for each in self._iterations for w in each.stories
        ]

    def _build_card(self, work: StoryView, iteration: str, ready: str) -> DesiredCard:
        names, project = list_source_artifacts(work.id), self._project
        papers, told = list(map(self._shelf.get_or_none, names)), self._load_handoffs(work.id)
        found = {self._status.get(name, "stale") for name in names}
        version = project.subject(name for name in names if name in project.artifacts)
        title = papers[0].title if isinstance(papers[0], UserStory) else work.title
        # It changes with each hand-off, so a card that is up to date has all its comments.
        stamp = digest(f"{version} {[each.at for each in told]}")[:SHORT_HASH]

        def look(column: Column, standing: str, facts: str = "") -> CardState:
            small_print = f"OpenFlows writes this card, and undoes edits to it. {md_code(stamp)}"
            parts = f"**{standing}**{facts}", render_story(papers, self._redact), small_print
            heading = one_line(escape_mentions(f"{work.id}: {self._redact(title)}"), 250)
            return CardState(CardText(heading, "\n\n".join(filter(None, parts))), column, standing)

        offer = look("backlog", f"To approve this story and start it, move it to {escape(ready)}.")
        if work.stage == "startable":
            return DesiredCard(
                work.id, iteration, offer, offer if all(papers) else None, version, told
            )
        is_approved = work.stage == "backlog" and found == {"confirmed"}
        named = ("Ticket", work.ticket), ("Release", work.release), ("Flag", work.flag)
        facts = "".join(f" {what}: {md_code(name)}." for what, name in named if name)
        now = look(*(_APPROVED if is_approved else _STAGE_COLUMNS[work.stage]), facts)
        # Starting one story closes the gate for a while. An offer of another outlasts that.
        is_busy = not (self.discovery.finished or self.discovery.waits_for_a_person)
        stands = is_busy and "stale" not in found and found != {"confirmed"}
        return DesiredCard(work.id, iteration, now, offer if stands else None, version, told)

    def _load_handoffs(self, story: str) -> list[HandoffComment]:
        found = list[HandoffComment]()
        for ticket in (t for t in self._children if t.purpose.name == story):
            if self._journals.get(ticket.created, (0, []))[0] != ticket.version:
                told = list(find_handoffs(self._store.journal.read(ticket), self._redact))
                self._journals[ticket.created] = ticket.version, told
            found += self._journals[ticket.created][1]
        return sorted(found)
