"""What can be asked of goals, from any machine."""

from pydantic import Field

from harness.base.record import Record
from nexus.protocol.operations import Operation
from nexus.protocol.requests import Dollars, TicketRef
from nexus.protocol.responses import Response, SubmitResponse, TicketSummary


class GoalOptions(Record):
    tenant: str = Field(description="The repository's name in OpenFlows.")
    budget_usd: Dollars | None = Field(default=None, description="Over `limits.goal_usd`.")
    merge: bool = Field(default=False, description="Merge its PR if SENTINEL approves.")


class BuildRequest(GoalOptions):
    goal: str = Field(description="The product. Its first line is the title.")
    base: str = Field(default="", description="The branch to merge into, if not the default.")
    auto: bool = Field(default=False, description="Do not ask about the plan.")
    ui: bool = Field(default=False, description="Start from the design system.")


class TweakRequest(GoalOptions):
    change: str = Field(description="What should be different.")
    goal: str = Field(default="", description="By default, the latest that was delivered.")


class GoalResponse(Response):
    state: str
    goal: TicketSummary
    tickets: list[TicketSummary] = Field(description="Those that serve it.")


_IN = "features.goals.operations"
BUILD = Operation("POST /goals", "submit", BuildRequest, SubmitResponse, f"{_IN}:build")
TWEAK = Operation("POST /tweaks", "decide", TweakRequest, SubmitResponse, f"{_IN}:tweak")
GET_GOAL = Operation("GET /goals/{id}", "read", TicketRef, GoalResponse, f"{_IN}:get_goal")
OPERATIONS = BUILD, TWEAK, GET_GOAL
