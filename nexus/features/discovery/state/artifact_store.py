"""A discovery's artifacts with their contents, and the validator that a new version must pass."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic_core import to_jsonable_python

from harness.base.errors import NeedsOperatorError
from harness.base.record import digest
from harness.config.tools import ToolSpec
from nexus.features.discovery.documents.base import (
    Document,
    DocumentT,
    PartReference,
    ValidatorRemark,
    error,
    iter_strings,
    warning,
)
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE, DiscouragedTerms
from nexus.features.discovery.documents.inception import Glossary
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, ArtifactSpec, get_spec
from nexus.features.discovery.state.records import (
    SHORT_HASH,
    ArtifactAuthor,
    DiscoveryArtifact,
    DiscoveryState,
)

_MAX_REMARKS = 20
_AFTER_GLOSSARY = set(list(FIXED_SPECS)[list(FIXED_SPECS).index("glossary") + 1 :])


def short_hash(value: object) -> str:
    return digest(json.dumps(to_jsonable_python(value), sort_keys=True))[:SHORT_HASH]


def hash_parts(document: Document) -> dict[str, str]:
    return {name: short_hash(part) for name, part in document.parts()}


@dataclass
class ArtifactStore:
    project: DiscoveryState
    find: Callable[[str], bytes | None]  # a blob
    tools: Mapping[str, ToolSpec] = field(default_factory=dict)
    _read: dict[tuple[str, str], Document] = field(default_factory=dict, init=False)

    def get_or_none(self, name: str) -> Document | None:
        """None if it is not written yet, or no longer kept."""
        if (artifact := self.project.artifacts.get(name)) is None:
            return None
        key = name, artifact.content
        if key not in self._read and (stored := self.find(artifact.content)):
            self._read[key] = get_spec(name).form.model_validate_json(stored)
        return self._read.get(key)

    def get(self, name: str, kind: type[DocumentT]) -> DocumentT:
        if not isinstance(document := self.get_or_none(name), kind):
            raise NeedsOperatorError(
                f"The store no longer has the artifact {name}. Is Redis evicting keys?"
            )
        return document


@dataclass
class ArtifactDraft:
    """A document that is offered for a slot, by a model or a person."""

    shelf: ArtifactStore
    slot: ArtifactSpec
    document: Document

    @cached_property
    def remarks(self) -> list[ValidatorRemark]:
        """A kind's own validator may count on ids being unique, and on references being good."""
        if broken := [*self._find_repeated_ids(), *self._find_broken_references()]:
            return broken
        return [*self.document.check(self), *self._find_discouraged_words()]

    @property
    def errors(self) -> list[ValidatorRemark]:
        return [remark for remark in self.remarks if remark.level == "error"]

    @property
    def content(self) -> str:
        return self.document.model_dump_json()

    def as_artifact(self, origin: ArtifactAuthor) -> DiscoveryArtifact:
        """With the history of the version that it replaces. Its content is still to be stored."""
        project, name, whole = self.shelf.project, self.slot.name, self.slot.rests_on
        cited = (
            f"{to.artifact}#{to}"
            for _, to in self._references
            if to.artifact != name and to.artifact not in self.slot.inputs
        )
        new = DiscoveryArtifact(
            content=digest(self.content),
            parts=hash_parts(self.document),
            facets={key: short_hash(share) for key, share in self.document.facets().items()},
            inputs={what: project.hash_of(what) for what in (*whole, *cited)},
            origin=origin,
            remarks=tuple(sorted(self.remarks, key=lambda r: r.level == "note")[:_MAX_REMARKS]),
        )
        if (old := project.artifacts.get(name)) is None:
            return new
        return new.replace(
            **old.model_dump(
                include={"confirmed", "confirmed_by", "sent", "landed", "file", "theirs"}
            ),
            origin=old.origin if old.content == new.content else origin,
            retired=tuple(sorted({*old.retired, *old.parts} - new.parts.keys())),
        )

    @cached_property
    def _strings(self) -> list[tuple[str, str]]:
        return [found for name, part in self.document.parts() for found in iter_strings(part, name)]

    @property
    def _references(self) -> list[tuple[str, PartReference]]:
        return [(at, text) for at, text in self._strings if isinstance(text, PartReference)]

    def _find_repeated_ids(self) -> Iterator[ValidatorRemark]:
        times = Counter(name for name, _ in self.document.parts())
        return (error(name, "is the id of two parts.") for name in times if times[name] > 1)

    def _find_broken_references(self) -> Iterator[ValidatorRemark]:
        known = {name: artifact.parts for name, artifact in self.shelf.project.artifacts.items()}
        known[self.slot.name] = hash_parts(self.document)
        for at, to in self._references:
            if to not in known.get(to.artifact, ()):
                yield error(at, f"cites {to}, which is not in {FIXED_SPECS[to.artifact].path}.")

    def _find_discouraged_words(self) -> Iterator[ValidatorRemark]:
        glossary = self.shelf.get_or_none("glossary")
        is_bound = self.slot.name in _AFTER_GLOSSARY or self.slot.name not in FIXED_SPECS
        if is_bound and isinstance(glossary, Glossary):
            discouraged = DiscouragedTerms((each.term, each.avoid) for each in glossary.terms)
            for at, text in self._strings:
                for word, term in discouraged.find_in(text):
                    yield warning(at, f'says "{word}", where {GLOSSARY_FILE} says "{term}".')

    # What a kind's own validator may look at.

    @property
    def story(self) -> str:
        return self.slot.story

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        return self.shelf.tools

    def get(self, name: str, kind: type[DocumentT]) -> DocumentT:
        return self.shelf.get(name, kind)

    def read_blob(self, blob: str) -> str | None:
        return None if (stored := self.shelf.find(blob)) is None else stored.decode()

    def get_previous(self, kind: type[DocumentT]) -> DocumentT | None:
        return found if isinstance(found := self.shelf.get_or_none(self.slot.name), kind) else None
