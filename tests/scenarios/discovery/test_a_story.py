import json

import pytest

from tests.discovery import documents, stages
from tests.unleash_server import unleash_server

BUILD, REVISE = "FORGE: build / S1: Offer a tool", "FORGE: revise / S1: Offer a tool"
ALONE = {
    "backlog": {"stories": [documents()["backlog"]["stories"][0] | {"requirements": ["R1", "R2"]}]},
    "iterations": {"iterations": documents()["iterations"]["iterations"][:1]},
    "threats": documents()["threats"] | {"threats": documents()["threats"]["threats"][:1]},
}


def behind_its_flag(shed):
    """FORGE gets it right at once."""
    *rest, last = shed.script[BUILD]
    code, _, hand_over = last.rpartition("\n")
    flagging = shed.script[REVISE][0].rpartition("\n")[0]
    shed.script[BUILD] = [*rest, code, flagging, hand_over]


def with_environment(**commands):
    pipeline = documents()["pipeline"]
    lines = [
        line
        for line in pipeline["openflows_toml"].splitlines()
        if line.partition(" ")[0] not in commands
    ]
    lines += [f"{name} = {json.dumps(run)}" for name, run in commands.items()]
    return pipeline | {"openflows_toml": "\n".join(lines) + "\n"}


@pytest.fixture
def unleash():
    with unleash_server() as server:
        yield server


def test_a_story_goes_from_draft_to_a_flag_that_a_person_turns_on(shed, unleash):
    world = shed.world
    world.env |= unleash.environ
    shed.past_iteration_zero("pipeline", **ALONE)
    drafted = shed.discover()
    assert (drafted.status, stages(drafted)) == (3, {"S0": "released", "S1": "startable"})
    assert not (shed.repo.path / "stories").exists()

    built = shed.decide("approve", "--notes=Keep it to one page.")
    [story] = built.json["iterations"][1]["stories"]
    assert (built.status, story["stage"]) == (3, "merged")
    frozen = sorted(path.name for path in (shed.repo.path / "stories/S1").iterdir())
    assert frozen == ["context.yaml", "story.yaml", "test-plan.yaml", "ux-notes.yaml"]
    # It was first built without its flag, which only the running product showed.
    checks = ["verify", "review", "desk_check", "regression"]
    steps = ["plan", "review_plan", "build", *checks, "revise", *checks, "acceptance", "merge"]
    assert world.steps(story["ticket"]) == steps
    [building] = shed.prompts("FORGE: build")[1:]
    for words in ("Keep it to one page.", "Avoid: rent, hire", "the test-first rules come first"):
        assert words in building
    assert not unleash.sees(story["flag"])

    released = world.openflows("approve", story["release"], "--json")
    assert (released.status, released.ticket["state"]) == (0, "released")
    assert unleash.sees(story["flag"])
    assert world.steps(story["release"]) == ["deploy", "turn_on", "scan"]

    assert "launch gate" in shed.discover().json["discovery"]["reason"]
    launched = shed.decide("approve")
    assert (launched.status, launched.json["state"]) == (0, "launched")
    assert "Let people ask instead." in (shed.repo.path / "discovery/metrics.yaml").read_text()

    # A metric calls for another look. That changes nothing here, so nothing else is done again.
    asked = len(shed.prompts(""))
    again = shed.discover("--revisit=strategy")
    assert (again.status, again.json["state"]) == (0, "launched")
    assert again.json["discovery"]["caused_by"] == "It goes on from T-1"
    assert [p.partition("\n")[0] for p in shed.prompts("")[asked:]] == [
        "# PRODUCT OWNER: write the opportunities"
    ]
