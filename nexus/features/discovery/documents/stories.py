"""The backlog, the threats to it, each story, and the three reviews that a story must pass."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from harness.base.record import Prose, ProseLine
from nexus.features.discovery.documents.base import (
    BoundedList,
    Document,
    DocumentIdFormat,
    DocumentModel,
    DocumentPart,
    NonEmptyList,
    ValidationContext,
    ValidatorRemark,
    check_once,
    error,
    warning,
)
from nexus.features.discovery.documents.glossary_file import normalise_words
from nexus.features.discovery.documents.ideation import ProductRequirements
from nexus.features.discovery.documents.inception import Glossary, PainId

MAX_STORIES = 250
MAX_CRITERIA = 5  # beyond that, a split is suggested
StoryId = Annotated[str, DocumentIdFormat("S", "backlog")]
_JARGON = re.compile(
    r"\b(api|back-?end|front-?end|database|sql(?:ite)?|postgres(?:ql)?|redis|schema|migration"
    r"|endpoint|json|http|regex|cache|middleware|microservice|refactor|unit test|docker|css"
    r"|javascript|python|status code|webhook|orm|jwt)s?\b"
    r"|\b(\w+\.(?:py|js|ts|go|rs|rb|sql))\b|\b(\w+\(\))",
    re.I,
)
_VAGUE_WORDS = re.compile(
    r"\b(correctly|properly|as expected|appropriately|user-friendly|intuitive|seamless(ly)?)\b",
    re.I,
)


def _find_jargon(document: Document, context: ValidationContext) -> Iterator[ValidatorRemark]:
    """Report technical words, unless the glossary has them: customers may be programmers."""
    terms = "".join(normalise_words(each.term) for each in context.get("glossary", Glossary).terms)
    for at, text in document.iter_strings():
        words = (next(filter(None, match.groups())) for match in _JARGON.finditer(text))
        if word := next((word for word in words if normalise_words(word) not in terms), ""):
            yield error(at, f'says "{word}". A story has only what a customer would see.')


class BacklogItem(DocumentPart):
    id: Annotated[str, DocumentIdFormat("S")]
    title: ProseLine
    pains: NonEmptyList[PainId]
    requirements: BoundedList[Annotated[str, DocumentIdFormat("R", "requirements")]]
    needs: BoundedList[StoryId] = ()
    """The stories without which a customer could not use this one."""


class Backlog(Document):
    stories: Annotated[tuple[BacklogItem, ...], Field(min_length=1, max_length=MAX_STORIES)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        yield from _find_jargon(self, context)
        try:
            TopologicalSorter({each.id: each.needs for each in self.stories}).prepare()
        except CycleError as cycle:
            yield error(f"{cycle.args[1][0]}.needs", f"is a circle: {', '.join(cycle.args[1])}.")
        covered = {name for each in self.stories for name in each.requirements}
        for each in context.get("requirements", ProductRequirements).requirements:
            if each.priority == "must" and each.id not in covered:
                yield error("stories", f"leave out {each.id}, which is a `must`.")


class Threat(DocumentPart):
    id: Annotated[str, DocumentIdFormat("T")]
    kind: Literal["spoofing", "tampering", "repudiation", "disclosure", "denial", "elevation"]
    threat: ProseLine
    defence: ProseLine
    stories: NonEmptyList[StoryId]
    """Each must have a criterion that shows the defence."""


class ThreatModel(Document):
    assets: NonEmptyList[ProseLine]
    threats: NonEmptyList[Threat]

    def against(self, story: str) -> tuple[Threat, ...]:
        return tuple(each for each in self.threats if story in each.stories)

    def facets(self) -> Mapping[str, object]:
        stories = {story for each in self.threats for story in each.stories}
        return {s: [[t.id, t.threat, t.defence] for t in self.against(s)] for s in stories}

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        for story in (each.id for each in context.get("backlog", Backlog).stories):
            if not self.against(story):
                yield error("threats", f"name none for {story}, so it has no security criterion.")


class StoryCriterion(DocumentPart):
    id: Annotated[str, DocumentIdFormat("AC")]
    given: ProseLine
    when: ProseLine
    then: ProseLine
    """What the customer sees, with concrete values."""
    threats: BoundedList[Annotated[str, DocumentIdFormat("T", "threats")]] = ()
    """For a security criterion."""

    def __str__(self) -> str:
        return f"Given {self.given}, when {self.when}, then {self.then}"


class UserStory(Document):
    title: ProseLine
    as_a: ProseLine
    i_want: ProseLine
    so_that: ProseLine
    pains: NonEmptyList[PainId]
    criteria: Annotated[tuple[StoryCriterion, ...], Field(min_length=1, max_length=20)]
    """In the order in which they should be built."""

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        yield from _find_jargon(self, context)
        for each in self.criteria:
            if vague := _VAGUE_WORDS.search(each.then):
                yield error(f"{each.id}.then", f'says "{vague[0]}", which nobody could check.')
        met = {threat for each in self.criteria for threat in each.threats}
        relevant = {
            threat.id for threat in context.get("threats", ThreatModel).against(context.story)
        }
        for threat in sorted(relevant - met):
            yield error("criteria", f"have none against the threat {threat}.")
        for threat in sorted(met - relevant):
            yield error("criteria", f"cite {threat}, which is no threat to {context.story}.")
        if all(each.threats for each in self.criteria):
            yield error("criteria", "are all about security. What does the customer get?")
        if len(self.criteria) > MAX_CRITERIA:
            yield warning("criteria", f"are {len(self.criteria)}. Consider splitting the story.")


class StoryReview(Document):
    objections: BoundedList[ProseLine]
    """What the product owner must change. With any, the story goes back and the rest is dropped."""


class StoryUxReview(StoryReview):
    screens: Prose
    """What the customer sees at each turn, with the empty and the error states."""


class StoryBuildNotes(StoryReview):
    approach: Prose
    """What its builder needs to know: where it goes, what to reuse, which decisions bear on it."""


class CriterionTests(DocumentModel):
    criterion: Annotated[str, DocumentIdFormat("AC")]
    acceptance: ProseLine
    """What the test does through the interface, and what it must see."""
    component: BoundedList[ProseLine] = ()
    contract: BoundedList[ProseLine] = ()
    """For each boundary with another service."""


class TestPlan(StoryReview):
    __test__ = False

    tests: BoundedList[CriterionTests]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        criteria = [each.id for each in context.get(context.story, UserStory).criteria]
        planned = [each.criterion for each in self.tests]
        if not self.objections:
            yield from check_once("tests", planned, criteria)
        for unknown in sorted(set(planned) - set(criteria)):
            yield error("tests", f"cite {unknown}, which is not in {context.story}.")
