import json

import pytest

from tests.discovery import ALONE, documents, stages
from tests.unit.harness.gateway.servers import web_server
from tests.unleash_server import unleash_server


def with_environment(**commands):
    pipeline = documents()["pipeline"]
    lines = [
        line
        for line in pipeline["openflows_toml"].splitlines()
        if line.partition(" ")[0] not in commands
    ]
    lines += [f"{name} = {json.dumps(run)}" for name, run in commands.items()]
    return pipeline | {"openflows_toml": "\n".join(lines) + "\n"}


@pytest.fixture(scope="module")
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
    assert world.openflows("reject", story["release"], "--json").ticket["state"] == "unreleased"
    [story] = shed.discover("--revisit=release").json["iterations"][1]["stories"]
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


@pytest.fixture
def hosting():
    with web_server() as server:
        yield server


def test_only_the_deploy_command_gets_its_secret_and_its_host(shed, hosting):
    world, address = shed.world, f"127.0.0.1:{hosting.port}"
    get = "import sys, urllib.request as r; r.urlopen(sys.argv[1])"
    call = f"no_proxy= NO_PROXY= python3 -Sc '{get}' http://{address}"
    pipeline = with_environment(
        deploy=f'echo "token $HOSTING_PASS"; {call}/deploy/$HOSTING_PASS',
        smoke=f'test -z "$HOSTING_PASS"; if {call}/smoke; then exit 1; fi',
    )
    shed.script["FORGE: plan / Set up iteration zero"].insert(0, f"env; {call}/agent")
    world.env["HOSTING_PASS"] = "open-sesame"
    shed.past_iteration_zero("pipeline", pipeline=pipeline)

    ungranted = shed.discover()
    assert ungranted.status == 1
    assert (
        f"It asked for {address}, which `deploy.shed.egress` lacks." in world.show("T-3")["reason"]
    )
    assert not shed.prompts("PRODUCT OWNER: write the story")

    world.registry["deploy"] = {"shed": {"secrets": ["HOSTING_PASS"], "egress": [address]}}
    world.configure()
    assert world.openflows("retry", "T-3", "--json").ticket["state"] == "completed"
    assert [request.line for request in hosting.seen] == ["GET /deploy/open-sesame"]
    assert "token [secret]" in world.log("T-3")
    everything = [shed.replies(), *shed.prompts(""), world.log("T-3"), json.dumps(world.journal())]
    assert not [text for text in everything if "open-sesame" in text]


def test_unleash_being_away_delays_only_the_release_and_a_bad_scan_turns_the_flag_off(
    shed, unleash
):
    world = shed.world
    no_forms = "! python3 -S scripts/get / | grep '<form'"
    # The regression run sees the flag on as well, so only a release may fail the scan.
    scan = f"test ! -e {world.plays}/strict || {{ {no_forms}; }}"
    story = documents()["S1"] | {"so_that": "its flag is not the other test's"}
    shed.past_iteration_zero(pipeline=with_environment(scan=scan), S1=story)
    shed.forge_remembers_the_flag()
    [story] = shed.discover().json["iterations"][1]["stories"]

    world.env |= unleash.environ | {"UNLEASH_URL": "http://127.0.0.1:1"}
    world.configure(limits={"wait_minutes": 0})
    away = world.openflows("approve", story["release"], "--json").ticket
    assert (away["state"], "Unleash" in away["reason"]) == ("blocked", True)
    assert stages(shed.discover())["S2"] == "startable"

    world.env |= unleash.environ
    world.hold("strict")
    failed = world.openflows("retry", story["release"], "--json").ticket
    assert failed["reason"].startswith(
        f"{story['flag']} is off again, since with it on, `scan` fails"
    )
    assert world.steps(story["release"])[-3:] == ["turn_on", "scan", "turn_off"]
    assert not unleash.sees(story["flag"])
    assert world.openflows("retry", story["release"], "--json").ticket["state"] == "staged"
