"""FORGE's question to the architect, whose answer is a decision record on the story's branch."""

from itertools import count

from forge_agent.commands import STATUS_SET
from harness.base.errors import InputError
from harness.base.record import ProseLine, Record
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepResultSpec
from harness.tickets.events import Event
from harness.tickets.story import StoryProgress
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import ArtifactSpec, get_decision_spec
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.records import DiscoveryState
from nexus.features.discovery.state.reserved_files import DECISIONS
from nexus.features.discovery.stories.signoffs import get_story


class ArchitectDecision(Record):
    answer: ProseLine


class ArchitectAnswered(Event, kind="consulted", text="decided, in {record}: {answer}"):
    answer: str
    record: str  # its path


def _build_next_spec(attempt: Attempt) -> ArtifactSpec:
    story = get_story(attempt)
    taken = {*story.decisions, *attempt.mirror.list_files(attempt.tip)}
    specs = (get_decision_spec(f"{story.id}-D{number}") for number in count(1))
    return next(spec for spec in specs if spec.path not in taken)


def _validate_record(attempt: Attempt, _: ArchitectDecision) -> list[str]:
    spec, mirror, head = _build_next_spec(attempt), attempt.mirror, attempt.head
    own = {spec.path, *get_story(attempt).decisions}
    changed = (edit.path for edit in attempt.compare(head).edits)
    if others := [p for p in changed if p.startswith(DECISIONS.rstrip("*")) and p not in own]:
        return [f"A person approved {others[0]} as it was. Undo that, and supersede it in yours."]
    if (content := mirror.read(head, spec.path)) is None:
        return [f"Write the record to {spec.path}, and commit it."]
    try:
        empty = ArtifactStore(DiscoveryState(level="production", mode="strict"), lambda blob: None)
        return list(map(str, ArtifactDraft(empty, spec, files.parse(spec, content)).errors))
    except InputError as error:
        return [str(error)]


def _submit_decision(attempt: Attempt, decision: ArchitectDecision) -> ArchitectAnswered:
    return ArchitectAnswered(answer=decision.answer, record=_build_next_spec(attempt).path)


CONSULT = AgentStep(
    name="consult",
    role="architect",
    prompt=PromptTemplate("story/consult.md", {"story": StoryProgress, "path": str}),
    finish=f"Commit the record. {SUBMIT_INSTRUCTION}",
    commands=(STATUS_SET,),
    output=StepResultSpec(ArchitectDecision, _validate_record, _submit_decision),
    writable=(DECISIONS,),
    needs_setup=False,
    variables=lambda attempt: {"story": get_story(attempt), "path": _build_next_spec(attempt).path},
)
