"""Ideation: from opportunities to one concept, its experiment and its requirements."""

from collections.abc import Iterator
from itertools import combinations, product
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
    note,
    warning,
)
from nexus.features.discovery.documents.evidence import ClaimId, MarketEvidence
from nexus.features.discovery.documents.glossary_file import normalise_words

MAX_OVERLAP = 0.7
MIN_FAMILIES = 3
ConceptId = Annotated[str, DocumentIdFormat("C", "concepts")]
Rating = Annotated[int, Field(ge=1, le=5)]
IdeaFamily = Literal["remove", "reverse", "combine", "borrow", "constrain", "automate", "shift"]


def measure_overlap(one: str, other: str) -> float:
    """Return the Jaccard similarity of the two texts' words."""
    these, those = set(normalise_words(one).split()), set(normalise_words(other).split())
    return len(these & those) / (len(these | those) or 1)


def _warn_if_similar(texts: dict[str, str]) -> Iterator[ValidatorRemark]:
    for one, other in combinations(texts, 2):
        if (share := measure_overlap(texts[one], texts[other])) >= MAX_OVERLAP:
            yield warning(other, f"shares {share:.0%} of its words with {one}.")


class Opportunity(DocumentPart):
    id: Annotated[str, DocumentIdFormat("O")]
    who: ProseLine
    need: ProseLine
    """An unmet need, with no solution in it."""
    evidence: NonEmptyList[ClaimId]


class Opportunities(Document):
    opportunities: Annotated[tuple[Opportunity, ...], Field(min_length=2, max_length=12)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        sourced = context.get("evidence", MarketEvidence).from_sources
        yield from _warn_if_similar({o.id: f"{o.who} {o.need}" for o in self.opportunities})
        for each in (each for each in self.opportunities if sourced.isdisjoint(each.evidence)):
            yield warning(f"{each.id}.evidence", "has only claims that a model supplied.")


class ChosenOpportunity(Document):
    opportunity: Annotated[str, DocumentIdFormat("O", "opportunities")]


class Incumbent(DocumentPart):
    id: Annotated[str, DocumentIdFormat("INC")]
    name: ProseLine
    """A product, or what people do without one."""
    offers: NonEmptyList[ProseLine]
    assumes: NonEmptyList[ProseLine]
    """What it takes for granted, and could not give up."""
    fails_at: NonEmptyList[ProseLine]
    evidence: NonEmptyList[ClaimId]


class Incumbents(Document):
    incumbents: NonEmptyList[Incumbent]


class IdeaCandidate(DocumentPart):
    id: Annotated[str, DocumentIdFormat("I")]
    family: IdeaFamily
    idea: ProseLine
    evidence: BoundedList[ClaimId]
    matches: BoundedList[Annotated[str, DocumentIdFormat("INC", "incumbents")]] = ()
    """The incumbents that do this already."""
    beyond: Annotated[str, Field(max_length=400)] = ""
    """What it does that they do not."""

    def explain_rejection(self, incumbents: Incumbents) -> str:
        copied = [
            each.id
            for each in incumbents.incumbents
            if each.id in self.matches
            or any(measure_overlap(self.idea, o) >= MAX_OVERLAP for o in each.offers)
        ]
        if copied and not self.beyond.strip():
            return f"is dropped, since it only matches {copied[0]}."
        return "" if self.evidence else "is set aside, since it cites no evidence."


class IdeaCandidates(Document):
    ideas: NonEmptyList[IdeaCandidate]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        incumbents = context.get("incumbents", Incumbents)
        out = {each.id: why for each in self.ideas if (why := each.explain_rejection(incumbents))}
        families = {each.family for each in self.ideas if each.id not in out}
        if len(families) < MIN_FAMILIES:
            yield error(
                "ideas",
                f"that stand come from {len(families)} families, and must come from "
                f"{MIN_FAMILIES}. {' '.join(f'{name} {why}' for name, why in out.items())}",
            )
        yield from _warn_if_similar({each.id: each.idea for each in self.ideas})
        yield from (note(name, why) for name, why in out.items())


class ProductConcept(DocumentPart):
    id: Annotated[str, DocumentIdFormat("C")]
    name: ProseLine
    pitch: ProseLine
    ideas: NonEmptyList[Annotated[str, DocumentIdFormat("I", "ideas")]]


class ProductConcepts(Document):
    concepts: Annotated[tuple[ProductConcept, ...], Field(min_length=2, max_length=6)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        incumbents = context.get("incumbents", Incumbents)
        ideas = context.get("ideas", IdeaCandidates).ideas
        for concept, idea in product(self.concepts, ideas):
            if idea.id in concept.ideas and (why := idea.explain_rejection(incumbents)):
                yield error(f"{concept.id}.ideas", f"has {idea.id}, which {why}")
        yield from _warn_if_similar({each.id: each.pitch for each in self.concepts})


def _list_concept_ids(context: ValidationContext) -> list[str]:
    return [concept.id for concept in context.get("concepts", ProductConcepts).concepts]


class SegmentReaction(DocumentModel):
    concept: ConceptId
    would: Literal["pay", "try", "ignore"]
    because: ProseLine


class CustomerSegment(DocumentPart):
    id: Annotated[str, DocumentIdFormat("SEG")]
    who: ProseLine
    evidence: BoundedList[ClaimId]
    reactions: NonEmptyList[SegmentReaction]


class CustomerSegments(Document):
    segments: Annotated[tuple[CustomerSegment, ...], Field(min_length=2, max_length=8)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        for each in self.segments:
            covered = (reaction.concept for reaction in each.reactions)
            yield from check_once(f"{each.id}.reactions", covered, _list_concept_ids(context))
        yield note("segments", "were played by a model. They are no evidence of demand.")


class ConceptRisk(DocumentPart):
    id: Annotated[str, DocumentIdFormat("A")]
    concept: ConceptId
    fails_because: ProseLine
    is_fatal: bool
    early_sign: ProseLine


class ConceptRisks(Document):
    attacks: NonEmptyList[ConceptRisk]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        attacked = {each.concept for each in self.attacks}
        for spared in sorted(set(_list_concept_ids(context)) - attacked):
            yield error("attacks", f"spare {spared}. Every concept has a weakness.")


class ConceptScore(DocumentPart):
    id: Annotated[str, DocumentIdFormat("SC")]
    concept: ConceptId
    pain: Rating
    difference: Rating
    reach: Rating
    feasibility: Rating
    why: ProseLine

    @property
    def total(self) -> int:
        return self.pain + self.difference + self.reach + self.feasibility


class ConceptScoreTable(Document):
    scores: NonEmptyList[ConceptScore]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        scored = (each.concept for each in self.scores)
        yield from check_once("scores", scored, _list_concept_ids(context))
        fatal = {
            a.concept: a.id for a in context.get("attacks", ConceptRisks).attacks if a.is_fatal
        }
        best = max(self.scores, key=lambda score: score.total)
        if best.concept in fatal:
            yield warning(best.id, f"is the highest, although {fatal[best.concept]} is fatal.")


class ChosenConcept(Document):
    concept: ConceptId


class ConceptExperiment(Document):
    tests: Annotated[str, DocumentIdFormat("A", "attacks")]
    """The riskiest assumption of the chosen concept."""
    hypothesis: ProseLine
    method: Prose
    passes_if: ProseLine
    """With a number, which is fixed beforehand."""
    if_it_fails: ProseLine
    days: Annotated[int, Field(ge=1, le=90)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        chosen = context.get("choice", ChosenConcept).concept
        attacks = context.get("attacks", ConceptRisks).attacks
        if any(each.id == self.tests and each.concept != chosen for each in attacks):
            yield error("tests", f"is not an attack on the chosen concept, {chosen}.")
        if not any(map(str.isdigit, self.passes_if)):
            yield error("passes_if", "has no number, so the experiment could not fail.")


class ProductRequirement(DocumentPart):
    id: Annotated[str, DocumentIdFormat("R")]
    text: ProseLine
    priority: Literal["must", "should", "could"]
    evidence: NonEmptyList[ClaimId]


class ProductRequirements(Document):
    requirements: NonEmptyList[ProductRequirement]
    out_of_scope: NonEmptyList[ProseLine]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        if all(each.priority != "must" for each in self.requirements):
            yield error("requirements", "have no `must`, so nothing says when it is a product.")
        yield from _warn_if_similar({each.id: each.text for each in self.requirements})
