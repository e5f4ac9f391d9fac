"""Update the artifacts from their files in the repository. A person's edits win."""

from collections.abc import Callable, Mapping

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.text import one_line
from harness.git.mirror import GitMirror, TreeEntry
from nexus.features.discovery.state import artifact_specs as specs
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import ArtifactSpec, get_spec
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore, hash_parts
from nexus.features.discovery.state.records import (
    ArtifactAuthor,
    DiscoveryArtifact,
    DiscoveryFilesSynced,
    DiscoveryState,
)


def has_unsynced_edit(project: DiscoveryState, name: str, tree: Mapping[str, TreeEntry]) -> bool:
    entry, artifact = tree.get(get_spec(name).path), project.artifacts.get(name)
    return (entry.oid if entry else "") != (artifact.file if artifact else "")


def sync_files(
    docs: ArtifactStore, mirror: GitMirror, tip: str, put: Callable[[str], str]
) -> DiscoveryFilesSynced | None:
    """Read all edits or none: the first invalid file raises NeedsOperatorError."""
    tree, before = mirror.list_files(tip), docs.project

    def sync(spec: ArtifactSpec) -> None:
        artifacts = docs.project.artifacts
        has_inputs = artifacts.keys() >= set(spec.inputs)
        if not (has_inputs and has_unsynced_edit(docs.project, spec.name, tree)):
            return
        if spec.path in tree:
            new = _load_file(docs, spec, mirror, tip, put).replace(file=tree[spec.path].oid)
        else:  # deleting it is a way to have it written anew
            redo = spec.name not in specs.USER_SUPPLIED
            new = artifacts[spec.name].replace(file="", landed="", theirs=(), redo=redo)
        docs.project = docs.project.with_artifacts({spec.name: new})

    decisions = [found[1] for found in map(specs.STORY_DECISION_PATH.fullmatch, tree) if found]
    storyless = {*specs.FIXED_SPECS, *decisions}
    for spec in specs.sort_specs(storyless):
        sync(spec)
    stories = docs.project.stories
    for spec in (spec for story in stories for spec in specs.get_story_specs(story)):
        sync(spec)

    is_settled = docs.project.compute_statuses().get("backlog") == "confirmed"
    gone = tuple(
        spec.name
        for spec in map(get_spec, docs.project.artifacts)
        if (spec.story not in stories and is_settled if spec.story else spec.name not in storyless)
    )
    new = {n: a for n, a in docs.project.artifacts.items() if a != before.artifacts.get(n)}
    edited = tuple(name for name in new if docs.project.hash_of(name) != before.hash_of(name))
    return DiscoveryFilesSynced(artifacts=new, edited=edited, gone=gone) if new or gone else None


def _load_file(
    docs: ArtifactStore, spec: ArtifactSpec, mirror: GitMirror, tip: str, put: Callable[[str], str]
) -> DiscoveryArtifact:
    old = docs.project.artifacts.get(spec.name)
    try:
        draft = ArtifactDraft(docs, spec, files.parse(spec, mirror.read(tip, spec.path) or b""))
        content = put(draft.content)
        if old and content in (old.content, old.sent, old.landed):
            return old.replace(landed=content, sent="" if content == old.sent else old.sent)
        if draft.errors:
            raise InputError(f"{spec.path}: {' '.join(map(str, draft.errors[:3]))}")
    except InputError as error:
        advice = "Mend the file, commit it, and run `openflows discover`."
        raise NeedsOperatorError(f"{error} {advice}") from error
    author = mirror.git("log", "-1", "--no-show-signature", "--format=%an", tip, "--", spec.path)
    new = draft.as_artifact(ArtifactAuthor(by=one_line(author, 80)))
    new = new.replace(landed=content, sent="")
    if old is None:
        is_story_decision = specs.STORY_DECISION_PATH.fullmatch(spec.path)
        return new.replace(theirs=() if is_story_decision else tuple(new.parts))
    landed = docs.find(old.landed) if old.landed else None
    as_landed = hash_parts(spec.form.model_validate_json(landed)) if landed else {}
    return _merge_edit(old, new, as_landed, spec)


def _merge_edit(
    old: DiscoveryArtifact, new: DiscoveryArtifact, as_landed: Mapping[str, str], spec: ArtifactSpec
) -> DiscoveryArtifact:
    """An edit does not make a stale artifact current, and a draft that it displaces is redone."""
    touched = (
        part
        for part in {*as_landed, *new.parts}
        if new.parts.get(part) not in (as_landed.get(part), old.parts.get(part))
    )
    return new.replace(
        inputs={ref: old.inputs.get(ref, now) for ref, now in new.inputs.items()},
        theirs=tuple(sorted({*old.theirs, *touched})),
        redo=old.redo or (old.landed != old.content and spec.role != specs.PERSON),
        notes=old.notes,
        named=old.named,
    )
