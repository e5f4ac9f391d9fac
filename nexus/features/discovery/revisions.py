"""What a person's notes are about, and how far a model's revision may go."""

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
    find_changed_inputs,
)

_PART_ID = re.compile(r"([\w-]+\.)?[A-Z]{1,3}\d{1,4}")


def apply_notes(project: DiscoveryState, notes: str) -> dict[str, DiscoveryArtifact]:
    """The artifacts that these name, each due again. A line reads `P2, canvas: what to change`."""
    said, named = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
    written = [name for name in project.covers if get_spec(name).role != PERSON]
    about = [(name, WHOLE_ARTIFACT) for name in written if len(written) == 1]
    for line in filter(str.strip, notes.splitlines()):
        if not (about := _parse_targets(project, line) or about):
            raise NotAllowedError(
                "Begin the notes with what they are about, as in `P2: too broad`. Name ids, or "
                f"whole artifacts: {format_list(written, 12)}. One from an earlier gate sends it back."
            )
        for name in dict(about):
            said[name].append(line.strip())
        for name, part in about:
            named[name].add(part)
    for name in said.keys() & USER_SUPPLIED:
        raise NotAllowedError(
            f"No model writes {name}. Give `openflows discover` another, or edit its file."
        )

    def due(name: str) -> DiscoveryArtifact:
        artifact = project.artifacts[name]
        is_all_theirs = WHOLE_ARTIFACT in named[name] and artifact.parts.keys() <= set(
            artifact.theirs
        )
        parts = sorted({*artifact.named, *named[name], *(artifact.parts if is_all_theirs else ())})
        return artifact.replace(redo=True, notes=(*artifact.notes, *said[name]), named=tuple(parts))

    return {name: due(name) for name in said}


def _parse_targets(project: DiscoveryState, line: str) -> list[tuple[str, str]]:
    start, colon, _ = line.partition(":")
    words = [w for w in re.split(r"[\s,`*]+", start.strip(" -")) if w not in ("", "and")]
    found = {word: _resolve_target(project, word) for word in words if colon}
    if all(found[word] or _PART_ID.fullmatch(word) for word in found):
        for word in (word for word in found if len(found[word]) != 1):
            some = [f"{name}.{part}" for name, part in found[word]]
            which = f"could be {format_list(some)}. Say which" if some else "names nothing here"
            raise NotAllowedError(f"`{one_line(word, 60)}` {which}.")
        return [places[0] for places in found.values()]
    return []


def _resolve_target(project: DiscoveryState, word: str) -> list[tuple[str, str]]:
    """What is at the gate comes first: there, S1 is the story and not its line in the backlog."""
    name, _, part = word.partition(".")
    for among in project.covers, project.artifacts:
        for known in (known for known in among if known.lower() == name.lower()):
            parts = (p for p in project.artifacts[known].parts if p.lower() == part.lower())
            return [(known, each) for each in (parts if part else [WHOLE_ARTIFACT])]
        holders = [each for each in among if word.upper() in project.artifacts[each].parts]
        if holders:
            return [(each, word.upper()) for each in holders]
    return []


def list_locked_parts(project: DiscoveryState, artifact: DiscoveryArtifact) -> Sequence[str]:
    """Those that its next version must have as they are, or go on lacking."""
    is_narrow = artifact.named and WHOLE_ARTIFACT not in artifact.named
    others = artifact.parts if is_narrow and not find_changed_inputs(project, artifact) else ()
    return [p for p in dict.fromkeys([*artifact.theirs, *others]) if p not in artifact.named]


def check_revision(draft: ArtifactDraft) -> Iterator[ValidatorRemark]:
    """For a model's version only. A person may do as they like."""
    project, name = draft.shelf.project, draft.slot.name
    if (old := project.artifacts.get(name)) is None:
        return
    new = hash_parts(draft.document)
    for part in (
        part for part in list_locked_parts(project, old) if new.get(part) != old.parts.get(part)
    ):
        why = "a person edited it" if part in old.theirs else "the notes do not name it"
        yield error(part, f"must stay {'as it is' if part in old.parts else 'out'}: {why}.")
    earlier = _index_by_content(draft.shelf.get(name, Document))
    for content, part in _index_by_content(draft.document).items():
        if (was := earlier.get(content, part)) != part:
            yield error(part, f"was {was}. Ids never shift.")
        elif part in old.retired:
            yield error(part, "was another part's id. Take one that was never used.")


def _index_by_content(document: Document) -> dict[str, str]:
    items = (part for _, part in document.parts() if isinstance(part, DocumentPart))
    return {short_hash(part.model_dump(exclude={"id"})): part.id for part in items}
