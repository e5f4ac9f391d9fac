"""The two kinds of step, declared as data: an agent's and the platform's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from harness.prompts.templates import PromptTemplate
from harness.runner.command import GUIDANCE_HOOK, AgentHook, HarnessCommand
from harness.tickets.events import Event, ResultSubmitted
from harness.tickets.ticket import PendingStep

if TYPE_CHECKING:
    from harness.runner.attempt import Attempt

SUBMIT_INSTRUCTION = (
    "Give the JSON to `openflows-harness result submit -` in a quoted here-document, then exit."
)


def _empty(*_: object) -> dict[str, Any]:
    return {}


def _store_result(attempt: "Attempt", result: BaseModel) -> Event:
    return ResultSubmitted(result=attempt.put_blob(result.model_dump_json()))


@dataclass(frozen=True)
class StepResultSpec:
    """What `result submit` takes. The validator's problems go straight back to the agent."""

    schema: type[BaseModel]
    validator: Callable[["Attempt", Any], Sequence[str]] = lambda attempt, result: ()
    event: Callable[["Attempt", Any], Event] = _store_result  # for a valid result


@dataclass(frozen=True)
class AgentStep:
    """What an agent is asked to do once, in a workspace of its own."""

    name: str
    role: str
    prompt: PromptTemplate
    finish: str  # one sentence: how the agent completes the step
    commands: Sequence[HarnessCommand] = ()
    hooks: Sequence[AgentHook] = ()
    output: StepResultSpec | None = None
    writable: Sequence[str] = ()  # globs that its commits may touch; with none, no commit is kept
    needs_setup: bool = True
    variables: Callable[["Attempt"], Mapping[str, object]] = _empty  # those that it declares
    files: Callable[["Attempt"], Mapping[str, bytes]] = _empty  # put in the workspace first
    # Returns the step's outcome if no agent is needed, and otherwise None.
    shortcut: Callable[["Attempt"], Event | None] = lambda attempt: None
    continues: str = ""  # another step, whose checkpoint it shares
    carries_conversation: bool = False  # from and to the ticket's other steps that do

    @property
    def all_hooks(self) -> list[AgentHook]:
        return [*self.hooks, GUIDANCE_HOOK]

    @property
    def checkpoint_name(self) -> str:
        return self.continues or self.name

    @property
    def work(self) -> PendingStep:
        return PendingStep(step=self.name, role=self.role, exclusive=bool(self.writable))


@dataclass(frozen=True)
class PlatformStep:
    """What the platform does by itself."""

    name: str
    role: str  # whose slots it takes
    perform: Callable[["Attempt"], Event]

    @property
    def work(self) -> PendingStep:
        return PendingStep(step=self.name, role=self.role)


Step = AgentStep | PlatformStep
