"""Match a person's notes to artifacts and parts, and limit a model's revision to those."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.base.errors import NotAllowedError
from harness.base.text import format_list, one_line
from nexus.features.discovery.documents.base import Document, DocumentPart, ValidatorRemark, error
from nexus.features.discovery.state.artifact_specs import PERSON, USER_SUPPLIED, get_spec
from nexus.features.discovery.state.artifact_store import ArtifactDraft, hash_parts, short_hash
from nexus.features.discovery.state.records import (
    WHOLE_ARTIFACT,
    DiscoveryArtifact,
    DiscoveryState,
)

_PART_ID = re.compile(r"([\w-]+\.)?[A-Z]{1,3}\d{1,4}")


def apply_notes(project: DiscoveryState, notes: str) -> dict[str, DiscoveryArtifact]:
    """Return the artifacts named, marked for redo. A line reads `P2, canvas: what to change`."""
    lines, named = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
    written = [name for name in project.covers if get_spec(name).role != PERSON]
    about = [(name, WHOLE_ARTIFACT) for name in written if len(written) == 1]
    for line in filter(str.strip, notes.splitlines()):
        if not (about := _parse_targets(project, line) or about):
            raise NotAllowedError(
                "Begin the notes with what they are about, as in `P2: too broad`. Name ids, or "
                f"whole artifacts: {format_list(written, 12)}. "
                "One from an earlier gate sends it back."
            )
        for name in dict(about):
            lines[name].append(line.strip())
        for name, part in about:
            named[name].add(part)
    if supplied := [name for name in lines if name in USER_SUPPLIED]:
        advice = "Give `openflows discover` another, or edit its file."
        raise NotAllowedError(f"No model writes {supplied[0]}. {advice}")

    def mark(name: str) -> DiscoveryArtifact:
        artifact = project.artifacts[name]
        is_all_edited = artifact.parts.keys() <= set(artifact.theirs)
        unlocked = artifact.parts if is_all_edited and WHOLE_ARTIFACT in named[name] else ()
        parts = sorted({*artifact.named, *named[name], *unlocked})
        return artifact.replace(
            redo=True, notes=(*artifact.notes, *lines[name]), named=tuple(parts)
        )

    return {name: mark(name) for name in lines}


def _parse_targets(project: DiscoveryState, line: str) -> list[tuple[str, str]]:
    start, colon, _ = line.partition(":")
    words = [w for w in re.split(r"[\s,`*]+", start.strip(" -")) if w not in ("", "and")]
    found = {word: _resolve_target(project, word) for word in words if colon}
    if not all(found[word] or _PART_ID.fullmatch(word) for word in found):
        return []
    for word, targets in found.items():
        if len(targets) != 1:
            some = [f"{name}.{part}" for name, part in targets]
            which = f"could be {format_list(some)}. Say which" if some else "names nothing here"
            raise NotAllowedError(f"`{one_line(word, 60)}` {which}.")
    return [targets[0] for targets in found.values()]


def _resolve_target(project: DiscoveryState, word: str) -> list[tuple[str, str]]:
    """Prefer what is at the gate: there, S1 is the story and not its line in the backlog."""
    name, _, part = word.partition(".")
    for among in project.covers, project.artifacts:
        if known := next((each for each in among if each.lower() == name.lower()), ""):
            parts = (p for p in project.artifacts[known].parts if p.lower() == part.lower())
            return [(known, each) for each in (parts if part else [WHOLE_ARTIFACT])]
        if holders := [each for each in among if word.upper() in project.artifacts[each].parts]:
            return [(each, word.upper()) for each in holders]
    return []


def list_locked_parts(project: DiscoveryState, artifact: DiscoveryArtifact) -> Sequence[str]:
    """List the parts that its next version must not change, remove or bring back."""
    is_narrow = artifact.named and WHOLE_ARTIFACT not in artifact.named
    others = artifact.parts if is_narrow and not project.find_changed_inputs(artifact) else ()
    return [p for p in dict.fromkeys([*artifact.theirs, *others]) if p not in artifact.named]


def check_revision(draft: ArtifactDraft) -> Iterator[ValidatorRemark]:
    """Check that a model kept the locked parts and the ids. A person's edit is not checked."""
    project, name = draft.docs.project, draft.spec.name
    if (old := project.artifacts.get(name)) is None:
        return
    new = hash_parts(draft.document)
    for part in list_locked_parts(project, old):
        if new.get(part) != old.parts.get(part):
            why = "a person edited it" if part in old.theirs else "the notes do not name it"
            yield error(part, f"must stay {'as it is' if part in old.parts else 'out'}: {why}.")
    earlier = _index_by_content(draft.docs.get(name, Document))
    for content, part in _index_by_content(draft.document).items():
        if (was := earlier.get(content, part)) != part:
            yield error(part, f"was {was}. Ids never shift.")
        elif part in old.retired:
            yield error(part, "was another part's id. Take one that was never used.")


def _index_by_content(document: Document) -> dict[str, str]:
    items = (part for _, part in document.parts() if isinstance(part, DocumentPart))
    return {short_hash(part.model_dump(exclude={"id"})): part.id for part in items}
