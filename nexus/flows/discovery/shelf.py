"""A discovery's artifacts with their contents, and the validator that a new version must pass."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic_core import to_jsonable_python

from harness.errors import Obstacle
from harness.records.base import digest
from harness.records.glossary import GLOSSARY_FILE, Discouraged
from harness.records.tools import Tool
from nexus.flows.discovery.documents.base import (
    Document,
    Kind,
    Reference,
    Remark,
    error,
    strings_in,
    warning,
)
from nexus.flows.discovery.documents.inception import Glossary
from nexus.flows.discovery.facts import SHORT, Artifact, Origin, Project
from nexus.flows.discovery.kinds import FIXED, Slot, slot_of

_MOST_REMARKS = 20
_AFTER_THE_GLOSSARY = set(list(FIXED)[list(FIXED).index("glossary") + 1 :])


def short_hash(value: object) -> str:
    return digest(json.dumps(to_jsonable_python(value), sort_keys=True))[:SHORT]


def hashes_of(document: Document) -> dict[str, str]:
    return {name: short_hash(part) for name, part in document.parts()}


@dataclass
class Shelf:
    project: Project
    find: Callable[[str], bytes | None]  # a blob
    tools: Mapping[str, Tool] = field(default_factory=dict)
    _read: dict[tuple[str, str], Document] = field(default_factory=dict, init=False)

    def peek(self, name: str) -> Document | None:
        """None if it is not written yet, or no longer kept."""
        if (artifact := self.project.artifacts.get(name)) is None:
            return None
        key = name, artifact.content
        if key not in self._read and (stored := self.find(artifact.content)):
            self._read[key] = slot_of(name).form.model_validate_json(stored)
        return self._read.get(key)

    def get(self, name: str, kind: type[Kind]) -> Kind:
        if not isinstance(document := self.peek(name), kind):
            raise Obstacle(f"The store no longer has the artifact {name}. Is Redis evicting keys?")
        return document


@dataclass
class Draft:
    """A document that is offered for a slot, by a model or a person."""

    shelf: Shelf
    slot: Slot
    document: Document

    @cached_property
    def remarks(self) -> list[Remark]:
        """A kind's own validator may count on ids being unique, and on references being good."""
        if broken := [*self._repeated_ids(), *self._broken_references()]:
            return broken
        return [*self.document.remarks(self), *self._discouraged_words()]

    @property
    def errors(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.level == "error"]

    @property
    def content(self) -> str:
        return self.document.model_dump_json()

    def as_artifact(self, origin: Origin) -> Artifact:
        """With the history of the version that it replaces. Its content is still to be stored."""
        project, name, whole = self.shelf.project, self.slot.name, self.slot.rests_on
        cited = (
            f"{to.artifact}#{to}"
            for _, to in self._references
            if to.artifact != name and to.artifact not in self.slot.inputs
        )
        new = Artifact(
            content=digest(self.content),
            parts=hashes_of(self.document),
            facets={key: short_hash(share) for key, share in self.document.facets().items()},
            inputs={what: project.hash_of(what) for what in (*whole, *cited)},
            origin=origin,
            remarks=tuple(sorted(self.remarks, key=lambda r: r.level == "note")[:_MOST_REMARKS]),
        )
        if (old := project.artifacts.get(name)) is None:
            return new
        return new.but(
            **old.model_dump(
                include={"confirmed", "confirmed_by", "sent", "landed", "file", "theirs"}
            ),
            origin=old.origin if old.content == new.content else origin,
            retired=tuple(sorted({*old.retired, *old.parts} - new.parts.keys())),
        )

    @cached_property
    def _strings(self) -> list[tuple[str, str]]:
        return [found for name, part in self.document.parts() for found in strings_in(part, name)]

    @property
    def _references(self) -> list[tuple[str, Reference]]:
        return [(at, text) for at, text in self._strings if isinstance(text, Reference)]

    def _repeated_ids(self) -> Iterator[Remark]:
        times = Counter(name for name, _ in self.document.parts())
        return (error(name, "is the id of two parts.") for name in times if times[name] > 1)

    def _broken_references(self) -> Iterator[Remark]:
        known = {name: artifact.parts for name, artifact in self.shelf.project.artifacts.items()}
        known[self.slot.name] = hashes_of(self.document)
        for at, to in self._references:
            if to not in known.get(to.artifact, ()):
                yield error(at, f"cites {to}, which is not in {FIXED[to.artifact].path}.")

    def _discouraged_words(self) -> Iterator[Remark]:
        glossary = self.shelf.peek("glossary")
        is_bound = self.slot.name in _AFTER_THE_GLOSSARY or self.slot.name not in FIXED
        if is_bound and isinstance(glossary, Glossary):
            discouraged = Discouraged((each.term, each.avoid) for each in glossary.terms)
            for at, text in self._strings:
                for word, term in discouraged.used_in(text):
                    yield warning(at, f'says "{word}", where {GLOSSARY_FILE} says "{term}".')

    # What a kind's own validator may look at.

    @property
    def story(self) -> str:
        return self.slot.story

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.shelf.tools

    def get(self, name: str, kind: type[Kind]) -> Kind:
        return self.shelf.get(name, kind)

    def text(self, blob: str) -> str | None:
        return None if (stored := self.shelf.find(blob)) is None else stored.decode()

    def earlier(self, kind: type[Kind]) -> Kind | None:
        return found if isinstance(found := self.shelf.peek(self.slot.name), kind) else None
