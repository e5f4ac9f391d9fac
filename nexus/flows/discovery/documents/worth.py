"""Is it worth building? The idea, the evidence and the verdict."""

from collections.abc import Iterator
from functools import cache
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
    error,
    note,
    warning,
)

MODEL = "model"
ClaimId = Annotated[str, Id("E", "evidence")]
_SHORTEST_QUOTE = 3  # words


class Idea(Document):
    title: Line
    text: Annotated[str, Field(max_length=65_536)] = ""


class Source(Part):
    id: Annotated[str, Id("SRC")]
    name: Line
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Sources(Document):
    """Only their names and hashes, since interviews may not belong in a repository."""

    sources: Many[Source] = ()


class Claim(Part):
    id: Annotated[str, Id("E")]
    claim: Line
    source: Annotated[str, Id("SRC", "sources")] | Literal["model"]
    """`model` for whatever you know or believe, and no source says."""
    quote: Annotated[str, Field(max_length=1000)] = ""
    """The source's own words, in one piece."""


class Contradiction(Part):
    id: Annotated[str, Id("X")]
    between: Annotated[tuple[ClaimId, ...], Field(min_length=2, max_length=20)]
    settled_by: Line
    """What one would have to find out."""


class Turn(Part):
    id: Annotated[str, Id("H")]
    when: Line
    what: Line
    evidence: Some[ClaimId]


class Evidence(Document):
    claims: Some[Claim]
    contradictions: Many[Contradiction]
    history: Some[Turn]
    """How the field got here: what was tried, and what has changed since."""

    @property
    def from_sources(self) -> set[str]:
        return {claim.id for claim in self.claims if claim.source != MODEL}

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        sources = {source.id: source for source in basis.get("sources", Sources).sources}
        earlier = basis.earlier(Evidence)

        @cache
        def words_of(source: str) -> str | None:
            text = basis.text(sources[source].sha256)
            return text and spoken(text.casefold())

        for claim in self.claims:
            at, quote = f"{claim.id}.quote", spoken(claim.quote.casefold())
            if claim.source == MODEL:
                yield from [error(at, "must be empty, since a model is no source.")] * bool(
                    claim.quote
                )
            elif len(quote.split()) < _SHORTEST_QUOTE and len(quote) < 12:
                yield error(at, f"must have at least {_SHORTEST_QUOTE} of the source's words.")
            elif (words := words_of(claim.source)) is None:
                remark = error if earlier and claim not in earlier.claims else warning
                yield remark(at, f"cannot be checked until --evidence brings {claim.source} again.")
            elif quote.strip() not in words:
                yield error(at, f"is not in {claim.source}, {sources[claim.source].name}.")
        for source in sources.keys() - {claim.source for claim in self.claims}:
            yield warning("claims", f"take nothing from {source}, {sources[source].name}.")
        for each in (each for each in self.contradictions if len(set(each.between)) < 2):
            yield error(f"{each.id}.between", "needs two different claims.")
        if supplied := len(self.claims) - len(self.from_sources):
            yield note("claims", f"include {supplied} of {len(self.claims)} that a model supplied.")


class Condition(Shape):
    holds: bool
    why: Line
    evidence: Many[ClaimId] = ()


class Verdict(Document):
    verdict: Literal["build", "narrow", "reject", "research more", "test by hand"]
    real_pain: Condition
    reachable_customer: Condition
    inadequate_alternatives: Condition
    feasibility: Condition
    next_step: Text
    """What a person should do next, concretely enough to start today."""

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        sourced = basis.get("evidence", Evidence).from_sources
        for name, condition in ((n, c) for n, c in self if isinstance(c, Condition)):
            if not condition.holds:
                if self.verdict == "build":
                    yield error("verdict", f"cannot be `build`, since `{name}` does not hold.")
            elif not condition.evidence:
                yield error(f"{name}.evidence", "is empty, so nothing shows that it holds.")
            elif sourced.isdisjoint(condition.evidence):
                remark = error if name == "real_pain" else warning
                yield remark(f"{name}.evidence", "has only claims that a model supplied.")
