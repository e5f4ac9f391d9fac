"""The agents' steps: one for each kind of artifact, and one for each role that advises."""

import json
from collections.abc import Iterable

from pydantic import BaseModel

from forge_agent.commands import STATUS_SET
from harness.base.errors import InputError, NeedsOperatorError
from harness.checks.base_rules import load_instructions
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepOutput
from harness.sandbox.protocol import OUT
from harness.tickets.events import Event
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.evidence import EvidenceSources, ProductIdea
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE
from nexus.features.discovery.documents.stories import StoryReview
from nexus.features.discovery.reserved_files import with_glossary
from nexus.features.discovery.revisions import check_revision, list_locked_parts
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import (
    AGENT_WRITTEN,
    ArtifactSpec,
    get_spec,
    sort_specs,
)
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import GATES
from nexus.features.discovery.state.records import (
    AdviceGiven,
    AdviserOpinion,
    ArtifactAuthor,
    ArtifactWritten,
    DiscoveryArtifact,
    DiscoveryState,
    GateAdvice,
    StorySentBack,
    find_changed_inputs,
    list_inputs,
)

_PROMPT_VARIABLES = {
    "project": DiscoveryState,
    "title": str,
    "papers": dict,
    "schema": str,
    "tools": dict,
    "sources_in": str,
}
_WRITE_TEMPLATE = PromptTemplate(
    "discovery/write.md",
    _PROMPT_VARIABLES
    | {
        "slot": ArtifactSpec,
        "old": DiscoveryArtifact,
        "earlier": str,
        "changed": list,
        "fixed": list,
    },
)


def open_artifacts(attempt: Attempt) -> ArtifactStore:
    find = attempt.store.blobs(attempt.ticket.tenant).find
    return ArtifactStore(DiscoveryState.of(attempt.ticket), find, attempt.registry.tools)


def _build_variables(
    attempt: Attempt, shelf: ArtifactStore, names: Iterable[str], form: type[BaseModel]
) -> dict[str, object]:
    """The glossary is among the instructions, in its latest version, which may not have landed."""
    instructions = with_glossary(attempt, load_instructions(attempt.mirror, attempt.tip))
    if glossary := shelf.get_or_none("glossary"):
        instructions[GLOSSARY_FILE] = files.render(glossary)
    shown = (slot.name for slot in sort_specs(names) if slot.name != "glossary")
    return {
        "project": shelf.project,
        "title": shelf.get("idea", ProductIdea).title,
        "papers": {name: files.render(shelf.get(name, Document), bare=True) for name in shown},
        "schema": json.dumps(form.model_json_schema()),
        "instructions": instructions,
        "tools": attempt.registry.tools,
        "sources_in": OUT,
    }


def _build_writer_variables(attempt: Attempt) -> dict[str, object]:
    shelf = open_artifacts(attempt)
    project = shelf.project
    slot, old = get_spec(project.writing), project.artifacts.get(project.writing)
    context = {
        "story": ["empathy"],
        "context": ["constraints", "pipeline"],
        "test_plan": ["pipeline"],
    }
    return _build_variables(
        attempt, shelf, [*slot.inputs, *context.get(slot.kind, ())], slot.form
    ) | {
        "slot": slot,
        "old": old,
        "earlier": shelf.get(slot.name, Document).model_dump_json(indent=1) if old else "",
        "changed": find_changed_inputs(project, old) if old else [],
        "fixed": list_locked_parts(project, old) if old else [],
    }


def _load_sources(attempt: Attempt) -> dict[str, bytes]:
    shelf = open_artifacts(attempt)
    if "evidence" not in (shelf.project.writing, *shelf.project.covers):
        return {}
    kept = {
        each.id: shelf.find(each.sha256) for each in shelf.get("sources", EvidenceSources).sources
    }
    return {f"{OUT}/{name}.txt": text for name, text in kept.items() if text}


def _require_valid_edits(attempt: Attempt) -> None:
    """No version could be valid, if a part that a model may not change no longer is."""
    shelf = open_artifacts(attempt)
    slot = get_spec(shelf.project.writing)
    if old := shelf.project.artifacts.get(slot.name):
        fixed = list_locked_parts(shelf.project, old)
        for error in ArtifactDraft(shelf, slot, shelf.get(slot.name, Document)).errors:
            if (part := error.at.partition(".")[0]) in fixed and part in old.theirs:
                raise NeedsOperatorError(
                    f"{slot.path}: {error} A person edited that, so no model will change it. "
                    "Mend the file, commit it, and run `openflows discover`."
                )


def _make_draft(attempt: Attempt, document: Document) -> ArtifactDraft:
    """As it would be read back from its file."""
    shelf = open_artifacts(attempt)
    slot = get_spec(shelf.project.writing)
    return ArtifactDraft(shelf, slot, files.parse(slot, files.render(document).encode()))


def _validate_document(attempt: Attempt, document: Document) -> list[str]:
    try:
        draft = _make_draft(attempt, document)
    except InputError as error:
        return [f"It could not be read back from its file. Is there a `##` heading in it? {error}"]
    return [str(error) for error in (*draft.errors, *check_revision(draft))]


def _submit_document(attempt: Attempt, document: Document) -> Event:
    draft, work = _make_draft(attempt, document), attempt.work
    if isinstance(document, StoryReview) and document.objections:
        return StorySentBack(story=draft.slot.story, role=work.role, objections=document.objections)
    attempt.put_blob(draft.content)
    origin = ArtifactAuthor(by=work.role, model=attempt.agent_for(work.role, work.step).model)
    new, old = draft.as_artifact(origin), draft.shelf.project.artifacts.get(draft.slot.name)
    theirs = tuple(part for part in new.theirs if not (old and part in old.named))
    return ArtifactWritten(name=draft.slot.name, artifact=new.replace(theirs=theirs))


def _build_adviser_variables(attempt: Attempt) -> dict[str, object]:
    shelf = open_artifacts(attempt)
    project = shelf.project
    inputs = (other for name in project.covers for other in list_inputs(project.artifacts[name]))
    about = _build_variables(attempt, shelf, {*project.covers, *inputs}, AdviserOpinion)
    return about | {"asks": GATES[project.gate].asks}


def _submit_advice(attempt: Attempt, opinion: AdviserOpinion) -> AdviceGiven:
    project = DiscoveryState.of(attempt.ticket)
    subject = project.subject(project.covers)
    return AdviceGiven(advice=GateAdvice(**dict(opinion), subject=subject, role=attempt.work.role))


WRITE_STEPS = {
    slot.step: AgentStep(
        name=slot.step,
        role=slot.role,
        prompt=_WRITE_TEMPLATE,
        finish=SUBMIT_INSTRUCTION,
        commands=(STATUS_SET,),
        output=StepOutput(slot.form, _validate_document, _submit_document),
        needs_setup=False,
        variables=_build_writer_variables,
        files=_load_sources,
        shortcut=_require_valid_edits,
    )
    for slot in AGENT_WRITTEN.values()
}
ADVISE_STEPS = {
    role: AgentStep(
        name=f"advise_{role}",
        role=role,
        prompt=PromptTemplate("discovery/advise.md", _PROMPT_VARIABLES | {"asks": str}),
        finish=SUBMIT_INSTRUCTION,
        output=StepOutput(AdviserOpinion, event=_submit_advice),
        needs_setup=False,
        variables=_build_adviser_variables,
        files=_load_sources,
    )
    for role in dict.fromkeys(gate.adviser for gate in GATES.values() if gate.adviser)
}
