"""What goes back to a goal's planner."""

import pytest

from nexus.features.goals import validation
from nexus.features.goals.schemas import GoalPlan, PlannedTicket
from tests.product import PLAN, node
from tests.repository import QUICK

FIRST, LAST = PLAN["stages"]
SERVER = {"run": "serve", "port": 8000}


def about(asked="Two answers", has_config=True, **changes):
    plan = GoalPlan.model_validate(PLAN | changes)
    return validation.validate_plan(plan, asked, ["browser"], has_config=has_config)


def hard_check(**changes):
    return {"hard_checks": [PLAN["hard_checks"][0] | changes]}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"stages": [FIRST] * 2 + [LAST]},
        {"stages": [FIRST] * 4 + [LAST]},
        {"kind": "web-page", "server": SERVER, **hard_check(tools=["browser"])},
        {"has_config": False, "openflows_toml": QUICK["openflows.toml"]},
        {"asked": "Take payments", "sandboxes": [{"service": "Stripe", "stand_in": "A double"}]},
    ],
)
def test_a_sound_plan_has_none(changes):
    assert about(**changes) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"stages": [FIRST] * 3 + [LAST]}, "not 4"),
        ({"stages": [LAST | {"bar": 8}, LAST]}, "No bar is below"),
        ({"stages": [FIRST, FIRST]}, "the last is 7 or more"),
        (hard_check(stage=3), "never be in force: imports"),
        (hard_check(name="it starts"), "Two hard checks"),
        (hard_check(tools=["nose"]), "no tool nose. There are: browser"),
        ({"criteria": PLAN["criteria"][1:]}, "Stage 1 needs a criterion"),
        ({"criteria": PLAN["criteria"][:1] * 2}, "Two criteria are called `AC1`"),
        ({"rubric": [{"name": name, "asks": "?"} for name in "ab"]}, "`critical`"),
        ({"kind": "api"}, "needs `server`"),
        ({"kind": "full-stack", "server": SERVER}, "the tool `browser`"),
        ({"openflows_toml": "setup = 'true'"}, "Leave out `openflows_toml`"),
        ({"has_config": False, "openflows_toml": "[["}, "`openflows_toml`"),
        (
            {"has_config": False, "openflows_toml": "[[checks]]\nname = 'a'\nrun = 'true'"},
            "with its `report`",
        ),
        ({"asked": "A bot that sends an email"}, "`sandboxes`"),
    ],
)
def test_one_flaw_in_a_plan_is_named(changes, words):
    [complaint] = about(**changes)

    assert words in complaint


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("a", "b"), node("b", "c"), node("c", "a")], "wait for each other"),
        ([node("a", "a")], "a -> a"),
        ([node("a", "z")], "`a` comes after z"),
        ([node("a"), node("a")], "Two tickets have the key `a`"),
        ([node("a", files=["**"])], "the whole tree"),
        ([node("a", files=["DELIVERY.md"])], "which the platform writes"),
        ([node("a", is_a_plan=True)], "at this depth"),
    ],
)
def test_one_flaw_in_a_graph_is_named(nodes, words):
    parsed = list(map(PlannedTicket.model_validate, nodes))

    [complaint] = validation.validate_graph(parsed, validation.MAX_DEPTH)

    assert words in complaint
