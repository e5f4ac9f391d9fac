"""Ideas that differ: from opportunities to one concept, its experiment and its requirements."""

from collections.abc import Iterator
from itertools import combinations, product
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
    note,
    warning,
)
from nexus.flows.discovery.documents.worth import ClaimId, Evidence

TOO_ALIKE = 0.7
FEWEST_FAMILIES = 3
ConceptId = Annotated[str, Id("C", "concepts")]
Mark = Annotated[int, Field(ge=1, le=5)]
Family = Literal["remove", "reverse", "combine", "borrow", "constrain", "automate", "shift"]


def overlap(one: str, other: str) -> float:
    """The words that both have, as a share of the words that either has."""
    these, those = set(spoken(one).split()), set(spoken(other).split())
    return len(these & those) / (len(these | those) or 1)


def _alike(texts: dict[str, str]) -> Iterator[Remark]:
    for one, other in combinations(texts, 2):
        if (share := overlap(texts[one], texts[other])) >= TOO_ALIKE:
            yield warning(other, f"shares {share:.0%} of its words with {one}.")


class Opportunity(Part):
    id: Annotated[str, Id("O")]
    who: Line
    need: Line
    """An unmet need, with no solution in it."""
    evidence: Some[ClaimId]


class Opportunities(Document):
    opportunities: Annotated[tuple[Opportunity, ...], Field(min_length=2, max_length=12)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        sourced = basis.get("evidence", Evidence).from_sources
        yield from _alike({each.id: f"{each.who} {each.need}" for each in self.opportunities})
        for each in (each for each in self.opportunities if sourced.isdisjoint(each.evidence)):
            yield warning(f"{each.id}.evidence", "has only claims that a model supplied.")


class Focus(Document):
    opportunity: Annotated[str, Id("O", "opportunities")]


class Incumbent(Part):
    id: Annotated[str, Id("INC")]
    name: Line
    """A product, or what people do without one."""
    offers: Some[Line]
    assumes: Some[Line]
    """What it takes for granted, and could not give up."""
    fails_at: Some[Line]
    evidence: Some[ClaimId]


class Incumbents(Document):
    incumbents: Some[Incumbent]


class Spark(Part):
    id: Annotated[str, Id("I")]
    family: Family
    idea: Line
    evidence: Many[ClaimId]
    matches: Many[Annotated[str, Id("INC", "incumbents")]] = ()
    """The incumbents that do this already."""
    beyond: Annotated[str, Field(max_length=400)] = ""
    """What it does that they do not."""

    def why_it_is_out(self, incumbents: Incumbents) -> str:
        copied = [
            each.id
            for each in incumbents.incumbents
            if each.id in self.matches
            or any(overlap(self.idea, o) >= TOO_ALIKE for o in each.offers)
        ]
        if copied and not self.beyond.strip():
            return f"is dropped, since it only matches {copied[0]}."
        return "" if self.evidence else "is set aside, since it cites no evidence."


class Ideas(Document):
    ideas: Some[Spark]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        incumbents = basis.get("incumbents", Incumbents)
        out = {each.id: why for each in self.ideas if (why := each.why_it_is_out(incumbents))}
        families = {each.family for each in self.ideas if each.id not in out}
        if len(families) < FEWEST_FAMILIES:
            yield error(
                "ideas",
                f"that stand come from {len(families)} families, and must come from "
                f"{FEWEST_FAMILIES}. {' '.join(f'{name} {why}' for name, why in out.items())}",
            )
        yield from _alike({each.id: each.idea for each in self.ideas})
        yield from (note(name, why) for name, why in out.items())


class Concept(Part):
    id: Annotated[str, Id("C")]
    name: Line
    pitch: Line
    ideas: Some[Annotated[str, Id("I", "ideas")]]


class Concepts(Document):
    concepts: Annotated[tuple[Concept, ...], Field(min_length=2, max_length=6)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        incumbents, ideas = basis.get("incumbents", Incumbents), basis.get("ideas", Ideas).ideas
        for concept, idea in product(self.concepts, ideas):
            if idea.id in concept.ideas and (why := idea.why_it_is_out(incumbents)):
                yield error(f"{concept.id}.ideas", f"has {idea.id}, which {why}")
        yield from _alike({each.id: each.pitch for each in self.concepts})


def _concepts(basis: Basis) -> list[str]:
    return [concept.id for concept in basis.get("concepts", Concepts).concepts]


class Reaction(Shape):
    concept: ConceptId
    would: Literal["pay", "try", "ignore"]
    because: Line


class Segment(Part):
    id: Annotated[str, Id("SEG")]
    who: Line
    evidence: Many[ClaimId]
    reactions: Some[Reaction]


class Segments(Document):
    segments: Annotated[tuple[Segment, ...], Field(min_length=2, max_length=8)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        for each in self.segments:
            heard = (reaction.concept for reaction in each.reactions)
            yield from each_once(f"{each.id}.reactions", heard, _concepts(basis))
        yield note("segments", "were played by a model. They are no evidence of demand.")


class Attack(Part):
    id: Annotated[str, Id("A")]
    concept: ConceptId
    fails_because: Line
    is_fatal: bool
    early_sign: Line


class Attacks(Document):
    attacks: Some[Attack]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        for spared in sorted(set(_concepts(basis)) - {each.concept for each in self.attacks}):
            yield error("attacks", f"spare {spared}. Every concept has a weakness.")


class Score(Part):
    id: Annotated[str, Id("SC")]
    concept: ConceptId
    pain: Mark
    difference: Mark
    reach: Mark
    feasibility: Mark
    why: Line

    @property
    def total(self) -> int:
        return self.pain + self.difference + self.reach + self.feasibility


class Scores(Document):
    scores: Some[Score]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        yield from each_once("scores", (each.concept for each in self.scores), _concepts(basis))
        fatal = {a.concept: a.id for a in basis.get("attacks", Attacks).attacks if a.is_fatal}
        best = max(self.scores, key=lambda score: score.total)
        if best.concept in fatal:
            yield warning(best.id, f"is the highest, although {fatal[best.concept]} is fatal.")


class Choice(Document):
    concept: ConceptId


class Experiment(Document):
    tests: Annotated[str, Id("A", "attacks")]
    """The riskiest assumption of the chosen concept."""
    hypothesis: Line
    method: Text
    passes_if: Line
    """With a number, which is fixed beforehand."""
    if_it_fails: Line
    days: Annotated[int, Field(ge=1, le=90)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        chosen, attacks = basis.get("choice", Choice).concept, basis.get("attacks", Attacks).attacks
        if any(each.id == self.tests and each.concept != chosen for each in attacks):
            yield error("tests", f"is not an attack on the chosen concept, {chosen}.")
        if not any(map(str.isdigit, self.passes_if)):
            yield error("passes_if", "has no number, so the experiment could not fail.")


class Requirement(Part):
    id: Annotated[str, Id("R")]
    text: Line
    priority: Literal["must", "should", "could"]
    evidence: Some[ClaimId]


class Requirements(Document):
    requirements: Some[Requirement]
    out_of_scope: Some[Line]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        if all(each.priority != "must" for each in self.requirements):
            yield error("requirements", "have no `must`, so nothing says when it is a product.")
        yield from _alike({each.id: each.text for each in self.requirements})
