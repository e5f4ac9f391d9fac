"""A factory builds a round that passes, and each test changes one fact."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.features.goals import stage_gate
from nexus.features.goals.schemas import CompletionStatement, GoalPlan, JudgeOpinion
from nexus.features.goals.state import (
    STARTUP_CHECK,
    CriterionEvidence,
    GoalState,
    HardCheckResult,
    JudgingRound,
)
from tests.product import PLAN

GREEN, RED = (HardCheckResult(name="imports", passes=passes) for passes in (True, False))


def judge(function=7, polish=7, accepts=True):
    return JudgeOpinion(
        scores={"function": function, "polish": polish}, accepts=accepts, notes="Hm."
    )


def seen(name, status=0):
    blank = {"output": "", "tree": "", "contract": "", "files": ("**",), "by": "supervisor"}
    return CriterionEvidence(criterion=name, command="true", status=status, **blank)


def a_round(stage=2, **changes):
    usual = {"checks": (GREEN,), "supervisor": judge(), "critic": judge()}
    usual |= {"statement": CompletionStatement(is_complete=True)}
    return JudgingRound(number=1, stage=stage, commit="c" * 40, **usual | changes)


def goal(*earlier, stage=2, evidence=(("AC1", 0), ("AC2", 0)), **changes):
    return GoalState(
        asker="me",
        plan=GoalPlan.model_validate(PLAN),
        stage=stage,
        evidence={name: seen(name, status) for name, status in evidence},
        rounds=(*earlier, a_round(stage, **changes)),
    )


@pytest.mark.parametrize(
    "facts",
    [
        {},
        {"critic": judge(polish=6)},
        {"stage": 1, "statement": None, "evidence": [("AC1", 0)], "critic": judge(5, 4)},
        {"stage": 1, "evidence": [("AC1", 0), ("AC2", 1)]},
    ],
)
def test_a_stage_passes(facts):
    assert stage_gate.find_objections(goal(**facts)) == []


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"checks": (GREEN, RED)}, "`imports` fails"),
        (
            {"checks": (RED.replace(name=STARTUP_CHECK, output="No port"),)},
            "does not start: No port",
        ),
        ({"evidence": [("AC2", 0)]}, "There is no evidence for: AC1."),
        ({"evidence": [("AC1", 0), ("AC2", 1)]}, "Seen to fail: AC2."),
        ({"evidence": [("AC1", 0), ("AC2", None)]}, "Seen to fail: AC2."),
        ({"supervisor": judge(10, 10, accepts=False)}, "The supervisor does not accept"),
        ({"supervisor": judge(10, 10, accepts=False), "critic": None}, "does not accept"),
        ({"critic": judge(10, 10, accepts=False)}, "The critic does not accept"),
        ({"critic": None}, "The critic gave no opinion"),
        ({"supervisor": None}, "The supervisor gave no opinion"),
        ({"supervisor": None, "critic": None}, "gave no opinion"),
        ({"supervisor": judge(10, 10), "critic": judge(6, 10)}, "function scores 6, and needs 7"),
        ({"supervisor": judge(10, 5), "critic": judge(10, 10)}, "polish scores 5, and needs 6"),
        ({"statement": None}, "has not stated that the work is complete"),
        (
            {"statement": CompletionStatement(is_complete=False, missing=("a stub",))},
            "It misses: a stub",
        ),
    ],
)
def test_one_fact_keeps_it_shut(facts, words):
    [objection] = stage_gate.find_objections(goal(**facts))

    assert words in objection


def test_a_refutation_that_no_critic_withdrew_keeps_it_shut():
    [objection] = stage_gate.find_objections(goal().replace(disputes={"AC1": seen("AC1", 1)}))

    assert "refutation of AC1" in objection


judges = st.builds(judge, st.integers(0, 10), st.integers(0, 10), st.booleans())


@given(judges | st.none(), judges | st.none())
def test_no_opinion_overrules_a_hard_check_or_missing_evidence(supervisor, critic):
    said = {"supervisor": supervisor, "critic": critic}

    assert stage_gate.find_objections(goal(checks=(RED,), **said))
    assert stage_gate.find_objections(goal(evidence=[("AC1", 0)], **said))


def outcome(*scores, stage=1, most_rounds=9, **last):
    """Of the last of these rounds, none of which passed."""
    rounds = []
    for number, score in enumerate(scores, start=1):
        facts = {"supervisor": judge(score, 0, False), "critic": None}
        now = goal(*rounds, stage=stage, **facts | (last if number == len(scores) else {}))
        rounds.append(
            now.rounds[-1].replace(outcome=stage_gate.decide_failed_round(now, most_rounds)[0])
        )
    return rounds[-1].outcome


def test_rising_scores_earn_another_round_until_the_cap():
    assert outcome(1) == outcome(1, 2, 3) == "corrected"
    assert outcome(1, 2, 3, most_rounds=3) == outcome(1, most_rounds=1) == "stopped"


def test_a_plateau_changes_the_approach_once():
    assert outcome(3, 3) == outcome(3, 2) == "rethought"
    assert outcome(3, 3, 4) == "corrected"
    assert outcome(3, 3, 4, 4) == outcome(3, 1, 3) == "left behind"


def test_more_checks_that_hold_are_progress_too():
    assert outcome(3, 3, holding=1) == "corrected"


def test_reaching_the_critic_is_progress_only_with_the_supervisors_acceptance():
    assert outcome(3, 3, critic=judge()) == "rethought"
    assert outcome(3, 3, critic=judge(), supervisor=judge(3, 0)) == "corrected"


def test_neither_the_last_stage_nor_a_red_one_is_left_behind():
    assert outcome(3, 3, 3, stage=2) == outcome(3, 3, 3, checks=(RED,)) == "stopped"
