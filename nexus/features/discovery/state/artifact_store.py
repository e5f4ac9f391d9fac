"""Load a discovery's documents from their blobs, and validate a new version of one."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic_core import to_jsonable_python

from harness.base.errors import NeedsOperatorError
from harness.base.record import digest
from harness.config.tools import ToolSpec
from nexus.features.discovery.documents import base
from nexus.features.discovery.documents.base import Document, DocumentT, ValidatorRemark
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
    find: Callable[[str], bytes | None]  # reads a blob
    tools: Mapping[str, ToolSpec] = field(default_factory=dict)
    _cache: dict[tuple[str, str], Document] = field(default_factory=dict, init=False)

    def get_or_none(self, name: str) -> Document | None:
        """Return None if it is not written yet, or retention has dropped it."""
        if (artifact := self.project.artifacts.get(name)) is None:
            return None
        key = name, artifact.content
        if key not in self._cache and (stored := self.find(artifact.content)):
            self._cache[key] = get_spec(name).form.model_validate_json(stored)
        return self._cache.get(key)

    def get(self, name: str, kind: type[DocumentT]) -> DocumentT:
        if not isinstance(document := self.get_or_none(name), kind):
            raise NeedsOperatorError(
                f"The store no longer has the artifact {name}. Is Redis evicting keys?"
            )
        return document


@dataclass
class ArtifactDraft:
    """A new version of an artifact, from a model or a person. It is its own ValidationContext."""

    docs: ArtifactStore
    spec: ArtifactSpec
    document: Document

    @cached_property
    def remarks(self) -> list[ValidatorRemark]:
        """Run all validators. The document's own may assume unique ids and valid references."""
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
        """Build the record, keeping the previous version's history. The caller stores the blob."""
        project, name, whole = self.docs.project, self.spec.name, self.spec.rests_on
        cited = (
            f"{to.artifact}#{to}"
            for _, to in self._references
            if to.artifact != name and to.artifact not in self.spec.inputs
        )
        new = DiscoveryArtifact(
            content=digest(self.content),
            parts=hash_parts(self.document),
            facets={key: short_hash(facet) for key, facet in self.document.facets().items()},
            inputs={ref: project.hash_of(ref) for ref in (*whole, *cited)},
            origin=origin,
            remarks=tuple(sorted(self.remarks, key=lambda r: r.level == "note")[:_MAX_REMARKS]),
        )
        if (old := project.artifacts.get(name)) is None:
            return new
        history = {"confirmed", "confirmed_by", "sent", "landed", "file", "theirs"}
        return new.replace(
            **old.model_dump(include=history),
            origin=old.origin if old.content == new.content else origin,
            retired=tuple(sorted({*old.retired, *old.parts} - new.parts.keys())),
        )

    @cached_property
    def _strings(self) -> list[tuple[str, str]]:
        return list(self.document.iter_strings())

    @property
    def _references(self) -> list[tuple[str, base.DocumentPartRef]]:
        return [(at, text) for at, text in self._strings if isinstance(text, base.DocumentPartRef)]

    def _find_repeated_ids(self) -> Iterator[ValidatorRemark]:
        times = Counter(name for name, _ in self.document.parts())
        return (base.error(name, "is the id of two parts.") for name in times if times[name] > 1)

    def _find_broken_references(self) -> Iterator[ValidatorRemark]:
        known = {name: artifact.parts for name, artifact in self.docs.project.artifacts.items()}
        known[self.spec.name] = hash_parts(self.document)
        for at, to in self._references:
            if to not in known.get(to.artifact, ()):
                yield base.error(
                    at, f"cites {to}, which is not in {FIXED_SPECS[to.artifact].path}."
                )

    def _find_discouraged_words(self) -> Iterator[ValidatorRemark]:
        glossary = self.docs.get_or_none("glossary")
        must_follow_it = self.spec.name in _AFTER_GLOSSARY or self.spec.name not in FIXED_SPECS
        if must_follow_it and isinstance(glossary, Glossary):
            discouraged = DiscouragedTerms((each.term, each.avoid) for each in glossary.terms)
            for at, text in self._strings:
                for word, term in discouraged.find_in(text):
                    yield base.warning(at, f'says "{word}", where {GLOSSARY_FILE} says "{term}".')

    # ValidationContext

    @property
    def story(self) -> str:
        return self.spec.story

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        return self.docs.tools

    def get(self, name: str, kind: type[DocumentT]) -> DocumentT:
        return self.docs.get(name, kind)

    def read_blob(self, blob: str) -> str | None:
        return None if (stored := self.docs.find(blob)) is None else stored.decode()

    def get_previous(self, kind: type[DocumentT]) -> DocumentT | None:
        return found if isinstance(found := self.docs.get_or_none(self.spec.name), kind) else None
