"""A change to the library passes lint, SENTINEL and the benchmark, and then needs a person."""

import pytest

from tests.learning.cast import add_suite, skip_the_cases
from tests.learning.proposing import RULES, proposes, sent_back_for
from tests.product import refused

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def library(world):
    world.configure(merge={"approval": "auto"}, sentinel=world.actor)
    return world.library()


def in_force(world):
    return world.openflows("library", "status", "--json").json["commit"]


def test_neither_merge_nor_auto_stands_in_for_a_person(world, worker, library):
    skip_the_cases(worker)
    add_suite(world, "alpha")
    before = in_force(world)
    slip = f"echo '{{{{ nothing }}}}' >> {RULES}\nsave Slip\n"
    slip += f"{refused('h pr opened')}git reset -q --hard main\n"

    result = proposes(world, "Be brief.", first=slip)

    assert (result.status, result.ticket["state"], in_force(world)) == (3, "approved", before), (
        result
    )
    assert "`nothing` is not defined" in world.log()
    assert (
        "No difference shows, on 3 runs before and 3 after, with scripted"
        in result.ticket["reason"]
    )
    assert "--merge does not apply" in result.err
    assert world.openflows("run", f"--repo={library.path}", "--merge", "--json").states == [
        "approved"
    ]
    runs = world.openflows("bench", "history", "--json").json["runs"]
    head = world.show()["head"]
    assert (
        sorted((r["proposal"] or "", r["library"]) for r in runs)
        == [("", before)] * 3 + [("T-1", head)] * 3
    )

    assert world.openflows("approve", "T-1", "--json").states == ["merged"]
    assert in_force(world) == library.git("rev-parse", "main") != before
    assert world.openflows("stats", "--json").json["rows"][0]["tickets"] == 1


def test_one_that_makes_the_agents_worse_cannot_be_approved(world, worker, library):
    def obeying_its_library(case):
        answer = 2 if "Answer two" in case.library.text(RULES) else 1
        return {"alpha.py": f"def answer():\n    return {answer}\n"}

    worker.merge_unbuilt("alpha", obeying_its_library)
    add_suite(world, "alpha")

    result = proposes(world, "Answer two.")

    assert (result.status, result.ticket["state"]) == (1, "blocked")
    assert "Worse, on 3 runs before and 3 after" in result.ticket["reason"]
    assert "False approvals: 0% to 100%" in result.ticket["reason"]
    assert world.openflows("approve", "T-1").complains(2, "nothing to approve")


def test_a_benchmark_that_could_not_run_passes_nothing(world, worker, library):
    add_suite(world, "alpha")
    listing = world.root / "small/start/openflows.toml"
    listing.write_text("setup = 'false'\n" + listing.read_text())
    world.openflows("bench", "add", "small")
    stopped = proposes(world, "Be brief.").ticket
    assert (stopped["state"], "Too few runs counted" in stopped["reason"]) == ("blocked", True)
    assert world.openflows("approve", "T-1").complains(2, "nothing to approve")

    add_suite(world, "alpha")
    skip_the_cases(worker)
    world.openflows("retry", "T-1")
    assert world.openflows("run", f"--repo={library.path}", "--json").states == ["approved"]


def test_what_no_agent_reads_needs_no_benchmark_and_still_a_person(world, library):
    result = proposes(world, "A note.", "README.md")
    assert result.ticket["state"] == "approved"
    assert "nothing that agents read has changed" in result.ticket["reason"]


def test_a_persons_push_to_its_branch_is_linted_too(world, library):
    branch = proposes(world, "A note.", "README.md").ticket["branch"]
    library.git("switch", branch)
    library.commit({RULES: "{{ nothing }}"})
    library.git("switch", "main")

    world.openflows("approve", "T-1")

    assert sent_back_for(world, library, "`nothing` is not defined")


def test_it_is_linted_again_with_what_has_merged_since(world, library):
    proposes(world, "A note.", "README.md")
    library.commit({RULES: '{% include "shared/gone.md" %}'})

    world.openflows("approve", "T-1")

    assert sent_back_for(world, library, "no template `shared/gone.md`")


def test_nothing_that_merges_by_itself_may_work_on_it(world, library):
    library.git("worktree", "add", world.root / "aside")
    assert world.openflows("tenant", "add", "aside").complains(2, "a worktree of it")
    for command in ("build", "A goal"), ("discover", "An idea"):
        assert world.openflows(*command, f"--repo={library.path}").complains(2, "A person decides")
