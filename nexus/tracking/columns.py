"""Which of a team's states stands for what."""

from typing import Literal

from harness.errors import NeedsOperatorError
from harness.hosts.tracker import TrackerColumn, TrackerTeam
from harness.text import format_list, one_line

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
