"""The table of artifacts: who writes each, what it rests on, and where it lands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from harness.checks.reserved import CONSTRAINTS_FILE, DESIGN_FILE, RULES_FILE
from harness.records.glossary import GLOSSARY_FILE
from nexus.flows.discovery.documents import delivery, ideation, inception, stories, worth
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.governance import ITERATION, LAUNCH, RULES

PERSON, OWNER = "person", "product_owner"
GIVEN = ("rules", "idea", "sources")  # on the command line
ASKED_DECISION = re.compile(r"docs/decisions/(S\d+-D\d+)\.md")


@dataclass(frozen=True)
class Slot:
    """One artifact's place. In `rests_on`, `NAME#PART` is that part alone."""

    name: str
    kind: str
    form: type[Document]
    role: str
    phase: str
    rests_on: tuple[str, ...]
    path: str
    story: str = ""

    @property
    def step(self) -> str:
        return f"write_{self.kind}"

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name.partition("#")[0] for name in self.rests_on))


def _phase(phase: str, *rows: tuple[str, type[Document], str, str]) -> list[Slot]:
    return [
        Slot(name, name, form, role, phase, tuple(on.split()), _PATHS.get(name, _usual(name)))
        for name, form, role, on in rows
    ]


def _usual(name: str) -> str:
    return f"discovery/{name}.yaml"


_PATHS = {
    "rules": RULES_FILE,
    "constraints": CONSTRAINTS_FILE,
    "glossary": GLOSSARY_FILE,
    "design": DESIGN_FILE,
    "platform": "docs/decisions/platform.md",
    "structure": "docs/decisions/structure.md",
}
_IN_ORDER = [
    *_phase(RULES, ("rules", delivery.Rules, PERSON, "")),
    *_phase(
        "evidence",
        ("idea", worth.Idea, PERSON, ""),
        ("sources", worth.Sources, PERSON, ""),
        ("evidence", worth.Evidence, OWNER, "idea sources"),
        ("verdict", worth.Verdict, OWNER, "idea evidence"),
    ),
    *_phase(
        "strategy",
        ("opportunities", ideation.Opportunities, OWNER, "idea evidence verdict"),
        ("focus", ideation.Focus, PERSON, "opportunities"),
        ("incumbents", ideation.Incumbents, OWNER, "evidence opportunities focus"),
        ("ideas", ideation.Ideas, "ux", "evidence opportunities focus incumbents"),
        ("concepts", ideation.Concepts, OWNER, "opportunities focus incumbents ideas"),
        ("segments", ideation.Segments, "ux", "evidence concepts"),
        ("attacks", ideation.Attacks, "qa", "evidence incumbents concepts segments"),
        ("scores", ideation.Scores, OWNER, "evidence concepts segments attacks"),
        ("choice", ideation.Choice, PERSON, "concepts scores"),
        ("experiment", ideation.Experiment, OWNER, "concepts attacks choice"),
        ("requirements", ideation.Requirements, OWNER, "idea evidence concepts attacks choice"),
    ),
    *_phase(
        "scope",
        ("questions", inception.Questions, OWNER, "idea concepts choice requirements"),
        ("answers", inception.Answers, PERSON, "questions"),
        ("canvas", inception.Canvas, OWNER, "evidence concepts choice requirements answers"),
        ("empathy", inception.Empathy, "ux", "evidence opportunities focus answers"),
        ("constraints", inception.Constraints, OWNER, "requirements answers canvas"),
    ),
    *_phase(
        "domain",
        ("events", inception.Events, "architect", "requirements answers empathy"),
        ("glossary", inception.Glossary, OWNER, "events"),
    ),
    *_phase(
        "ux",
        ("design", inception.Design, "ux", "canvas empathy glossary"),
        ("backlog", stories.Backlog, OWNER, "requirements empathy events glossary"),
    ),
    *_phase(
        "architecture",
        ("platform", delivery.Decision, "architect", "requirements answers constraints glossary"),
        ("structure", delivery.Decision, "architect", "constraints events glossary platform"),
        ("iterations", delivery.Iterations, OWNER, "constraints backlog"),
    ),
    *_phase("security", ("threats", stories.Threats, "security", "events backlog platform")),
    *_phase(ITERATION, ("pipeline", delivery.Pipeline, "devops", "platform structure")),
    *_phase(LAUNCH, ("metrics", delivery.Metrics, OWNER, "canvas experiment backlog")),
]
FIXED = {
    slot.name: replace(slot, kind="decision") if slot.form is delivery.Decision else slot
    for slot in _IN_ORDER
}
# To revisit a phase is to have the document that it starts from written again.
PHASE_STARTS = {
    phase: next(slot.name for slot in _IN_ORDER if slot.phase == phase and slot.role != PERSON)
    for phase in get_args(delivery.Phase)
}
# A story, and the reviews that it must pass. What a reviewer writes goes to its builder.
_OF_A_STORY = (
    ("story", stories.Story, OWNER, "backlog#{} threats#{} glossary"),
    ("ux_notes", stories.UxNotes, "ux", "{} design"),
    ("context", stories.Context, "forge", "{} platform structure"),
    ("test_plan", stories.TestPlan, "qa", "{}"),
)


def of_a_story(story: str) -> list[Slot]:
    def slot(kind: str, form: type[Document], role: str, on: str) -> Slot:
        file = kind.replace("_", "-")
        name, rests_on = story if kind == "story" else f"{story}-{file}", on.replace("{}", story)
        path = f"stories/{story}/{file}.yaml"
        return Slot(name, kind, form, role, ITERATION, tuple(rests_on.split()), path, story)

    return [slot(*row) for row in _OF_A_STORY]


def asked_decision(name: str) -> Slot:
    """One that FORGE asked for. It lands with its story, and is then put to a person."""
    return replace(FIXED["platform"], name=name, rests_on=(), path=f"docs/decisions/{name}.md")


def slot_of(name: str) -> Slot:
    if name in FIXED:
        return FIXED[name]
    its_own = (slot for slot in of_a_story(name.partition("-")[0]) if slot.name == name)
    return next(its_own, None) or asked_decision(name)


def in_order(names: Iterable[str]) -> list[Slot]:
    """Each comes after all that it rests on."""
    fixed, kinds = list(FIXED), [row[0] for row in _OF_A_STORY]

    def place(slot: Slot) -> tuple[int, int, int, str]:
        if slot.story:
            return fixed.index("pipeline"), int(slot.story[1:]), kinds.index(slot.kind), ""
        at = fixed.index(slot.name if slot.name in FIXED else "structure")
        return at, 0, slot.name not in FIXED, slot.name

    return sorted(map(slot_of, names), key=place)


# One for each step that an agent does.
WRITTEN = {s.kind: s for s in (*FIXED.values(), *of_a_story("S1")) if s.role != PERSON}
