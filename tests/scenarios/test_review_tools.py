"""Tools as a person meets them: in a check, in the critic's hands, and in `doctor`."""

import pytest

from tests.repository import QUICK_CONFIG
from tests.toolbox.index import Index
from tests.world import Feature, propose

WEEKS = Feature("weeks")
TWO_CRITERIA = WEEKS.contract.replace("\n\n## Security", "\n- AC2: it is short.\n\n## Security")
APPROVE = "echo Fine. | h review submit --verdict approve --report -\n"
SHORT = "[[checks]]\nname = 'short'\nrun = 'measure rates.py'\ntools = ['ruler']\n"
RULER = "import sys; sys.exit(len(open(sys.argv[1]).readlines()) > 2)"


@pytest.fixture
def equipped(world, tmp_path):
    """A world whose operator has added two tools, of which one lacks its system program."""
    (tmp_path / "index").mkdir()
    with Index(tmp_path / "index").running() as index:
        index.wheel("ruler", "1.0", code=RULER)
        world.env |= index.environ(world.root)
        world.registry["tools"] = {
            "ruler": {
                "description": "`measure FILE` fails if it is long.",
                "pypi": ["ruler==1.0"],
                "programs": {"measure": "{python} -m ruler"},
                "checks": {"short": "measure README.md"},
            },
            "lens": {"description": "Looks.", "system": {"loupe": "optics"}},
        }
        world.configure()
        yield world


def test_the_critic_observes_with_a_tool_and_goes_on_past_one_that_needs_a_person(equipped):
    world = equipped
    observe = "h review observe AC2 --run 'measure weeks.py && wc -l weeks.py >/workspace/out/seen'"
    script = f"""
        {observe} --tool lens || :
        {observe} --tool rular || :
        {observe} --tool ruler
        echo "The critic reads: $(cat /workspace/out/seen)"
    """
    world.configure(sentinel=world.actor)
    world.play("weeks", plan=propose(TWO_CRITERIA), review=script + APPROVE)

    assert world.run("weeks").states == ["merged"]

    log, shown = world.log(), world.openflows("show", "T-1", "--prompts").out
    assert "Run `sudo apt-get install optics`" in log
    assert "There is no tool `rular`" in log
    assert "Stored: AC2 holds." in log
    assert "The critic reads: 2 weeks.py" in log
    assert "- `ruler`: `measure FILE` fails if it is long." in shown
    assert "`measure README.md`" in shown
    assert "Before you leave one to a person, try the tools" in shown


def test_a_check_with_a_tool_rejects_a_change(equipped):
    repo = equipped.repo
    repo.commit({"openflows.toml": QUICK_CONFIG + SHORT})
    repo.git("switch", "--create", "feature")
    repo.commit({"rates.py": "VAT = 20\nA = 1\nB = 2\n"})

    review = equipped.openflows("review", "--repo", repo.path, "--no-model", "--json").json

    assert review["verdict"] == "reject"
    assert any("`short`" in f["message"] for f in review["findings"] if f["severity"] == "reject")


def test_agents_have_the_tools_of_the_checks_on_their_path(equipped):
    world = equipped
    world.repo.commit({"openflows.toml": QUICK_CONFIG + SHORT})
    world.configure(sentinel=world.actor)
    measure = 'measure rates.py\necho "$OPENFLOWS_ROLE has measured"\n'
    world.play("weeks", build=measure + WEEKS.play["build"], review=measure + APPROVE)

    assert world.run("weeks").states == ["merged"]

    log, shown = world.log(), world.openflows("show", "T-1", "--prompts").out
    assert "forge has measured" in log
    assert "sentinel has measured" in log
    assert "installed for you: - ruler: `measure FILE`" in " ".join(shown.split())


def test_a_check_whose_tool_needs_a_person_stops_its_ticket_and_names_the_fix(equipped):
    equipped.repo.commit({"openflows.toml": QUICK_CONFIG + SHORT.replace("ruler", "lens")})
    equipped.play("weeks")

    ticket = equipped.run("weeks").ticket

    assert ticket["state"] == "blocked"
    assert "Run `sudo apt-get install optics`" in ticket["reason"]


def test_doctor_notes_a_tool_that_lacks_its_program_and_does_not_fail(equipped):
    doctor = equipped.openflows("doctor", "--json")

    [tools] = [check for check in doctor.json["checks"] if check["name"] == "tools"]
    assert (doctor.status, tools["ok"], tools["warning"]) == (0, True, True)
    assert "`lens` needs loupe" in tools["message"]
    assert "optics" in tools["message"]
