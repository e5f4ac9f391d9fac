"""Read the repository's files. What a person wrote there stands."""

from collections.abc import Callable, Mapping

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.text import one_line
from harness.git.mirror import GitMirror, TreeEntry
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import (
    FIXED_SPECS,
    PERSON,
    STORY_DECISION_PATH,
    USER_SUPPLIED,
    ArtifactSpec,
    get_spec,
    get_story_specs,
    sort_specs,
)
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore, hash_parts
from nexus.features.discovery.state.records import (
    ArtifactAuthor,
    DiscoveryArtifact,
    DiscoveryState,
    FilesSynced,
    compute_statuses,
)


def has_unsynced_edit(project: DiscoveryState, name: str, tree: Mapping[str, TreeEntry]) -> bool:
    entry, artifact = tree.get(get_spec(name).path), project.artifacts.get(name)
    return (entry.oid if entry else "") != (artifact.file if artifact else "")


def sync_files(
    shelf: ArtifactStore, mirror: GitMirror, tip: str, keep: Callable[[str], str]
) -> FilesSynced | None:
    """All of them, or none: the first file that is not valid raises an Obstacle."""
    tree, before = mirror.list_files(tip), shelf.project

    def take_in(slot: ArtifactSpec) -> None:
        artifacts = shelf.project.artifacts
        if not has_unsynced_edit(shelf.project, slot.name, tree) or not artifacts.keys() >= set(
            slot.inputs
        ):
            return
        if slot.path in tree:
            new = _load_file(shelf, slot, mirror, tip, keep).replace(file=tree[slot.path].oid)
        else:  # deleting it is a way to have it written anew
            new = artifacts[slot.name].replace(
                file="", landed="", theirs=(), redo=slot.name not in USER_SUPPLIED
            )
        shelf.project = shelf.project.with_artifacts({slot.name: new})

    asked = [found[1] for found in map(STORY_DECISION_PATH.fullmatch, tree) if found]
    for slot in sort_specs({*FIXED_SPECS, *asked}):
        take_in(slot)
    stories = shelf.project.stories
    for slot in (slot for story in stories for slot in get_story_specs(story)):
        take_in(slot)

    is_settled = compute_statuses(shelf.project).get("backlog") == "confirmed"
    gone = [
        slot.name
        for slot in map(get_spec, shelf.project.artifacts)
        if (
            slot.story not in stories and is_settled
            if slot.story
            else slot.name not in {*FIXED_SPECS, *asked}
        )
    ]
    new = {n: a for n, a in shelf.project.artifacts.items() if a != before.artifacts.get(n)}
    edited = [name for name in new if shelf.project.hash_of(name) != before.hash_of(name)]
    return (
        FilesSynced(artifacts=new, edited=tuple(edited), gone=tuple(gone)) if new or gone else None
    )


def _load_file(
    shelf: ArtifactStore,
    slot: ArtifactSpec,
    mirror: GitMirror,
    tip: str,
    keep: Callable[[str], str],
) -> DiscoveryArtifact:
    old = shelf.project.artifacts.get(slot.name)
    try:
        draft = ArtifactDraft(shelf, slot, files.parse(slot, mirror.read(tip, slot.path) or b""))
        content = keep(draft.content)
        if old and content in (old.content, old.sent, old.landed):
            return old.replace(landed=content, sent="" if content == old.sent else old.sent)
        if draft.errors:
            raise InputError(f"{slot.path}: {' '.join(map(str, draft.errors[:3]))}")
    except InputError as error:
        raise NeedsOperatorError(
            f"{error} Mend the file, commit it, and run `openflows discover`."
        ) from error
    author = mirror.git("log", "-1", "--no-show-signature", "--format=%an", tip, "--", slot.path)
    new = draft.as_artifact(ArtifactAuthor(by=one_line(author, 80))).replace(
        landed=content, sent=""
    )
    if old is None:
        return new.replace(
            theirs=() if STORY_DECISION_PATH.fullmatch(slot.path) else tuple(new.parts)
        )
    return _merge_edit(old, new, _hash_landed_parts(shelf, slot, old), slot)


def _hash_landed_parts(
    shelf: ArtifactStore, slot: ArtifactSpec, old: DiscoveryArtifact
) -> dict[str, str]:
    stored = shelf.find(old.landed) if old.landed else None
    return hash_parts(slot.form.model_validate_json(stored)) if stored else {}


def _merge_edit(
    old: DiscoveryArtifact, new: DiscoveryArtifact, as_landed: Mapping[str, str], slot: ArtifactSpec
) -> DiscoveryArtifact:
    """An edit does not make a stale artifact current, and a draft that it displaces is redone."""
    touched = (
        part
        for part in {*as_landed, *new.parts}
        if new.parts.get(part) not in (as_landed.get(part), old.parts.get(part))
    )
    return new.replace(
        inputs={what: old.inputs.get(what, now) for what, now in new.inputs.items()},
        theirs=tuple(sorted({*old.theirs, *touched})),
        redo=old.redo or (old.landed != old.content and slot.role != PERSON),
        notes=old.notes,
        named=old.named,
    )
