"""The hooks through which a feature adds flows and steps, and takes part in those of a change."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.checks.change_trees import ChangeTrees
from harness.contracts.contract import Contract
from harness.prompts.templates import PromptTemplate
from harness.runner.step import AgentStep, Step
from harness.tickets.events import InputsStale
from harness.tickets.evidence import Finding
from harness.tickets.flow import Flow

if TYPE_CHECKING:
    from harness.runner.attempt import Attempt

PromptVariables = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Extension:
    """The part of a `nexus.feature.Feature` that steps need. By default a hook does nothing."""

    flows: Sequence[Flow] = ()
    steps: Sequence[Step] = ()
    templates: Sequence[PromptTemplate] = ()  # those that are no step's prompt

    # Applied to each of FORGE's steps, for example to give it another command.
    extend_step: Callable[[AgentStep], AgentStep] = lambda step: step
    # Returns new values for some of the variables that every prompt is given.
    extend_prompt: Callable[["Attempt", PromptVariables], PromptVariables] = lambda *_: {}

    # Objections for the plan gate.
    check_contract: Callable[["Attempt", Contract], Iterable[str]] = lambda *_: ()
    # Raises NotAllowedError if the step may not commit changes to these paths.
    check_paths: Callable[["Attempt", AgentStep, Collection[str]], None] = lambda *_: None
    # Static findings about any change, also in `openflows review`.
    check_change: Callable[[ChangeTrees], Iterable[Finding]] = lambda _: ()
    # Findings that keep a ticket's commit from being published or merged.
    check_commit: Callable[["Attempt", str], Iterable[Finding]] = lambda *_: ()
    # Why the ticket may not be merged for now.
    check_hold: Callable[["Attempt"], InputsStale | None] = lambda _: None
