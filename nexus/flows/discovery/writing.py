"""The agents' steps: one for each kind of artifact, and one for each role that advises."""

import json
from collections.abc import Iterable

from pydantic import BaseModel

from forge_agent.commands import STATUS_SET
from harness.checks.rules import instructions_at
from harness.errors import BadInput, Obstacle
from harness.library.templates import Template
from harness.records.events import Event
from harness.records.glossary import GLOSSARY_FILE
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output
from harness.workspaces.protocol import OUT
from nexus.flows.discovery import files
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.stories import Review
from nexus.flows.discovery.documents.worth import Idea, Sources
from nexus.flows.discovery.facts import (
    Advice,
    Advised,
    Artifact,
    Objected,
    Opinion,
    Origin,
    Project,
    Written,
)
from nexus.flows.discovery.governance import GATES
from nexus.flows.discovery.kinds import WRITTEN, Slot, in_order, slot_of
from nexus.flows.discovery.revising import fixed_parts, overreach
from nexus.flows.discovery.shelf import Draft, Shelf
from nexus.flows.discovery.staleness import changed_inputs, rests_on

_BRIEFING = {
    "project": Project,
    "title": str,
    "papers": dict,
    "schema": str,
    "tools": dict,
    "sources_in": str,
}
_WRITE = Template(
    "discovery/write.md",
    _BRIEFING | {"slot": Slot, "old": Artifact, "earlier": str, "changed": list, "fixed": list},
)


def shelf_of(attempt: Attempt) -> Shelf:
    find = attempt.store.blobs(attempt.ticket.tenant).find
    return Shelf(Project.of(attempt.ticket), find, attempt.registry.tools)


def _briefing(
    attempt: Attempt, shelf: Shelf, names: Iterable[str], form: type[BaseModel]
) -> dict[str, object]:
    """The glossary is among the instructions, in its latest version, which may not have landed."""
    instructions = instructions_at(attempt.mirror, attempt.tip)
    if glossary := shelf.peek("glossary"):
        instructions[GLOSSARY_FILE] = files.as_text(glossary)
    shown = (slot.name for slot in in_order(names) if slot.name != "glossary")
    return {
        "project": shelf.project,
        "title": shelf.get("idea", Idea).title,
        "papers": {name: files.as_text(shelf.get(name, Document), bare=True) for name in shown},
        "schema": json.dumps(form.model_json_schema()),
        "instructions": instructions,
        "tools": attempt.registry.tools,
        "sources_in": OUT,
    }


def _for_the_writer(attempt: Attempt) -> dict[str, object]:
    shelf = shelf_of(attempt)
    project = shelf.project
    slot, old = slot_of(project.writing), project.artifacts.get(project.writing)
    context = {
        "story": ["empathy"],
        "context": ["constraints", "pipeline"],
        "test_plan": ["pipeline"],
    }
    return _briefing(attempt, shelf, [*slot.inputs, *context.get(slot.kind, ())], slot.form) | {
        "slot": slot,
        "old": old,
        "earlier": shelf.get(slot.name, Document).model_dump_json(indent=1) if old else "",
        "changed": changed_inputs(project, old) if old else [],
        "fixed": fixed_parts(project, old) if old else [],
    }


def _sources(attempt: Attempt) -> dict[str, bytes]:
    shelf = shelf_of(attempt)
    if "evidence" not in (shelf.project.writing, *shelf.project.covers):
        return {}
    kept = {each.id: shelf.find(each.sha256) for each in shelf.get("sources", Sources).sources}
    return {f"{OUT}/{name}.txt": text for name, text in kept.items() if text}


def _left_to_a_person(attempt: Attempt) -> None:
    """No version could be valid, if a part that a model may not change no longer is."""
    shelf = shelf_of(attempt)
    slot = slot_of(shelf.project.writing)
    if old := shelf.project.artifacts.get(slot.name):
        fixed = fixed_parts(shelf.project, old)
        for error in Draft(shelf, slot, shelf.get(slot.name, Document)).errors:
            if (part := error.at.partition(".")[0]) in fixed and part in old.theirs:
                raise Obstacle(
                    f"{slot.path}: {error} A person edited that, so no model will change it. "
                    "Mend the file, commit it, and run `openflows discover`."
                )


def _draft(attempt: Attempt, document: Document) -> Draft:
    """As it would be read back from its file."""
    shelf = shelf_of(attempt)
    slot = slot_of(shelf.project.writing)
    return Draft(shelf, slot, files.parse(slot, files.as_text(document).encode()))


def _complaints(attempt: Attempt, document: Document) -> list[str]:
    try:
        draft = _draft(attempt, document)
    except BadInput as error:
        return [f"It could not be read back from its file. Is there a `##` heading in it? {error}"]
    return [str(error) for error in (*draft.errors, *overreach(draft))]


def _written(attempt: Attempt, document: Document) -> Event:
    draft, work = _draft(attempt, document), attempt.work
    if isinstance(document, Review) and document.objections:
        return Objected(story=draft.slot.story, role=work.role, objections=document.objections)
    attempt.keep(draft.content)
    origin = Origin(by=work.role, model=attempt.agent_for(work.role, work.step).model)
    new, old = draft.as_artifact(origin), draft.shelf.project.artifacts.get(draft.slot.name)
    theirs = tuple(part for part in new.theirs if not (old and part in old.named))
    return Written(name=draft.slot.name, artifact=new.but(theirs=theirs))


def _for_the_adviser(attempt: Attempt) -> dict[str, object]:
    shelf = shelf_of(attempt)
    project = shelf.project
    inputs = (other for name in project.covers for other in rests_on(project.artifacts[name]))
    about = _briefing(attempt, shelf, {*project.covers, *inputs}, Opinion)
    return about | {"asks": GATES[project.gate].asks}


def _advised(attempt: Attempt, opinion: Opinion) -> Advised:
    project = Project.of(attempt.ticket)
    subject = project.subject(project.covers)
    return Advised(advice=Advice(**dict(opinion), subject=subject, role=attempt.work.role))


WRITING = {
    slot.step: AgentStep(
        name=slot.step,
        role=slot.role,
        prompt=_WRITE,
        finish=SUBMIT,
        commands=(STATUS_SET,),
        output=Output(slot.form, _complaints, _written),
        needs_setup=False,
        variables=_for_the_writer,
        files=_sources,
        shortcut=_left_to_a_person,
    )
    for slot in WRITTEN.values()
}
ADVISING = {
    role: AgentStep(
        name=f"advise_{role}",
        role=role,
        prompt=Template("discovery/advise.md", _BRIEFING | {"asks": str}),
        finish=SUBMIT,
        output=Output(Opinion, event=_advised),
        needs_setup=False,
        variables=_for_the_adviser,
        files=_sources,
    )
    for role in dict.fromkeys(gate.adviser for gate in GATES.values() if gate.adviser)
}
