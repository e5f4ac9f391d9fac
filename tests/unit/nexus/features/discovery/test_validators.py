import copy
from functools import cache

import pytest

from harness.base.errors import InputError
from harness.config.parsing import validate_model
from nexus.features.discovery.documents.ideation import measure_overlap
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, get_spec, get_story_specs
from nexus.features.discovery.state.artifact_store import ArtifactDraft
from tests.discovery import SampleDiscovery, documents

GONE = object()
sample, given = cache(SampleDiscovery), cache(documents)


def remarks(name, changes):
    """On the demo's artifact, with these fields changed: `claims.0.quote`."""
    data = copy.deepcopy(given()[name])
    for path, value in changes.items():
        *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
        inner = data
        for key in way:
            inner = inner[key]
        if value is GONE:
            del inner[last]
        else:
            inner[last] = value
    spec = get_spec(name)
    try:
        document = validate_model(spec.form, data, spec.path)
    except InputError as error:
        return [f"error: {error}"]
    return [f"{r.level}: {r}" for r in ArtifactDraft(sample().docs, spec, document).remarks]


TOML = documents()["pipeline"]["openflows_toml"]
REFUSED = [
    ("rules", {"mode": "no-security"}, "`mode`"),
    ("rules", {"version": 2}, "`version`"),
    ("idea", {"title": " "}, "`title`: cannot be empty"),
    ("sources", {"sources.1.id": "SRC1"}, "`SRC1` is the id of two parts"),
    ("evidence", {"claims.0.quote": "I would pay for that"}, "`E1.quote` is not in SRC1"),
    ("evidence", {"claims.0.source": "SRC2"}, "`E1.quote` is not in SRC2"),
    ("evidence", {"claims.0.quote": "drill"}, "at least 3"),
    ("evidence", {"claims.0.source": "SRC3"}, "cites SRC3, which is not in discovery/sources.yaml"),
    ("evidence", {"claims.6.quote": "so they say"}, "a model is no source"),
    ("evidence", {"contradictions.0.between": ["E1", "E1"]}, "two different claims"),
    ("evidence", {"history.0.evidence": ["E9"]}, "`H1.evidence` cites E9"),
    *(
        ("verdict", {f"{name}.holds": False}, f"`build`, since `{name}` does not hold")
        for name in ("real_pain", "reachable_customer", "inadequate_alternatives", "feasibility")
    ),
    ("verdict", {"real_pain.evidence": ["E7"]}, "only claims that a model supplied"),
    ("verdict", {"feasibility.evidence": []}, "nothing shows that it holds"),
    ("verdict", {"verdict": "narrow", "next_step": ""}, "`next_step`"),
    ("opportunities", {"opportunities.0.evidence": ["E70"]}, "cites E70"),
    ("focus", {"opportunity": "O3"}, "cites O3"),
    ("incumbents", {"incumbents.0.assumes": []}, "`incumbents[0].assumes`"),
    ("ideas", {"ideas.0.evidence": []}, "come from 2 families"),
    ("concepts", {"concepts.0.ideas": ["I4"]}, "I4, which is dropped"),
    ("concepts", {"concepts.0.ideas": ["I5"]}, "I5, which is set aside"),
    ("segments", {"segments.0.reactions.1": GONE}, "has C2 0 times"),
    ("attacks", {"attacks.1": GONE}, "spare C2"),
    ("scores", {"scores.1.concept": "C1"}, "has C1 2 times"),
    ("choice", {"concept": "C3"}, "cites C3"),
    ("experiment", {"passes_if": "People like it."}, "could not fail"),
    ("experiment", {"tests": "A2"}, "not an attack on the chosen concept"),
    ("requirements", {f"requirements.{n}.priority": "could" for n in (0, 1)}, "no `must`"),
    (
        "questions",
        {"questions": [{"id": q, "question": "Who?", "decides": "All"} for q in ("Q1", "Q2")]},
        "asked twice",
    ),
    ("answers", {"answers.0.answer": ""}, "cannot be empty"),
    ("canvas", {"entries.5": GONE}, "empty: revenue"),
    ("canvas", {"entries.0.evidence": []}, "a problem needs some"),
    ("empathy", {f"pains.{n}.evidence": ["E7"] for n in (0, 1)}, "a model supplied"),
    ("constraints", {"priorities.1.rank": 1}, "`K2.rank` ties with K1"),
    ("constraints", {"priorities.2.rank": 7}, "from 1 to 3"),
    ("events", {"events.0.after": ["EV2"]}, "EV2, which does not come before it"),
    ("events", {"rules.0.events": ["EV3"]}, "cites EV3"),
    ("glossary", {"terms.0.avoid": ["borrow"]}, "is a term itself"),
    ("glossary", {"terms.1.term": "tool"}, "defined twice"),
    (
        "design",
        {"markdown": "--color-text: #999999; --color-background: #ffffff"},
        "contrast of 2.8",
    ),
    ("backlog", {"stories.0.title": "Add the tools database"}, '"database"'),
    ("backlog", {"stories.0.needs": ["S2"]}, "is a circle"),
    ("backlog", {"stories.1.requirements": []}, "leave out R2"),
    ("backlog", {"stories.1.pains": []}, "`stories[1].pains`"),
    ("platform", {"options": "- Only this"}, "two or more"),
    (
        "iterations",
        {"iterations.0.stories": ["S1", "S2"], "iterations.1": GONE},
        "S2, which needs S1",
    ),
    ("iterations", {"iterations.1": GONE}, "has S2 0 times"),
    ("threats", {"threats.1": GONE}, "name none for S2"),
    ("pipeline", {"ci_file": "ci.txt"}, "not a file that a CI service reads"),
    ("pipeline", {"scanners": ["bandit"]}, "not among the checks"),
    ("pipeline", {"openflows_toml": TOML.partition("[environment]")[0]}, "no `[environment]`"),
    ("pipeline", {"openflows_toml": TOML.replace('"tap"', '"none"')}, "one by one"),
    ("pipeline", {"openflows_toml": TOML + 'tools = ["zap"]'}, "no tool `zap`"),
    ("S1", {"criteria.0.then": "the API returns JSON"}, '`AC1.then` says "API"'),
    ("S1", {"i_want": "offers.py to have add()"}, '"offers.py"'),
    ("S1", {"criteria.0.then": "it is handled correctly"}, "nobody could check"),
    ("S1", {"criteria.1": GONE}, "none against the threat T1"),
    ("S1", {"criteria.0": GONE}, "all about security"),
    ("S1", {"criteria.1.threats": ["T1", "T2"]}, "T2, which is no threat to S1"),
    ("S1", {"pains": ["P3"]}, "cites P3, which is not in discovery/empathy.yaml"),
    ("S1-ux-notes", {"screens": ""}, "`screens`"),
    ("S1-context", {"approach": GONE}, "`approach` is missing"),
    ("S1-test-plan", {"tests.1": GONE}, "has AC2 0 times"),
    ("S1-test-plan", {"tests.1.criterion": "AC3"}, "AC3, which is not in S1"),
    ("metrics", {"metrics.0.decision": "Just monitor it"}, "names no decision"),
    ("metrics", {"metrics.0.decision": GONE}, "decision` is missing"),
    ("metrics", {"metrics.0.threshold": "Too few"}, "no number"),
]
SIX = [
    {"id": f"AC{n}", "given": "a", "when": "b", "then": "c", "threats": ["T1"] * (n == 1)}
    for n in range(1, 7)
]
REMARKED = [
    ("evidence", {}, "note: `claims` include 1 of 7 that a model supplied."),
    ("verdict", {}, "warning: `feasibility.evidence` has only claims that a model supplied."),
    ("ideas", {}, "note: `I4` is dropped, since it only matches INC1."),
    ("ideas", {}, "note: `I5` is set aside, since it cites no evidence."),
    (
        "ideas",
        {"ideas.1.idea": "Owners offer before anyone even asks"},
        "warning: `I2` shares 83% of its words with I1.",
    ),
    ("S1", {"criteria": SIX}, "warning: `criteria` are 6. Consider splitting the story."),
    (
        "S1",
        {"i_want": "to rent out gadgets"},
        'warning: `i_want` says "gadget", where CONTEXT.md says "Tool".',
    ),
]


@pytest.mark.parametrize(("name", "changes", "words"), REFUSED)
def test_a_validator_refuses(name, changes, words):
    assert [said for said in remarks(name, changes) if said.startswith("error") and words in said]


def test_every_kind_has_a_case_that_it_refuses():
    every = {spec.kind for spec in (*FIXED_SPECS.values(), *get_story_specs("S1"))}
    assert {get_spec(name).kind for name, _, _ in REFUSED} == every


@pytest.mark.parametrize(("name", "changes", "remark"), REMARKED)
def test_a_validator_remarks_on_what_it_lets_through(name, changes, remark):
    said = remarks(name, changes)
    assert remark in said
    assert not [each for each in said if each.startswith("error")]


def test_an_idea_that_goes_beyond_its_incumbent_stands():
    assert not [
        r for r in remarks("ideas", {"ideas.3.beyond": "It keeps the answers."}) if "I4" in r
    ]


def test_a_quotation_is_found_whatever_its_case_punctuation_and_line_breaks():
    quote = "six years. I WOULD have asked around \u2013 but"
    assert remarks("evidence", {"claims.0.quote": quote}) == remarks("evidence", {})


def test_overlap_is_of_word_sets():
    seven = "a b c d e f g"
    assert measure_overlap(f"{seven} h i", f"J, {seven.upper()} a") == 0.7


def test_a_technical_word_is_the_customers_own_if_the_glossary_has_it():
    glossary = {"terms": [{"id": "W1", "term": "Webhook", "meaning": "What we send."}]}
    story = given()["S1"] | {"title": "Get a webhook"}
    assert not SampleDiscovery(glossary=glossary).draft("S1", story).errors
    assert sample().draft("S1", story).errors
