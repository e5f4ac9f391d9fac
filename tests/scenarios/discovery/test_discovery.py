import subprocess
import sys
from pathlib import Path

import pytest

from tests.discovery import WITH_EVIDENCE
from tests.in_process import in_process
from tests.scanning import share_scanner_cache
from tests.world import wait_until


@pytest.fixture
def warm_demo(world, popen, monkeypatch):
    """The demo's twenty commands have their own workers, but start warm, as a scenario's do."""
    afresh = subprocess.Popen

    def start(argv, **options):
        if argv[0] != sys.executable:
            return afresh(argv, **options)
        share_scanner_cache(Path(options["env"]["OPENFLOWS_HOME"]))
        words = argv[argv.index("nexus.app") + 1 :]
        inherited = {"stdout": sys.stdout, "stderr": sys.stderr, "cwd": world.root}
        options = inherited | {name: value for name, value in options.items() if value}
        return popen([*world.command, *words], stdin=subprocess.DEVNULL, **options)

    monkeypatch.setattr(subprocess, "Popen", start)
    with in_process(world):
        yield


def test_the_demo_takes_an_idea_to_a_story_that_waits_behind_its_flag(world, warm_demo):
    shown = world.openflows("demo", "discovery", "--json")
    assert shown.status == 0, shown.err
    artifacts = shown.json["artifacts"]
    assert len({each["kind"] for each in artifacts}) > 25
    assert {each["status"] for each in artifacts} == {"confirmed", "generated"}
    assert [each["state"] for each in shown.json["iterations"]] == ["done", "done", "planned"]
    states = {ticket["title"]: ticket["state"] for ticket in shown.json["tickets"]}
    assert states["S1: Offer a tool"] == "merged"
    assert states["Release S1: Offer a tool"] == "staged"


def test_on_a_code_host_its_files_land_through_a_pull_request(shed, site):
    site.fill(shed.world.repo)
    shed.world.env |= site.environ
    shed.place = site.name
    assert shed.discover(*WITH_EVIDENCE).status == 3
    landed = shed.decide("approve")
    [papers] = landed.json["tickets"]
    assert (papers["state"], bool(papers["pr_url"])) == ("merged", True)
    assert all(a["has_landed"] for a in landed.json["artifacts"] if a["status"] == "confirmed")
    assert not shed.prompts("SENTINEL")


def test_killed_in_the_middle_it_goes_on_and_does_nothing_twice(shed):
    world = shed.world
    world.configure(limits={"lease_seconds": 2})
    shed.skip_to("choice")
    [key] = (key for key in shed.script if "write the requirements" in key)
    shed.script[key].insert(
        0, f"echo holding; while [ -e {world.hold('it')} ]; do sleep 0.05; done"
    )
    process = world.start("discover", f"--repo={shed.place}")
    wait_until(lambda: shed.prompts("PRODUCT OWNER: write the requirements"), "its second step")
    process.kill()
    process.wait()
    (world.plays / "it").unlink()
    assert shed.discover().json["state"] == "asking"
    assert len(shed.prompts("PRODUCT OWNER: write the experiment")) == 1


def test_in_a_terminal_it_shows_what_is_open_and_asks_there_and_then(shed):
    shed.skip_to("sources", rules={"level": "prototype", "mode": "standard"})
    result = shed.world.in_terminal("ye\nyes\nO7\n\n", "discover", f"--repo={shed.place}")
    assert result.status == 3
    for words in ("I bought a drill", "more than one word", "Answer with one of O1, O2."):
        assert words in result.out
