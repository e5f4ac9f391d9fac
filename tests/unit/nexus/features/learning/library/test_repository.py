"""The operator's library: pinned by tickets, guarded by lint, and merged with what ships."""

import shutil

import pytest

from harness import shipped
from harness.prompts.snapshot import shipped_prompts
from tests.learning.cast import add_to, text_of

pytestmark = pytest.mark.usefixtures("worker")

PLAN, RULES = "forge/plan.md", "forge/rules.md"


@pytest.fixture
def library(world):
    return world.library()


def status(world):
    return world.openflows("library", "status", "--json").json


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """After a call, `openflows` is a release that ships this one edit."""
    original = shipped.TEMPLATES

    def ship(path, old, new):
        newer = shutil.copytree(original, tmp_path / "newer", dirs_exist_ok=True)
        text = (newer / path).read_text()
        assert old in text
        (newer / path).write_text(text.replace(old, new))
        monkeypatch.setattr(shipped, "TEMPLATES", newer)
        shipped_prompts.cache_clear()

    yield ship
    shipped_prompts.cache_clear()


def test_without_one_the_shipped_library_is_linted_and_in_force(world):
    linted = world.openflows("library", "lint")
    assert (linted.status, linted.out) == (0, "The shipped library has no problem.\n")
    assert (status(world)["commit"], status(world)["path"]) == (None, None)
    for command in "diff", "update", "revert":
        assert world.openflows("library", command).complains(2, "openflows library init")


def test_a_ticket_keeps_the_commit_that_it_started_with_and_show_traces_it(world, library):
    first = add_to(library, RULES, "Rule one.")
    world.play("alpha")
    world.openflows("submit", "--repo=repo", "--task=alpha")
    second = add_to(library, RULES, "Rule two.")
    library.write({PLAN: "Not committed."})
    world.play("beta")
    world.openflows("submit", "--repo=repo", "--task=beta")

    assert world.run().states == ["merged", "merged"]

    for name, commit in ("T-1", first), ("T-2", second):
        plan, build = world.show(name)["prompts"]
        assert (plan["library"], build["library"]) == (commit, commit)
        assert build["sources"][:3] == ["forge/build.md", "forge/guide.md", RULES]
        assert ("Rule one." in build["text"], "Rule two." in build["text"]) == (True, name == "T-2")
        assert "Not committed" not in plan["text"]
    shown = world.openflows("show", "T-1", "--prompts").out
    assert f"for plan, from library {first[:10]}: forge/plan.md, forge/guide.md" in shown
    assert status(world) | {"path": ""} == {
        "path": "",
        "commit": second,
        "refused": None,
        "problems": [],
        "edited": [RULES],
        "uncommitted": [PLAN],
        "update_available": False,
    }
    difference = world.openflows("library", "diff").out
    assert "+Rule two." in difference
    assert "+Not committed." in difference
    assert "+Rule one." not in world.openflows("library", "diff", first, second).out


def test_a_broken_commit_is_refused_and_work_goes_on_with_the_last_good_one(world, library):
    good = add_to(library, RULES, "Rule one.")
    assert status(world)["commit"] == good
    broken = library.commit({PLAN: "Plan.\n{{ tikcet }}\n"})
    world.play("alpha")

    result = world.run("alpha")

    assert (result.states, world.show()["library"]) == (["merged"], good)
    assert f"{broken[:10]} is refused, and work goes on with {good[:10]}" in result.err
    assert "forge/plan.md, line 2: `tikcet` is not defined" in result.err
    assert [world.openflows("library", word).status for word in ("status", "lint")] == [1, 1]
    checks = {c["name"]: c for c in world.openflows("doctor", "--json").json["checks"]}
    assert checks["library"]["warning"]

    assert world.openflows("library", "revert").status == 0
    assert status(world)["commit"] == library.git("rev-parse", "HEAD")
    assert library.git("diff", good) == ""
    assert world.openflows("library", "revert", broken).complains(2, "undone already")


def test_a_link_or_too_much_is_refused(world, library):
    good = status(world)["commit"]
    (library.path / "shared/link.md").symlink_to(world.root / "registry.json")
    library.commit({})
    assert "shared/link.md: the library holds plain files" in status(world)["problems"][0]
    library.commit({"shared/link.md": None, "skills/a/big": b"x" * (4 << 20)})
    assert "the limit is 1000 files of 4096 KiB" in status(world)["problems"][0]
    assert status(world)["commit"] == good


def test_a_fault_that_only_running_shows_blocks_until_the_ticket_is_moved_on(world, library):
    library.commit({PLAN: "Plan.\n{{ at_hand['saw'].description }}\n"})
    world.play("alpha")
    assert "fails at forge/plan.md, line 2" in world.run("alpha").ticket["reason"]
    world.openflows("library", "revert")

    world.openflows("retry", "T-1", "--fresh")

    assert world.run().states == ["merged"]


def test_an_update_merges_with_a_local_edit(world, library, upgrade):
    add_to(library, PLAN, "Ours.")
    upgrade(PLAN, "# FORGE: plan", "# FORGE: plan well")
    assert status(world)["update_available"]

    assert world.openflows("library", "update").status == 0

    world.play("alpha")
    world.run("alpha")
    prompt = world.show()["prompts"][0]
    assert "\n# FORGE: plan well\n" in prompt["text"]
    assert prompt["text"].endswith("Ours.\n")
    assert prompt["library"] == library.git("rev-parse", "HEAD")
    assert "plan well" not in world.openflows("library", "diff").out
    assert "up to date" in world.openflows("library", "update").out


def test_what_was_added_to_a_files_end_survives_a_rewrite_of_that_file(world, library, upgrade):
    shipped = text_of(library, RULES)
    add_to(library, RULES, "Ours.")
    upgrade(RULES, shipped, "All new.\n")

    assert world.openflows("library", "update").status == 0
    assert text_of(library, RULES).split() == ["All", "new.", "Ours."]


def test_a_conflict_leaves_the_working_library_in_force_until_it_is_settled(
    world, library, upgrade
):
    ours = library.commit({PLAN: text_of(library, PLAN).replace("FORGE: plan", "FORGE: ours")})
    upgrade(PLAN, "# FORGE: plan", "# FORGE: theirs")

    refused = world.openflows("library", "update")

    assert refused.complains(1, "conflicts with your edits in forge/plan.md", "git merge shipped")
    assert (status(world)["commit"], library.git("status", "--porcelain")) == (ours, "")
    with pytest.raises(AssertionError):
        library.git("merge", "shipped")
    assert world.openflows("library", "lint").status == 1  # for its conflict markers
    library.git("checkout", "--ours", PLAN)
    settled = library.commit({})
    assert (status(world)["commit"], status(world)["update_available"]) == (settled, False)


def test_an_update_touches_neither_uncommitted_work_nor_a_library_that_it_would_break(
    world, library, upgrade
):
    upgrade(PLAN, "# FORGE: plan", '# FORGE: plan\n{% include "scripts/flaky" %}')
    assert world.openflows("library", "update").complains(1, "fails lint", "Nothing was changed")
    upgrade(PLAN, "# FORGE: plan", "# FORGE: plan well")
    library.write({PLAN: "Half a thought"})
    assert world.openflows("library", "update").complains(4, "Commit or stash it")
    assert text_of(library, PLAN) == "Half a thought"


def test_a_folder_in_the_way_is_left_alone_and_init_may_be_repeated(world):
    (world.home / "library").mkdir(parents=True)
    (world.home / "library/notes.txt").write_text("Mine")
    assert world.openflows("library", "init").complains(2, "holds files")
    (world.home / "library/notes.txt").unlink()
    commit = add_to(world.library(), RULES, "Rule one.")
    assert world.openflows("tenant", "remove", "library").status == 0
    bypass = world.openflows("run", f"--repo={world.home}/library", "--task=x", "--merge")
    assert bypass.complains(2, "is the library")
    assert "already" in world.openflows("library", "init").out
    assert status(world)["commit"] == commit
