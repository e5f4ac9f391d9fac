"""Read the repository's files. What a person wrote there stands."""

from collections.abc import Callable, Mapping

from harness.errors import BadInput, Obstacle
from harness.text import one_line
from harness.workspaces.mirror import Entry, Mirror
from nexus.flows.discovery import files
from nexus.flows.discovery.facts import Artifact, Origin, Project, Read
from nexus.flows.discovery.kinds import (
    ASKED_DECISION,
    FIXED,
    GIVEN,
    PERSON,
    Slot,
    in_order,
    of_a_story,
    slot_of,
)
from nexus.flows.discovery.shelf import Draft, Shelf, hashes_of
from nexus.flows.discovery.staleness import statuses


def unread(project: Project, name: str, tree: Mapping[str, Entry]) -> bool:
    entry, artifact = tree.get(slot_of(name).path), project.artifacts.get(name)
    return (entry.oid if entry else "") != (artifact.file if artifact else "")


def read(shelf: Shelf, mirror: Mirror, tip: str, keep: Callable[[str], str]) -> Read | None:
    """All of them, or none: the first file that is not valid raises an Obstacle."""
    tree, before = mirror.files(tip), shelf.project

    def take_in(slot: Slot) -> None:
        artifacts = shelf.project.artifacts
        if not unread(shelf.project, slot.name, tree) or not artifacts.keys() >= set(slot.inputs):
            return
        if slot.path in tree:
            new = _from_its_file(shelf, slot, mirror, tip, keep).but(file=tree[slot.path].oid)
        else:  # deleting it is a way to have it written anew
            new = artifacts[slot.name].but(
                file="", landed="", theirs=(), redo=slot.name not in GIVEN
            )
        shelf.project = shelf.project.having({slot.name: new})

    asked = [found[1] for found in map(ASKED_DECISION.fullmatch, tree) if found]
    for slot in in_order({*FIXED, *asked}):
        take_in(slot)
    stories = shelf.project.stories
    for slot in (slot for story in stories for slot in of_a_story(story)):
        take_in(slot)

    is_settled = statuses(shelf.project).get("backlog") == "confirmed"
    gone = [
        slot.name
        for slot in map(slot_of, shelf.project.artifacts)
        if (
            slot.story not in stories and is_settled
            if slot.story
            else slot.name not in {*FIXED, *asked}
        )
    ]
    new = {n: a for n, a in shelf.project.artifacts.items() if a != before.artifacts.get(n)}
    edited = [name for name in new if shelf.project.hash_of(name) != before.hash_of(name)]
    return Read(artifacts=new, edited=tuple(edited), gone=tuple(gone)) if new or gone else None


def _from_its_file(
    shelf: Shelf, slot: Slot, mirror: Mirror, tip: str, keep: Callable[[str], str]
) -> Artifact:
    old = shelf.project.artifacts.get(slot.name)
    try:
        draft = Draft(shelf, slot, files.parse(slot, mirror.read(tip, slot.path) or b""))
        content = keep(draft.content)
        if old and content in (old.content, old.sent, old.landed):
            return old.but(landed=content, sent="" if content == old.sent else old.sent)
        if draft.errors:
            raise BadInput(f"{slot.path}: {' '.join(map(str, draft.errors[:3]))}")
    except BadInput as error:
        raise Obstacle(
            f"{error} Mend the file, commit it, and run `openflows discover`."
        ) from error
    author = mirror.git("log", "-1", "--no-show-signature", "--format=%an", tip, "--", slot.path)
    new = draft.as_artifact(Origin(by=one_line(author, 80))).but(landed=content, sent="")
    if old is None:
        return new.but(theirs=() if ASKED_DECISION.fullmatch(slot.path) else tuple(new.parts))
    return _over(old, new, _parts_as_landed(shelf, slot, old), slot)


def _parts_as_landed(shelf: Shelf, slot: Slot, old: Artifact) -> dict[str, str]:
    stored = shelf.find(old.landed) if old.landed else None
    return hashes_of(slot.form.model_validate_json(stored)) if stored else {}


def _over(old: Artifact, new: Artifact, as_landed: Mapping[str, str], slot: Slot) -> Artifact:
    """An edit does not make a stale artifact current, and a draft that it displaces is redone."""
    touched = (
        part
        for part in {*as_landed, *new.parts}
        if new.parts.get(part) not in (as_landed.get(part), old.parts.get(part))
    )
    return new.but(
        inputs={what: old.inputs.get(what, now) for what, now in new.inputs.items()},
        theirs=tuple(sorted({*old.theirs, *touched})),
        redo=old.redo or (old.landed != old.content and slot.role != PERSON),
        notes=old.notes,
        named=old.named,
    )
