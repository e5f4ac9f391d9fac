"""What exactly? The canvas, the customer, the priorities, the domain and the look."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import Field

from harness.records.glossary import headed, spoken
from harness.records.prose import Line, Text
from harness.text import slug
from harness.tools.programs.contrast import contrast
from harness.tools.programs.designs import parse_design
from nexus.flows.discovery.documents.base import (
    Basis,
    Document,
    Id,
    Many,
    Part,
    Remark,
    Some,
    error,
    warning,
)
from nexus.flows.discovery.documents.worth import ClaimId, Evidence

PainId = Annotated[str, Id("P", "empathy")]
Box = Literal[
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
_READABLE = 4.5  # WCAG's least contrast for text


class Question(Part):
    id: Annotated[str, Id("Q")]
    question: Line
    decides: Line
    """What would be different, depending on the answer."""


class Questions(Document):
    questions: Annotated[tuple[Question, ...], Field(max_length=7)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        asked = [each.question for each in self.questions]
        for at, each in enumerate(self.questions):
            if each.question in asked[:at]:
                yield error(f"{each.id}.question", "is asked twice.")


class Answer(Part):
    id: Annotated[str, Id("AN")]
    question: Line
    answer: Text


class Answers(Document):
    answers: Many[Answer]


class Entry(Part):
    id: Annotated[str, Id("L")]
    box: Box
    text: Line
    evidence: Many[ClaimId] = ()


class Canvas(Document):
    entries: Some[Entry]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        filled = {entry.box for entry in self.entries}
        if empty := [box for box in get_args(Box) if box not in filled]:
            yield error("entries", f"leave these boxes empty: {', '.join(empty)}.")
        for entry in (e for e in self.entries if e.box == "problem" and not e.evidence):
            yield error(f"{entry.id}.evidence", "is empty, and a problem needs some.")


class Pain(Part):
    id: Annotated[str, Id("P")]
    text: Line
    evidence: Some[ClaimId]


class Empathy(Document):
    customer: Line
    says: Some[Line]
    thinks: Some[Line]
    does: Some[Line]
    feels: Some[Line]
    pains: Some[Pain]
    gains: Some[Line]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        sourced = basis.get("evidence", Evidence).from_sources
        guessed = [pain for pain in self.pains if sourced.isdisjoint(pain.evidence)]
        remark = error if len(guessed) == len(self.pains) else warning
        for pain in guessed:
            yield remark(f"{pain.id}.evidence", "has only claims that a model supplied.")


class Priority(Part):
    id: Annotated[str, Id("K")]
    rank: Annotated[int, Field(ge=1)]
    """1 gives way last."""
    name: Line
    means: Line


class Constraints(Document):
    priorities: Annotated[tuple[Priority, ...], Field(min_length=3, max_length=12)]
    fixed: Many[Line] = ()
    """What cannot be traded at all, such as a law or a date."""

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        first: dict[int, str] = {}
        for each in self.priorities:
            if first.setdefault(each.rank, each.id) != each.id:
                yield error(f"{each.id}.rank", f"ties with {first[each.rank]}. One must give way.")
            elif each.rank > len(self.priorities):
                yield error(f"{each.id}.rank", f"must be from 1 to {len(self.priorities)}.")


class Happening(Part):
    id: Annotated[str, Id("EV")]
    event: Line
    """In the past tense, as the customer would say it."""
    command: Line
    actor: Line
    after: Many[Annotated[str, Id("EV", "events")]] = ()


class Policy(Part):
    id: Annotated[str, Id("BR")]
    rule: Line
    events: Some[Annotated[str, Id("EV", "events")]]


class Events(Document):
    events: Some[Happening]
    """In the order in which they happen."""
    rules: Many[Policy]
    hot_spots: Many[Line] = ()
    """What nobody knows yet."""

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        earlier: set[str] = set()
        for each in self.events:
            for later in sorted(set(each.after) - earlier):
                yield error(f"{each.id}.after", f"has {later}, which does not come before it.")
            earlier.add(each.id)
        yield from (warning("hot_spots", f"leave this open: {spot}") for spot in self.hot_spots)


class Term(Part):
    id: Annotated[str, Id("W")]
    term: Line
    meaning: Text
    avoid: Many[Annotated[str, Field(pattern=r"^\w([^,\n]{0,60}\w)?$")]] = ()
    """Other words for it, which are not to be used."""


class Glossary(Document):
    terms: Some[Term]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        terms = Counter(spoken(each.term) for each in self.terms)
        for each in self.terms:
            if terms[spoken(each.term)] > 1:
                yield error(f"{each.id}.term", f"is defined twice: {each.term}.")
            for word in (word for word in each.avoid if spoken(word) in terms):
                yield error(f"{each.id}.avoid", f"has {word}, which is a term itself.")


class Design(Document):
    markdown: Annotated[str, Field(min_length=1, max_length=32_000)]

    def parts(self) -> Iterator[tuple[str, object]]:
        seen = Counter[str]()
        for heading, body in headed(self.markdown):
            name = slug(heading, 40) or "introduction"
            seen[name] += 1
            yield name + f"-{seen[name]}" * (seen[name] > 1), body

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        design = parse_design(self.markdown)
        if not (design.palette and design.fonts):
            yield warning("markdown", "lacks colours or fonts, so no page can be held to it.")
        colours = dict(re.findall(r"--color-([\w-]+)\s*:\s*#([0-9a-fA-F]{6})\b", self.markdown))
        for ink, paper in ("text", "background"), ("muted", "background"), ("on-accent", "accent"):
            if ink in colours and paper in colours:
                one, other = ((*bytes.fromhex(colours[name]), 1) for name in (ink, paper))
                if (ratio := contrast(one, [], other) or 0) < _READABLE:
                    yield error(
                        "markdown",
                        f"has --color-{ink} on --color-{paper} at a contrast of {ratio:.1f}, "
                        f"and text needs {_READABLE}.",
                    )
