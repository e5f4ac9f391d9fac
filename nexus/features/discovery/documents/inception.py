"""Inception: the canvas, the customer, the priorities, the domain and the design."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import Field

from harness.base.record import Prose, ProseLine
from harness.base.text import slugify
from harness.tools.programs.contrast import compute_contrast
from harness.tools.programs.designs import parse_design
from nexus.features.discovery.documents.base import (
    BoundedList,
    Document,
    DocumentIdFormat,
    DocumentPart,
    NonEmptyList,
    ValidationContext,
    ValidatorRemark,
    error,
    warning,
)
from nexus.features.discovery.documents.evidence import ClaimId, MarketEvidence
from nexus.features.discovery.documents.glossary_file import normalise_words, split_by_heading

PainId = Annotated[str, DocumentIdFormat("P", "empathy")]
CanvasBox = Literal[
    "problem",
    "customers",
    "promise",
    "solution",
    "channels",
    "revenue",
    "costs",
    "metrics",
    "advantage",
]
_MIN_CONTRAST = 4.5  # WCAG's least contrast for text


class ScopeQuestion(DocumentPart):
    id: Annotated[str, DocumentIdFormat("Q")]
    question: ProseLine
    decides: ProseLine
    """What would be different, depending on the answer."""


class ScopeQuestions(Document):
    questions: Annotated[tuple[ScopeQuestion, ...], Field(max_length=7)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        asked = [each.question for each in self.questions]
        for at, each in enumerate(self.questions):
            if each.question in asked[:at]:
                yield error(f"{each.id}.question", "is asked twice.")


class ScopeAnswer(DocumentPart):
    id: Annotated[str, DocumentIdFormat("AN")]
    question: ProseLine
    answer: Prose


class ScopeAnswers(Document):
    answers: BoundedList[ScopeAnswer]


class LeanCanvasEntry(DocumentPart):
    id: Annotated[str, DocumentIdFormat("L")]
    box: CanvasBox
    text: ProseLine
    evidence: BoundedList[ClaimId] = ()


class LeanCanvas(Document):
    entries: NonEmptyList[LeanCanvasEntry]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        filled = {entry.box for entry in self.entries}
        if empty := [box for box in get_args(CanvasBox) if box not in filled]:
            yield error("entries", f"leave these boxes empty: {', '.join(empty)}.")
        for entry in (e for e in self.entries if e.box == "problem" and not e.evidence):
            yield error(f"{entry.id}.evidence", "is empty, and a problem needs some.")


class CustomerPain(DocumentPart):
    id: Annotated[str, DocumentIdFormat("P")]
    text: ProseLine
    evidence: NonEmptyList[ClaimId]


class EmpathyMap(Document):
    customer: ProseLine
    says: NonEmptyList[ProseLine]
    thinks: NonEmptyList[ProseLine]
    does: NonEmptyList[ProseLine]
    feels: NonEmptyList[ProseLine]
    pains: NonEmptyList[CustomerPain]
    gains: NonEmptyList[ProseLine]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        sourced = context.get("evidence", MarketEvidence).from_sources
        guessed = [pain for pain in self.pains if sourced.isdisjoint(pain.evidence)]
        remark = error if len(guessed) == len(self.pains) else warning
        for pain in guessed:
            yield remark(f"{pain.id}.evidence", "has only claims that a model supplied.")


class RankedPriority(DocumentPart):
    id: Annotated[str, DocumentIdFormat("K")]
    rank: Annotated[int, Field(ge=1)]
    """1 gives way last."""
    name: ProseLine
    means: ProseLine


class ProductPriorities(Document):
    priorities: Annotated[tuple[RankedPriority, ...], Field(min_length=3, max_length=12)]
    fixed: BoundedList[ProseLine] = ()
    """What cannot be traded at all, such as a law or a date."""

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        first: dict[int, str] = {}
        for each in self.priorities:
            if first.setdefault(each.rank, each.id) != each.id:
                yield error(f"{each.id}.rank", f"ties with {first[each.rank]}. One must give way.")
            elif each.rank > len(self.priorities):
                yield error(f"{each.id}.rank", f"must be from 1 to {len(self.priorities)}.")


class EventStormEntry(DocumentPart):
    id: Annotated[str, DocumentIdFormat("EV")]
    event: ProseLine
    """In the past tense, as the customer would say it."""
    command: ProseLine
    actor: ProseLine
    after: BoundedList[Annotated[str, DocumentIdFormat("EV", "events")]] = ()


class BusinessRule(DocumentPart):
    id: Annotated[str, DocumentIdFormat("BR")]
    rule: ProseLine
    events: NonEmptyList[Annotated[str, DocumentIdFormat("EV", "events")]]


class EventStorm(Document):
    events: NonEmptyList[EventStormEntry]
    """In the order in which they happen."""
    rules: BoundedList[BusinessRule]
    hot_spots: BoundedList[ProseLine] = ()
    """What nobody knows yet."""

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        earlier: set[str] = set()
        for each in self.events:
            for later in sorted(set(each.after) - earlier):
                yield error(f"{each.id}.after", f"has {later}, which does not come before it.")
            earlier.add(each.id)
        yield from (warning("hot_spots", f"leave this open: {spot}") for spot in self.hot_spots)


class GlossaryTerm(DocumentPart):
    id: Annotated[str, DocumentIdFormat("W")]
    term: ProseLine
    meaning: Prose
    avoid: BoundedList[Annotated[str, Field(pattern=r"^\w([^,\n]{0,60}\w)?$")]] = ()
    """Other words for it, which are not to be used."""


class Glossary(Document):
    terms: NonEmptyList[GlossaryTerm]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        terms = Counter(normalise_words(each.term) for each in self.terms)
        for each in self.terms:
            if terms[normalise_words(each.term)] > 1:
                yield error(f"{each.id}.term", f"is defined twice: {each.term}.")
            for word in (word for word in each.avoid if normalise_words(word) in terms):
                yield error(f"{each.id}.avoid", f"has {word}, which is a term itself.")


class DesignDocument(Document):
    markdown: Annotated[str, Field(min_length=1, max_length=32_000)]

    def parts(self) -> Iterator[tuple[str, object]]:
        seen = Counter[str]()
        for heading, body in split_by_heading(self.markdown):
            name = slugify(heading, 40) or "introduction"
            seen[name] += 1
            yield (f"{name}-{seen[name]}" if seen[name] > 1 else name), body

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        design = parse_design(self.markdown)
        if not (design.palette and design.fonts):
            yield warning("markdown", "lacks colours or fonts, so no page can be held to it.")
        colours = dict(re.findall(r"--color-([\w-]+)\s*:\s*#([0-9a-fA-F]{6})\b", self.markdown))
        for text, background in (
            ("text", "background"),
            ("muted", "background"),
            ("on-accent", "accent"),
        ):
            if text in colours and background in colours:
                one, other = ((*bytes.fromhex(colours[name]), 1) for name in (text, background))
                if (ratio := compute_contrast(one, [], other) or 0) < _MIN_CONTRAST:
                    yield error(
                        "markdown",
                        f"has --color-{text} on --color-{background} at a contrast of {ratio:.1f}, "
                        f"and text needs {_MIN_CONTRAST}.",
                    )
