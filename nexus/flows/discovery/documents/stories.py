"""The backlog, the threats to it, each story, and the three reviews that a story must pass."""

import re
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from harness.records.glossary import spoken
from harness.records.prose import Line, Text
from nexus.flows.discovery.documents.base import (
    Basis,
    Document,
    Id,
    Many,
    Part,
    Remark,
    Shape,
    Some,
    each_once,
    error,
    strings_in,
    warning,
)
from nexus.flows.discovery.documents.ideation import Requirements
from nexus.flows.discovery.documents.inception import Glossary, PainId

MOST_STORIES = 250
MOST_CRITERIA = 5  # beyond that, a split is suggested
StoryId = Annotated[str, Id("S", "backlog")]
_TECHNICAL = re.compile(
    r"\b(api|back-?end|front-?end|database|sql(?:ite)?|postgres(?:ql)?|redis|schema|migration"
    r"|endpoint|json|http|regex|cache|middleware|microservice|refactor|unit test|docker|css"
    r"|javascript|python|status code|webhook|orm|jwt)s?\b"
    r"|\b(\w+\.(?:py|js|ts|go|rs|rb|sql))\b|\b(\w+\(\))",
    re.I,
)
_UNCHECKABLE = re.compile(
    r"\b(correctly|properly|as expected|appropriately|user-friendly|intuitive|seamless(ly)?)\b",
    re.I,
)


def _technical(parts: Iterable[tuple[str, object]], basis: Basis) -> Iterator[Remark]:
    """Where customers are programmers, such a word may be theirs. The glossary then has it."""
    theirs = "".join(spoken(each.term) for each in basis.get("glossary", Glossary).terms)
    for at, text in (found for name, part in parts for found in strings_in(part, name)):
        words = (next(filter(None, match.groups())) for match in _TECHNICAL.finditer(text))
        for word in [word for word in words if spoken(word) not in theirs][:1]:
            yield error(at, f'says "{word}". A story has only what a customer would see.')


class Slice(Part):
    id: Annotated[str, Id("S")]
    title: Line
    pains: Some[PainId]
    requirements: Many[Annotated[str, Id("R", "requirements")]]
    needs: Many[StoryId] = ()
    """The stories without which a customer could not use this one."""


class Backlog(Document):
    stories: Annotated[tuple[Slice, ...], Field(min_length=1, max_length=MOST_STORIES)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        yield from _technical(self.parts(), basis)
        try:
            TopologicalSorter({each.id: each.needs for each in self.stories}).prepare()
        except CycleError as cycle:
            yield error(f"{cycle.args[1][0]}.needs", f"is a circle: {', '.join(cycle.args[1])}.")
        covered = {name for each in self.stories for name in each.requirements}
        for each in basis.get("requirements", Requirements).requirements:
            if each.priority == "must" and each.id not in covered:
                yield error("stories", f"leave out {each.id}, which is a `must`.")


class Threat(Part):
    id: Annotated[str, Id("T")]
    kind: Literal["spoofing", "tampering", "repudiation", "disclosure", "denial", "elevation"]
    threat: Line
    defence: Line
    stories: Some[StoryId]
    """Each must have a criterion that shows the defence."""


class Threats(Document):
    assets: Some[Line]
    threats: Some[Threat]

    def against(self, story: str) -> tuple[Threat, ...]:
        return tuple(each for each in self.threats if story in each.stories)

    def facets(self) -> Mapping[str, object]:
        stories = {story for each in self.threats for story in each.stories}
        return {s: [[t.id, t.threat, t.defence] for t in self.against(s)] for s in stories}

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        for story in basis.get("backlog", Backlog).stories:
            if not self.against(story.id):
                yield error(
                    "threats", f"name none for {story.id}, so it has no security criterion."
                )


class Criterion(Part):
    id: Annotated[str, Id("AC")]
    given: Line
    when: Line
    then: Line
    """What the customer sees, with concrete values."""
    threats: Many[Annotated[str, Id("T", "threats")]] = ()
    """For a security criterion."""

    def __str__(self) -> str:
        return f"Given {self.given}, when {self.when}, then {self.then}"


class Story(Document):
    title: Line
    as_a: Line
    i_want: Line
    so_that: Line
    pains: Some[PainId]
    criteria: Annotated[tuple[Criterion, ...], Field(min_length=1, max_length=20)]
    """In the order in which they should be built."""

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        yield from _technical(self.parts(), basis)
        for each in self.criteria:
            if vague := _UNCHECKABLE.search(each.then):
                yield error(f"{each.id}.then", f'says "{vague[0]}", which nobody could check.')
        met = {threat for each in self.criteria for threat in each.threats}
        its_own = {threat.id for threat in basis.get("threats", Threats).against(basis.story)}
        for threat in sorted(its_own - met):
            yield error("criteria", f"have none against the threat {threat}.")
        for threat in sorted(met - its_own):
            yield error("criteria", f"cite {threat}, which is no threat to {basis.story}.")
        if all(each.threats for each in self.criteria):
            yield error("criteria", "are all about security. What does the customer get?")
        if len(self.criteria) > MOST_CRITERIA:
            yield warning("criteria", f"are {len(self.criteria)}. Consider splitting the story.")


class Review(Document):
    objections: Many[Line]
    """What the product owner must change. With any, the story goes back and the rest is dropped."""


class UxNotes(Review):
    screens: Text
    """What the customer sees at each turn, with the empty and the error states."""


class Context(Review):
    approach: Text
    """What its builder needs to know: where it goes, what to reuse, which decisions bear on it."""


class Tests(Shape):
    criterion: Annotated[str, Id("AC")]
    acceptance: Line
    """What the test does through the interface, and what it must see."""
    component: Many[Line] = ()
    contract: Many[Line] = ()
    """For each boundary with another service."""


class TestPlan(Review):
    __test__ = False

    tests: Many[Tests]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        criteria = [each.id for each in basis.get(basis.story, Story).criteria]
        planned = [each.criterion for each in self.tests]
        if not self.objections:
            yield from each_once("tests", planned, criteria)
        for unknown in sorted(set(planned) - set(criteria)):
            yield error("tests", f"cite {unknown}, which is not in {basis.story}.")
