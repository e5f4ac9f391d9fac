"""The table of artifacts: who writes each, what it rests on, and where it lands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from nexus.features.discovery.documents import delivery, evidence, ideation, inception, stories
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE
from nexus.features.discovery.reserved_files import CONSTRAINTS_FILE, DESIGN_FILE, RULES_FILE
from nexus.features.discovery.state.gates import ITERATION, LAUNCH, RULES

PERSON, OWNER = "person", "product_owner"
USER_SUPPLIED = ("rules", "idea", "sources")  # on the command line
STORY_DECISION_PATH = re.compile(r"docs/decisions/(S\d+-D\d+)\.md")


@dataclass(frozen=True)
class ArtifactSpec:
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


def _define_phase(phase: str, *rows: tuple[str, type[Document], str, str]) -> list[ArtifactSpec]:
    return [
        ArtifactSpec(
            name, name, form, role, phase, tuple(on.split()), _PATHS.get(name, _default_path(name))
        )
        for name, form, role, on in rows
    ]


def _default_path(name: str) -> str:
    return f"discovery/{name}.yaml"


_PATHS = {
    "rules": RULES_FILE,
    "constraints": CONSTRAINTS_FILE,
    "glossary": GLOSSARY_FILE,
    "design": DESIGN_FILE,
    "platform": "docs/decisions/platform.md",
    "structure": "docs/decisions/structure.md",
}
_SPECS = [
    *_define_phase(RULES, ("rules", delivery.GovernanceRules, PERSON, "")),
    *_define_phase(
        "evidence",
        ("idea", evidence.ProductIdea, PERSON, ""),
        ("sources", evidence.EvidenceSources, PERSON, ""),
        ("evidence", evidence.MarketEvidence, OWNER, "idea sources"),
        ("verdict", evidence.BuildVerdict, OWNER, "idea evidence"),
    ),
    *_define_phase(
        "strategy",
        ("opportunities", ideation.Opportunities, OWNER, "idea evidence verdict"),
        ("focus", ideation.ChosenOpportunity, PERSON, "opportunities"),
        ("incumbents", ideation.Incumbents, OWNER, "evidence opportunities focus"),
        ("ideas", ideation.IdeaCandidates, "ux", "evidence opportunities focus incumbents"),
        ("concepts", ideation.ProductConcepts, OWNER, "opportunities focus incumbents ideas"),
        ("segments", ideation.CustomerSegments, "ux", "evidence concepts"),
        ("attacks", ideation.ConceptRisks, "qa", "evidence incumbents concepts segments"),
        ("scores", ideation.ConceptScores, OWNER, "evidence concepts segments attacks"),
        ("choice", ideation.ChosenConcept, PERSON, "concepts scores"),
        ("experiment", ideation.ConceptExperiment, OWNER, "concepts attacks choice"),
        (
            "requirements",
            ideation.ProductRequirements,
            OWNER,
            "idea evidence concepts attacks choice",
        ),
    ),
    *_define_phase(
        "scope",
        ("questions", inception.ScopeQuestions, OWNER, "idea concepts choice requirements"),
        ("answers", inception.ScopeAnswers, PERSON, "questions"),
        ("canvas", inception.LeanCanvas, OWNER, "evidence concepts choice requirements answers"),
        ("empathy", inception.EmpathyMap, "ux", "evidence opportunities focus answers"),
        ("constraints", inception.ProductConstraints, OWNER, "requirements answers canvas"),
    ),
    *_define_phase(
        "domain",
        ("events", inception.EventStorm, "architect", "requirements answers empathy"),
        ("glossary", inception.Glossary, OWNER, "events"),
    ),
    *_define_phase(
        "ux",
        ("design", inception.DesignDocument, "ux", "canvas empathy glossary"),
        ("backlog", stories.Backlog, OWNER, "requirements empathy events glossary"),
    ),
    *_define_phase(
        "architecture",
        (
            "platform",
            delivery.DecisionRecord,
            "architect",
            "requirements answers constraints glossary",
        ),
        ("structure", delivery.DecisionRecord, "architect", "constraints events glossary platform"),
        ("iterations", delivery.IterationPlan, OWNER, "constraints backlog"),
    ),
    *_define_phase(
        "security", ("threats", stories.ThreatModel, "security", "events backlog platform")
    ),
    *_define_phase(ITERATION, ("pipeline", delivery.PipelinePlan, "devops", "platform structure")),
    *_define_phase(LAUNCH, ("metrics", delivery.LaunchMetrics, OWNER, "canvas experiment backlog")),
]
FIXED_SPECS = {
    slot.name: replace(slot, kind="decision") if slot.form is delivery.DecisionRecord else slot
    for slot in _SPECS
}
# To revisit a phase is to have the document that it starts from written again.
PHASE_STARTS = {
    phase: next(slot.name for slot in _SPECS if slot.phase == phase and slot.role != PERSON)
    for phase in get_args(delivery.Phase)
}
# A story, and the reviews that it must pass. What a reviewer writes goes to its builder.
_STORY_SPECS = (
    ("story", stories.UserStory, OWNER, "backlog#{} threats#{} glossary"),
    ("ux_notes", stories.UxNotes, "ux", "{} design"),
    ("context", stories.BuilderNotes, "forge", "{} platform structure"),
    ("test_plan", stories.TestPlan, "qa", "{}"),
)


def get_story_specs(story: str) -> list[ArtifactSpec]:
    def slot(kind: str, form: type[Document], role: str, on: str) -> ArtifactSpec:
        file = kind.replace("_", "-")
        name, rests_on = story if kind == "story" else f"{story}-{file}", on.replace("{}", story)
        path = f"stories/{story}/{file}.yaml"
        return ArtifactSpec(name, kind, form, role, ITERATION, tuple(rests_on.split()), path, story)

    return [slot(*row) for row in _STORY_SPECS]


def get_decision_spec(name: str) -> ArtifactSpec:
    """One that FORGE asked for. It lands with its story, and is then put to a person."""
    return replace(
        FIXED_SPECS["platform"], name=name, rests_on=(), path=f"docs/decisions/{name}.md"
    )


def get_spec(name: str) -> ArtifactSpec:
    if name in FIXED_SPECS:
        return FIXED_SPECS[name]
    its_own = (slot for slot in get_story_specs(name.partition("-")[0]) if slot.name == name)
    return next(its_own, None) or get_decision_spec(name)


def sort_specs(names: Iterable[str]) -> list[ArtifactSpec]:
    """Each comes after all that it rests on."""
    fixed, kinds = list(FIXED_SPECS), [row[0] for row in _STORY_SPECS]

    def place(slot: ArtifactSpec) -> tuple[int, int, int, str]:
        if slot.story:
            return fixed.index("pipeline"), int(slot.story[1:]), kinds.index(slot.kind), ""
        at = fixed.index(slot.name if slot.name in FIXED_SPECS else "structure")
        return at, 0, slot.name not in FIXED_SPECS, slot.name

    return sorted(map(get_spec, names), key=place)


# One for each step that an agent does.
AGENT_WRITTEN = {
    s.kind: s for s in (*FIXED_SPECS.values(), *get_story_specs("S1")) if s.role != PERSON
}
