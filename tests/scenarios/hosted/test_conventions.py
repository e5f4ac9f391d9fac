"""Commits and pull requests fit the repository's own conventions."""

from tests.scenarios.test_merge_queue import queue_up
from tests.world import Feature, contract, propose, put


def adds_to(name, *paths):
    feature = Feature(name)
    plan = contract([f"{name}.py", feature.test_file, *paths], f"{feature.test_file}::test_it")
    lines = put(dict.fromkeys(paths, f"- Add {name}.\n- Start.\n"))
    return {
        "plan": propose(plan),
        "build": feature.red + lines + feature.code() + feature.hand_over,
    }


def test_a_conflict_in_shared_files_costs_no_round_and_no_second_approval(project):
    world, shared = project.world, ("CHANGELOG.md", "NOTES.md")
    union = {".gitattributes": "NOTES.md merge=union\n"}
    project.push("trunk", dict.fromkeys(shared, "- Start.\n") | union)
    for name in "ab":
        world.play(name, **adds_to(name, *shared))
    world.env |= project.site.environ
    world.repo.path = project.site.name
    queue_up(world, *"ab")

    tickets = world.run(merge=False).json["tickets"]

    assert [(ticket["state"], ticket["round"]) for ticket in tickets] == [("merged", 1)] * 2
    trunk = project.clone()
    assert (trunk.path / "CHANGELOG.md").read_text() == "- Add b.\n- Add a.\n- Start.\n"
    assert (trunk.path / "NOTES.md").read_text() == "- Add a.\n- Add b.\n- Start.\n"
    assert list(project.site.branches()) == ["trunk"]
