"""FORGE's question to the architect, whose answer is a decision record on the story's branch."""

from itertools import count

from forge_agent.commands import STATUS_SET
from harness.checks.reserved import DECISIONS
from harness.errors import BadInput
from harness.library.templates import Template
from harness.records.base import Record
from harness.records.events import Event
from harness.records.prose import Line
from harness.records.story import Story
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output
from nexus.flows.discovery import files
from nexus.flows.discovery.facts import Project
from nexus.flows.discovery.kinds import Slot, asked_decision
from nexus.flows.discovery.shelf import Draft, Shelf
from nexus.flows.story.signoffs import story_of


class Ruling(Record):
    answer: Line


class Consulted(Event, kind="consulted"):
    answer: str
    record: str  # its path

    def __str__(self) -> str:
        return f"decided, in {self.record}: {self.answer}"


def _slot(attempt: Attempt) -> Slot:
    story = story_of(attempt)
    taken = {*story.decisions, *attempt.mirror.files(attempt.tip)}
    slots = (asked_decision(f"{story.id}-D{number}") for number in count(1))
    return next(slot for slot in slots if slot.path not in taken)


def _about_the_record(attempt: Attempt, _: Ruling) -> list[str]:
    slot, mirror, head = _slot(attempt), attempt.mirror, attempt.head
    own = {slot.path, *story_of(attempt).decisions}
    changed = (edit.path for edit in attempt.compare(head).edits)
    if others := [p for p in changed if p.startswith(DECISIONS.rstrip("*")) and p not in own]:
        return [f"A person approved {others[0]} as it was. Undo that, and supersede it in yours."]
    if (content := mirror.read(head, slot.path)) is None:
        return [f"Write the record to {slot.path}, and commit it."]
    try:
        nothing = Shelf(Project(level="production", mode="strict"), lambda blob: None)
        return list(map(str, Draft(nothing, slot, files.parse(slot, content)).errors))
    except BadInput as error:
        return [str(error)]


CONSULT = AgentStep(
    name="consult",
    role="architect",
    prompt=Template("story/consult.md", {"story": Story, "path": str}),
    finish=f"Commit the record. {SUBMIT}",
    commands=(STATUS_SET,),
    output=Output(
        Ruling,
        _about_the_record,
        lambda attempt, ruling: Consulted(answer=ruling.answer, record=_slot(attempt).path),
    ),
    writable=(DECISIONS,),
    needs_setup=False,
    variables=lambda attempt: {"story": story_of(attempt), "path": _slot(attempt).path},
)
