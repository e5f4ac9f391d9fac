"""Is it worth building? The idea, the evidence and the verdict."""

from collections.abc import Iterator
from functools import cache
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
    error,
    note,
    warning,
)
from nexus.features.discovery.documents.glossary_file import normalise_words

MODEL_SOURCE = "model"
ClaimId = Annotated[str, DocumentIdFormat("E", "evidence")]
_MIN_QUOTE_WORDS = 3


class ProductIdea(Document):
    title: ProseLine
    text: Annotated[str, Field(max_length=65_536)] = ""


class EvidenceSource(DocumentPart):
    id: Annotated[str, DocumentIdFormat("SRC")]
    name: ProseLine
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class EvidenceSources(Document):
    """Only their names and hashes, since interviews may not belong in a repository."""

    sources: BoundedList[EvidenceSource] = ()


class EvidenceClaim(DocumentPart):
    id: Annotated[str, DocumentIdFormat("E")]
    claim: ProseLine
    source: Annotated[str, DocumentIdFormat("SRC", "sources")] | Literal["model"]
    """`model` for whatever you know or believe, and no source says."""
    quote: Annotated[str, Field(max_length=1000)] = ""
    """The source's own words, in one piece."""


class EvidenceContradiction(DocumentPart):
    id: Annotated[str, DocumentIdFormat("X")]
    between: Annotated[tuple[ClaimId, ...], Field(min_length=2, max_length=20)]
    settled_by: ProseLine
    """What one would have to find out."""


class ProblemHistoryEntry(DocumentPart):
    id: Annotated[str, DocumentIdFormat("H")]
    when: ProseLine
    what: ProseLine
    evidence: NonEmptyList[ClaimId]


class MarketEvidence(Document):
    claims: NonEmptyList[EvidenceClaim]
    contradictions: BoundedList[EvidenceContradiction]
    history: NonEmptyList[ProblemHistoryEntry]
    """How the field got here: what was tried, and what has changed since."""

    @property
    def from_sources(self) -> set[str]:
        return {claim.id for claim in self.claims if claim.source != MODEL_SOURCE}

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        sources = {source.id: source for source in context.get("sources", EvidenceSources).sources}
        earlier = context.get_previous(MarketEvidence)

        @cache
        def words_of(source: str) -> str | None:
            text = context.read_blob(sources[source].sha256)
            return text and normalise_words(text.casefold())

        for claim in self.claims:
            at, quote = f"{claim.id}.quote", normalise_words(claim.quote.casefold())
            if claim.source == MODEL_SOURCE:
                if claim.quote:
                    yield error(at, "must be empty, since a model is no source.")
            elif len(quote.split()) < _MIN_QUOTE_WORDS and len(quote) < 12:
                yield error(at, f"must have at least {_MIN_QUOTE_WORDS} of the source's words.")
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


class GoNoGoCondition(DocumentModel):
    holds: bool
    why: ProseLine
    evidence: BoundedList[ClaimId] = ()


class GoNoGoVerdict(Document):
    verdict: Literal["build", "narrow", "reject", "research more", "test by hand"]
    real_pain: GoNoGoCondition
    reachable_customer: GoNoGoCondition
    inadequate_alternatives: GoNoGoCondition
    feasibility: GoNoGoCondition
    next_step: Prose
    """What a person should do next, concretely enough to start today."""

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        sourced = context.get("evidence", MarketEvidence).from_sources
        for name, condition in ((n, c) for n, c in self if isinstance(c, GoNoGoCondition)):
            if not condition.holds:
                if self.verdict == "build":
                    yield error("verdict", f"cannot be `build`, since `{name}` does not hold.")
            elif not condition.evidence:
                yield error(f"{name}.evidence", "is empty, so nothing shows that it holds.")
            elif sourced.isdisjoint(condition.evidence):
                remark = error if name == "real_pain" else warning
                yield remark(f"{name}.evidence", "has only claims that a model supplied.")
