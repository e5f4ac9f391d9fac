"""The interface of an issue tracker, where people follow stories as cards."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

ProjectProgress = Literal["planned", "started", "completed", "canceled"]


class TrackerColumn(NamedTuple):
    id: str
    name: str
    type: str  # backlog, unstarted, started, completed, canceled, or one that is never written


class TrackerTeam(NamedTuple):
    id: str
    name: str
    states: tuple[TrackerColumn, ...]  # those of one type are in the board's order


class TrackerProject(NamedTuple):
    id: str
    name: str
    summary: str
    progress: str  # a ProjectProgress, unless a person chose another
    is_archived: bool = False


class TrackerCard(NamedTuple):
    id: str
    title: str
    text: str  # Markdown, which the tracker may spell in its own way
    state: str
    project: str
    team: str
    is_archived: bool = False


class CardMove(NamedTuple):
    key: str  # differs for each move
    state: str
    person: str  # empty for a bot, an integration or a rule
    email: str = ""  # unlike the name, the person cannot simply choose it
    owns_the_key: bool = False  # with which the tracker is reached


class IssueTracker(Protocol):
    """A tracker's API. The caller chooses each id, as a UUID, so every write can be repeated."""

    def get_team(self, key: str) -> TrackerTeam: ...

    def read(
        self, projects: Sequence[str], cards: Sequence[str]
    ) -> tuple[list[TrackerProject], list[TrackerCard]]:
        """Return those of the projects and cards that exist, archived or not."""

    def put_project(self, team: str, project: TrackerProject, was: TrackerProject | None) -> None:
        """Create the project, or update it from `was`."""

    def put_card(self, card: TrackerCard, was: TrackerCard | None) -> TrackerCard:
        """Write its text and state together. Returns the card as the tracker stored it."""

    def get_last_move(self, card: str) -> CardMove | None: ...

    def list_comment_ids(self, card: str) -> set[str]: ...

    def add_comment(self, card: str, comment: str, text: str) -> None: ...
