"""The table of artifacts: who writes each, from which inputs, and to which file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from harness.config.repo_config import DESIGN_FILE
from nexus.features.discovery.documents import delivery, evidence, ideation, inception, stories
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import DecisionRecord
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE
from nexus.features.discovery.state.gates import ITERATION, LAUNCH, RULES
from nexus.features.discovery.state.reserved_files import CONSTRAINTS_FILE, RULES_FILE

PERSON, OWNER = "person", "product_owner"
USER_SUPPLIED = ("rules", "idea", "sources")  # on the command line
STORY_DECISION_PATH = re.compile(r"docs/decisions/(S\d+-D\d+)\.md")


@dataclass(frozen=True)
class ArtifactSpec:
    """The description of an artifact. In `rests_on`, its inputs, `NAME#PART` is that part alone."""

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


_PATHS = {
    "rules": RULES_FILE,
    "constraints": CONSTRAINTS_FILE,
    "glossary": GLOSSARY_FILE,
    "design": DESIGN_FILE,
    "platform": "docs/decisions/platform.md",
    "structure": "docs/decisions/structure.md",
}
# Name, schema, author and inputs.
_BY_PHASE: dict[str, list[tuple[str, type[Document], str, str]]] = {
    RULES: [("rules", delivery.GovernanceRules, PERSON, "")],
    "evidence": [
        ("idea", evidence.ProductIdea, PERSON, ""),
        ("sources", evidence.EvidenceSources, PERSON, ""),
        ("evidence", evidence.MarketEvidence, OWNER, "idea sources"),
        ("verdict", evidence.GoNoGoVerdict, OWNER, "idea evidence"),
    ],
    "strategy": [
        ("opportunities", ideation.Opportunities, OWNER, "idea evidence verdict"),
        ("focus", ideation.ChosenOpportunity, PERSON, "opportunities"),
        ("incumbents", ideation.Incumbents, OWNER, "evidence opportunities focus"),
        ("ideas", ideation.IdeaCandidates, "ux", "evidence opportunities focus incumbents"),
        ("concepts", ideation.ProductConcepts, OWNER, "opportunities focus incumbents ideas"),
        ("segments", ideation.CustomerSegments, "ux", "evidence concepts"),
        ("attacks", ideation.ConceptRisks, "qa", "evidence incumbents concepts segments"),
        ("scores", ideation.ConceptScoreTable, OWNER, "evidence concepts segments attacks"),
        ("choice", ideation.ChosenConcept, PERSON, "concepts scores"),
        ("experiment", ideation.ConceptExperiment, OWNER, "concepts attacks choice"),
        (
            "requirements",
            ideation.ProductRequirements,
            OWNER,
            "idea evidence concepts attacks choice",
        ),
    ],
    "scope": [
        ("questions", inception.ScopeQuestions, OWNER, "idea concepts choice requirements"),
        ("answers", inception.ScopeAnswers, PERSON, "questions"),
        ("canvas", inception.LeanCanvas, OWNER, "evidence concepts choice requirements answers"),
        ("empathy", inception.EmpathyMap, "ux", "evidence opportunities focus answers"),
        ("constraints", inception.ProductPriorities, OWNER, "requirements answers canvas"),
    ],
    "domain": [
        ("events", inception.EventStorm, "architect", "requirements answers empathy"),
        ("glossary", inception.Glossary, OWNER, "events"),
    ],
    "ux": [
        ("design", inception.DesignDocument, "ux", "canvas empathy glossary"),
        ("backlog", stories.Backlog, OWNER, "requirements empathy events glossary"),
    ],
    "architecture": [
        ("platform", DecisionRecord, "architect", "requirements answers constraints glossary"),
        ("structure", DecisionRecord, "architect", "constraints events glossary platform"),
        ("iterations", delivery.IterationPlan, OWNER, "constraints backlog"),
    ],
    "security": [("threats", stories.ThreatModel, "security", "events backlog platform")],
    ITERATION: [("pipeline", delivery.CiPipelinePlan, "devops", "platform structure")],
    LAUNCH: [("metrics", delivery.LaunchMetrics, OWNER, "canvas experiment backlog")],
}


def _define(phase: str, name: str, form: type[Document], role: str, inputs: str) -> ArtifactSpec:
    kind = "decision" if form is DecisionRecord else name
    path = _PATHS.get(name, f"discovery/{name}.yaml")
    return ArtifactSpec(name, kind, form, role, phase, tuple(inputs.split()), path)


FIXED_SPECS = {row[0]: _define(phase, *row) for phase, rows in _BY_PHASE.items() for row in rows}
# Revisiting a phase rewrites the first artifact in it that an agent writes.
PHASE_STARTS = {
    phase: next(name for name, _, role, _ in _BY_PHASE[phase] if role != PERSON)
    for phase in get_args(delivery.Phase)
}
# A story, and the reviews that it must pass. What a reviewer writes goes to its builder.
_STORY_SPECS = (
    ("story", stories.UserStory, OWNER, "backlog#{} threats#{} glossary"),
    ("ux_notes", stories.StoryUxReview, "ux", "{} design"),
    ("context", stories.StoryBuildNotes, "forge", "{} platform structure"),
    ("test_plan", stories.TestPlan, "qa", "{}"),
)


def get_story_specs(story: str) -> list[ArtifactSpec]:
    def define(kind: str, form: type[Document], role: str, on: str) -> ArtifactSpec:
        file = kind.replace("_", "-")
        name, rests_on = story if kind == "story" else f"{story}-{file}", on.replace("{}", story)
        path = f"stories/{story}/{file}.yaml"
        return ArtifactSpec(name, kind, form, role, ITERATION, tuple(rests_on.split()), path, story)

    return [define(*row) for row in _STORY_SPECS]


def get_decision_spec(name: str) -> ArtifactSpec:
    """Describe a decision record that FORGE asked for. It is approved after its story merges."""
    path = f"docs/decisions/{name}.md"
    return replace(FIXED_SPECS["platform"], name=name, rests_on=(), path=path)


def get_spec(name: str) -> ArtifactSpec:
    if name in FIXED_SPECS:
        return FIXED_SPECS[name]
    matches = (spec for spec in get_story_specs(name.partition("-")[0]) if spec.name == name)
    return next(matches, None) or get_decision_spec(name)


def sort_specs(names: Iterable[str]) -> list[ArtifactSpec]:
    """Return the specs of these artifacts, each after all its inputs."""
    fixed, kinds = list(FIXED_SPECS), [row[0] for row in _STORY_SPECS]

    def position(spec: ArtifactSpec) -> tuple[int, int, int, str]:
        if spec.story:
            return fixed.index("pipeline"), int(spec.story[1:]), kinds.index(spec.kind), ""
        at = fixed.index(spec.name if spec.name in FIXED_SPECS else "structure")
        return at, 0, spec.name not in FIXED_SPECS, spec.name

    return sorted(map(get_spec, names), key=position)


# One for each step that an agent does.
AGENT_WRITTEN = {
    s.kind: s for s in (*FIXED_SPECS.values(), *get_story_specs("S1")) if s.role != PERSON
}
