"""What the platform asks of a tracker, where people follow stories as cards."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

Progress = Literal["planned", "started", "completed", "canceled"]


class State(NamedTuple):
    id: str
    name: str
    type: str  # backlog, unstarted, started, completed, canceled, or one that is never written


class Team(NamedTuple):
    id: str
    name: str
    states: tuple[State, ...]  # those of one type are in the board's order


class Project(NamedTuple):
    id: str
    name: str
    summary: str
    progress: str  # a Progress, unless a person chose another
    is_archived: bool = False


class Card(NamedTuple):
    id: str
    title: str
    text: str  # Markdown, which the tracker may spell in its own way
    state: str
    project: str
    team: str
    is_archived: bool = False


class Move(NamedTuple):
    key: str  # differs for each move
    state: str
    person: str  # empty for a bot, an integration or a rule


class Tracker(Protocol):
    """The caller chooses each id, as a UUID, so that every write can be repeated."""

    def team(self, key: str) -> Team: ...

    def read(
        self, projects: Sequence[str], cards: Sequence[str]
    ) -> tuple[list[Project], list[Card]]:
        """Those of them that exist, archived or not."""

    def put_project(self, team: str, project: Project, was: Project | None) -> None: ...

    def put_card(self, card: Card, was: Card | None) -> Card:
        """Its words and its state change together. Returns it as the tracker has kept it."""

    def last_move(self, card: str) -> Move | None: ...

    def comments(self, card: str) -> set[str]:
        """Their ids."""

    def comment(self, card: str, comment: str, text: str) -> None: ...
