"""A person edits the files of a discovery."""

from tests.discovery import ALONE, documents, having, skip_the_regression_run, stages

EMPATHY, CONSTRAINTS = "discovery/empathy.yaml", "project.constraints.yaml"
STOP = "openflows-harness status set blocked --reason Stop"


def written(shed, since=0):
    paths = (prompt.partition("You are writing `")[2] for prompt in shed.prompts("")[since:])
    return [path.partition("`")[0] for path in paths if path]


def test_an_edited_premise_makes_exactly_its_dependants_stale_and_only_those_are_redone(shed):
    shed.skip_to("pipeline", rules={"level": "prototype", "mode": "standard"})
    shed.edit(CONSTRAINTS, "Plain will do", "It must look like the street")
    shed.edit("discovery/canvas.yaml", "entries:", "# Only a comment.\nentries:")
    edited = shed.discover()
    assert (edited.status, having(edited, "generated")) == (3, {"constraints"})
    assert having(edited, "stale") == {"platform", "structure", "iterations", "threats", "pipeline"}
    assert [a["origin"] for a in edited.json["artifacts"] if a["name"] == "constraints"] == [
        "Maintainer"
    ]
    assert "It must look like the street" in shed.world.openflows("show", "T-1").out
    assert not written(shed)

    shed.script["FORGE: plan / Set up iteration zero"] = [
        "openflows-harness status set blocked --reason x"
    ]
    redone = shed.decide("approve")
    # The threats and the pipeline rest on it only through what came back unchanged.
    assert written(shed) == [
        "docs/decisions/platform.md",
        "docs/decisions/structure.md",
        "discovery/iterations.yaml",
    ]
    assert not having(redone, "stale") | having(redone, "generated")
    assert shed.repo.subjects()[0] == "Edit discovery/canvas.yaml"


def test_an_invalid_edit_names_its_file_and_field_and_is_left_as_it_is(shed):
    shed.skip_to("threats")
    shed.edit(EMPATHY, "- E3", "- E33")
    stopped = shed.discover()
    assert stopped.status == 1
    assert stopped.json["discovery"]["reason"].startswith(
        f"{EMPATHY}: `P2.evidence` cites E33, which is not in discovery/evidence.yaml."
    )
    assert "E33" in (shed.repo.path / EMPATHY).read_text()
    assert not shed.prompts("")
    shed.edit(EMPATHY, "- E33", "- E3")
    assert "The iteration gate" in shed.discover().json["discovery"]["reason"]


def test_a_revision_cannot_undo_a_persons_edit(shed):
    shed.skip_to("constraints", rules={"level": "prototype", "mode": "standard"})
    shed.edit(EMPATHY, "Forgetting who borrowed it", "Having to nag")
    shed.edit("discovery/answers.yaml", "Looks.", "Cost.")
    as_it_was, revised = documents()["empathy"], documents()["empathy"] | {"feels": ["Thrifty"]}
    revised["pains"][1]["text"] = "Having to nag"
    shed.hands_in("empathy", as_it_was, revised)
    assert having(shed.discover(), "generated") == {"answers", "empathy"}
    assert "`P2` must stay as it is: a person edited it." in shed.replies()

    shed.hands_in("events")  # so that it stops there
    shed.decide("approve")
    landed = (shed.repo.path / EMPATHY).read_text()
    assert "Having to nag" in landed
    assert "Thrifty" in landed


def test_an_edit_that_meets_a_waiting_draft_wins_and_the_draft_is_redone(shed):
    shed.skip_to("constraints", rules={"level": "prototype", "mode": "standard"})
    shed.hands_in("empathy", documents()["empathy"] | {"feels": ["Thrifty"]})
    assert having(shed.discover("--revisit=empathy"), "generated") == {"empathy"}
    shed.edit(EMPATHY, "Wasteful", "Foolish")
    shed.hands_in("empathy", documents()["empathy"] | {"feels": ["Foolish"], "gains": ["Tea"]})
    again = shed.decide("approve")
    assert "The scope gate" in again.json["discovery"]["reason"]
    shown = shed.world.openflows("show", "T-1").out
    assert ("Foolish" in shown, "Tea" in shown, "Thrifty" in shown) == (True, True, False)


def test_a_story_is_held_until_what_it_rests_on_is_confirmed_and_is_replaced_if_it_changed(
    shed, worker
):
    world = shed.world
    shed.skip_iteration_zero(worker, merges=False, **ALONE)
    shed.forge_remembers_the_flag()
    skip_the_regression_run(worker)
    assert stages(shed.discover())["S1"] == "in_review"

    shed.edit("CONTEXT.md", "for nothing", "for a thank-you")
    held = world.openflows("approve", "T-4", "--json").ticket
    assert held["reason"].startswith("Held: S1 rests on CONTEXT.md, which changed.")
    assert "Offer" not in (shed.repo.path / "shed/pages.py").read_text()
    for name, document in ALONE.items():
        shed.hands_in(name, document)
    shed.hands_in("S1", documents()["S1"] | {"so_that": "I am thanked"})
    waiting = shed.discover()
    assert (waiting.status, stages(waiting)["S1"]) == (3, "held")
    assert [t["id"] for t in world.openflows("inbox", "--json").json["tickets"]] == ["T-1"]

    assert stages(shed.decide("approve"))["S1"] == "startable"
    [story] = shed.decide("approve").json["iterations"][1]["stories"]
    assert (story["stage"], story["ticket"] != "T-4") == ("in_review", True)
    assert world.show("T-4")["state"] == "cancelled"

    # This time the edit turns out to leave the story as it is, and its ticket goes on.
    shed.edit("discovery/threats.yaml", "trust in the page", "trust")
    assert world.openflows("approve", story["ticket"], "--json").ticket["state"] == "blocked"
    assert stages(shed.discover())["S1"] == "held"
    assert stages(shed.decide("approve"))["S1"] == "merged"


def test_an_edit_that_is_reverted_is_gone(shed):
    shed.skip_to("constraints", rules={"level": "prototype", "mode": "standard"})
    shed.hands_in("events", documents()["events"] | {"rules": "none"})  # so that it stops there
    shed.world.configure(limits={"attempts": 1})
    shed.edit(EMPATHY, "Wasteful", "Foolish")
    assert having(shed.discover(), "generated") == {"empathy"}
    shed.repo.git("revert", "--no-edit", "HEAD")
    assert having(shed.discover(), "generated") == set()
    assert "Wasteful" in (shed.repo.path / EMPATHY).read_text()


def test_of_a_merged_story_only_changed_criteria_are_built_again(shed, worker):
    world, story = shed.world, "stories/S1/story.yaml"
    shed.skip_iteration_zero(worker, merges=False, **ALONE)
    shed.forge_remembers_the_flag()
    skip_the_regression_run(worker)
    shed.discover()
    [first] = shed.discover("--merge").json["iterations"][1]["stories"]
    assert first["stage"] == "merged"

    shed.edit(story, "know that I have it", "know of it")
    shed.discover()
    assert shed.decide("approve").json["iterations"][1]["stories"] == [first]

    shed.script["FORGE: plan / An earlier version is built already"] = [STOP]
    shed.edit(story, "the page lists Drill", "the page has Drill")
    shed.discover()
    [second] = shed.decide("approve").json["iterations"][1]["stories"]
    body = world.show(second["ticket"])["body"]
    assert ("- AC1" in body, "- AC2" in body, first["flag"] in body) == (True, False, True)
    assert second["flag"] != first["flag"]
    waived = shed.decide("cancel", ticket=second["ticket"])
    assert (waived.status, waived.json["iterations"][1]["stories"]) == (3, [first])


def test_a_changed_review_replaces_the_ticket_and_a_changed_verdict_ends_it(shed, worker):
    shed.skip_iteration_zero(worker, **ALONE)
    shed.script["FORGE: plan / S1: Offer a tool"] = [STOP]
    shed.discover()
    shed.edit("stories/S1/ux-notes.yaml", "above the tools", "below the tools")
    shed.discover()
    assert shed.decide("approve").states[2:] == ["cancelled", "failed", "blocked", "queued"]
    assert "below the tools" in shed.prompts("FORGE: plan")[-1]

    shed.edit("discovery/verdict.yaml", "verdict: build", "verdict: reject")
    shed.discover()
    ended = shed.decide("approve")
    assert (ended.json["state"], ended.states[4:]) == ("concluded", ["cancelled", "failed"])
