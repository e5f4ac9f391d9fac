"""The agents' steps: one for each kind of artifact, and one for each role that advises."""

import json
from collections.abc import Iterable

from pydantic import BaseModel

from forge_agent.commands import STATUS_SET
from harness.base.errors import InputError, NeedsOperatorError
from harness.checks.base_rules import load_instructions
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepResultSpec
from harness.sandbox.protocol import OUT
from harness.tickets.events import Event
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.evidence import EvidenceSources, ProductIdea
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE
from nexus.features.discovery.documents.stories import StoryReview
from nexus.features.discovery.revisions import check_revision, list_locked_parts
from nexus.features.discovery.state import artifact_specs, files, records
from nexus.features.discovery.state.artifact_specs import ArtifactSpec, get_spec, sort_specs
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import GATES
from nexus.features.discovery.state.records import DiscoveryState
from nexus.features.discovery.state.reserved_files import with_glossary

_PROMPT_VARIABLES = {
    "project": DiscoveryState,
    "title": str,
    "papers": dict,
    "schema": str,
    "tools": dict,
    "sources_in": str,
}
_REVISION = {"old": records.DiscoveryArtifact, "earlier": str, "changed": list, "fixed": list}
_WRITE_TEMPLATE = PromptTemplate(
    "discovery/write.md", _PROMPT_VARIABLES | {"slot": ArtifactSpec} | _REVISION
)
# What a writer is shown beyond its inputs, by kind. A change to these makes nothing stale.
_BACKGROUND = {
    "story": ["empathy"],
    "context": ["constraints", "pipeline"],
    "test_plan": ["pipeline"],
}


def open_artifacts(attempt: Attempt) -> ArtifactStore:
    find = attempt.store.blobs(attempt.ticket.tenant).find
    return ArtifactStore(DiscoveryState.of(attempt.ticket), find, attempt.registry.tools)


def _build_variables(
    attempt: Attempt, docs: ArtifactStore, names: Iterable[str], form: type[BaseModel]
) -> dict[str, object]:
    """The glossary goes among the instructions, in its latest version, merged or not."""
    instructions = with_glossary(attempt, load_instructions(attempt.mirror, attempt.tip))
    if glossary := docs.get_or_none("glossary"):
        instructions[GLOSSARY_FILE] = files.render(glossary)
    shown = (spec.name for spec in sort_specs(names) if spec.name != "glossary")
    return {
        "project": docs.project,
        "title": docs.get("idea", ProductIdea).title,
        "papers": {name: files.render(docs.get(name, Document), bare=True) for name in shown},
        "schema": json.dumps(form.model_json_schema()),
        "instructions": instructions,
        "tools": attempt.registry.tools,
        "sources_in": OUT,
    }


def _build_writer_variables(attempt: Attempt) -> dict[str, object]:
    docs = open_artifacts(attempt)
    project = docs.project
    spec, old = get_spec(project.writing), project.artifacts.get(project.writing)
    shown = [*spec.inputs, *_BACKGROUND.get(spec.kind, ())]
    return _build_variables(attempt, docs, shown, spec.form) | {
        "slot": spec,
        "old": old,
        "earlier": docs.get(spec.name, Document).model_dump_json(indent=1) if old else "",
        "changed": project.find_changed_inputs(old) if old else [],
        "fixed": list_locked_parts(project, old) if old else [],
    }


def _load_sources(attempt: Attempt) -> dict[str, bytes]:
    docs = open_artifacts(attempt)
    if "evidence" not in (docs.project.writing, *docs.project.covers):
        return {}
    sources = docs.get("sources", EvidenceSources).sources
    return {f"{OUT}/{each.id}.txt": text for each in sources if (text := docs.find(each.sha256))}


def _require_valid_edits(attempt: Attempt) -> None:
    """Stop if a part that a person edited has become invalid, since no model may change it."""
    docs = open_artifacts(attempt)
    spec = get_spec(docs.project.writing)
    if old := docs.project.artifacts.get(spec.name):
        fixed = list_locked_parts(docs.project, old)
        for error in ArtifactDraft(docs, spec, docs.get(spec.name, Document)).errors:
            if (part := error.at.partition(".")[0]) in fixed and part in old.theirs:
                raise NeedsOperatorError(
                    f"{spec.path}: {error} A person edited that, so no model will change it. "
                    "Mend the file, commit it, and run `openflows discover`."
                )


def _make_draft(attempt: Attempt, document: Document) -> ArtifactDraft:
    """Make the draft as it would be read back from its file."""
    docs = open_artifacts(attempt)
    spec = get_spec(docs.project.writing)
    return ArtifactDraft(docs, spec, files.parse(spec, files.render(document).encode()))


def _validate_document(attempt: Attempt, document: Document) -> list[str]:
    try:
        draft = _make_draft(attempt, document)
    except InputError as error:
        return [f"It could not be read back from its file. Is there a `##` heading in it? {error}"]
    return [str(error) for error in (*draft.errors, *check_revision(draft))]


def _submit_document(attempt: Attempt, document: Document) -> Event:
    draft, work = _make_draft(attempt, document), attempt.work
    if isinstance(document, StoryReview) and document.objections:
        return records.StorySentBack(
            story=draft.spec.story, role=work.role, objections=document.objections
        )
    attempt.put_blob(draft.content)
    origin = records.ArtifactAuthor(
        by=work.role, model=attempt.agent_for(work.role, work.step).model
    )
    new, old = draft.as_artifact(origin), draft.docs.project.artifacts.get(draft.spec.name)
    theirs = tuple(part for part in new.theirs if not (old and part in old.named))
    return records.ArtifactWritten(name=draft.spec.name, artifact=new.replace(theirs=theirs))


def _build_adviser_variables(attempt: Attempt) -> dict[str, object]:
    docs = open_artifacts(attempt)
    project = docs.project
    inputs = (other for name in project.covers for other in project.artifacts[name].list_inputs())
    variables = _build_variables(attempt, docs, {*project.covers, *inputs}, records.AdviserOpinion)
    return variables | {"asks": GATES[project.gate].asks}


def _submit_advice(attempt: Attempt, opinion: records.AdviserOpinion) -> records.AdviceGiven:
    project = DiscoveryState.of(attempt.ticket)
    subject = project.subject(project.covers)
    return records.AdviceGiven(
        advice=records.GateAdvice(**dict(opinion), subject=subject, role=attempt.work.role)
    )


WRITE_STEPS = {
    spec.step: AgentStep(
        name=spec.step,
        role=spec.role,
        prompt=_WRITE_TEMPLATE,
        finish=SUBMIT_INSTRUCTION,
        commands=(STATUS_SET,),
        output=StepResultSpec(spec.form, _validate_document, _submit_document),
        needs_setup=False,
        variables=_build_writer_variables,
        files=_load_sources,
        shortcut=_require_valid_edits,
    )
    for spec in artifact_specs.AGENT_WRITTEN.values()
}
ADVISE_STEPS = {
    role: AgentStep(
        name=f"advise_{role}",
        role=role,
        prompt=PromptTemplate("discovery/advise.md", _PROMPT_VARIABLES | {"asks": str}),
        finish=SUBMIT_INSTRUCTION,
        output=StepResultSpec(records.AdviserOpinion, event=_submit_advice),
        needs_setup=False,
        variables=_build_adviser_variables,
        files=_load_sources,
    )
    for role in dict.fromkeys(gate.adviser for gate in GATES.values() if gate.adviser)
}
