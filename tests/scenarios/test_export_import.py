"""`export` and `import`, and what `retention` leaves."""

import json
import shutil
import zipfile

import pytest

from tests.world import wait_until

ASKS = "h status set blocked --reason 'Which week?'\n"


def everything(world, tickets):
    return [world.openflows("status", "--json").json, world.openflows("tenant", "list").out] + [
        (world.show(name), world.log(name), world.journal(name)) for name in tickets
    ]


def another_store(world):
    world.env["OPENFLOWS_HOME"] += "2"


@pytest.fixture
def exported(world):
    """One blocked ticket."""
    world.play("days", plan=ASKS)
    world.run("days")
    assert world.openflows("export", "repo", "saved.zip").status == 0
    return world.root / "saved.zip"


def test_a_tenant_comes_back_whole_and_its_work_goes_on(world):
    world.play("weeks")
    world.play("years")
    world.play("days", plan=ASKS)
    world.run("weeks", "days")
    world.run("years", merge=False)
    before, events = everything(world, ["T-1", "T-2", "T-3"]), world.journal()

    result = world.openflows("export", "repo", "saved.zip")
    assert result.out == "`repo` is in saved.zip, with 3 tickets.\n"
    assert (world.root / "saved.zip").stat().st_mode & 0o077 == 0
    another_store(world)
    assert world.openflows("import", "saved.zip").out.endswith("with 3 tickets.\n")

    assert (everything(world, ["T-1", "T-2", "T-3"]), world.journal()) == (before, events)
    assert world.openflows("approve", "T-3", "--json").states == ["merged"]
    assert world.openflows("submit", "--tenant=repo", "--task=x", "--json").ticket["id"] == "T-4"


def test_a_tenant_is_moved_only_at_rest_and_its_step_is_done_in_the_new_store(world):
    held = world.hold("here")
    world.play("weeks", plan="hold here\n" + ASKS)
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")
    words = ["export", "repo", "saved.zip", "--remove"]
    assert world.openflows(*words).complains(2, "not removed", "openflows pause")
    running.terminate()
    world.finish(running)
    held.unlink()

    assert "gone from this store" in world.openflows(*words).out
    assert (world.states(), world.openflows("show", "T-1").status) == ([], 2)
    another_store(world)
    world.openflows("import", "saved.zip")

    assert world.run().ticket["reason"] == "Which week?"


def test_numbers_that_are_taken_are_given_afresh(world, exported):
    another_store(world)
    shutil.copytree(world.repo.path, world.root / "other")
    world.openflows("submit", "--repo=other", "--task=theirs")

    assert "T-1 is now T-2" in world.openflows("import", exported).out

    assert [world.show(name)["title"] for name in ("T-1", "T-2")] == ["theirs", "days"]
    assert {entry["ticket"] for entry in world.journal("T-2")} == {"T-2"}
    assert world.show("T-2")["branch"] == "openflows/T-1-days"
    world.openflows("cancel", "T-2")
    world.openflows("tenant", "remove", "repo")
    assert "T-2 stays cancelled" in world.openflows("import", exported).out


def test_an_import_replaces_no_tenant_and_no_newer_record(world, exported):
    assert world.openflows("import", exported).complains(2, "has the tenant `repo`")
    world.openflows("cancel", "T-1")
    world.openflows("tenant", "remove", "repo")

    assert "T-1 stays cancelled" in world.openflows("import", exported).out

    assert (world.states(), world.journal()) == (["cancelled"], world.journal("T-1"))


def test_a_damaged_file_is_named_and_changes_nothing(world, exported):
    another_store(world)
    with zipfile.ZipFile(exported) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    [blob] = [name for name in members if name.startswith("blobs/")]
    manifest, ticket = (json.loads(members[n]) for n in ("manifest.json", "tickets/T-1.json"))

    for changed, complaint in [
        ({blob: b"other"}, "does not have that hash"),
        ({blob: None}, f"has no {blob}"),
        ({blob: bytes((64 << 20) + 1)}, "limit of 64 MiB"),
        ({"manifest.json": None}, "has no manifest.json"),
        ({"manifest.json": json.dumps(manifest | {"version": 2})}, "format 2"),
        ({"manifest.json": json.dumps(manifest | {"tickets": ["../x"]})}, "`tickets[0]`"),
        ({"tickets/T-1.json": json.dumps(ticket | {"journal": []})}, "one entry for each"),
    ]:
        with zipfile.ZipFile(world.root / "bad.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (members | changed).items():
                if content is not None:
                    archive.writestr(name, content)
        assert world.openflows("import", "bad.zip").complains(2, "bad.zip", complaint)
    (world.root / "bad.zip").write_bytes(exported.read_bytes()[:-100])
    assert world.openflows("import", "bad.zip").complains(2, "cut short")
    assert world.openflows("import", "nowhere.zip").complains(2, "no file")
    assert world.openflows("tenant", "list", "--json").json == {"tenants": []}


def test_a_failed_export_leaves_the_earlier_file(world, exported):
    before = exported.read_bytes()

    assert world.openflows("export", "none", exported).complains(2, "no tenant `none`")
    assert world.openflows("export", "repo", "nowhere/x.zip").complains(2, "folder that exists")

    assert exported.read_bytes() == before


@pytest.mark.parametrize("command", ["run", "serve"])
def test_after_retention_a_ticket_still_tells_its_story(world, command):
    world.play("weeks")
    world.run("weeks")
    journal = world.journal("T-1")
    world.configure(retention={"days": 0})

    process = world.start(*world.run_words()) if command == "run" else world.start("serve")
    wait_until(lambda: world.show()["contract"] is None, "the pruning")
    if command == "serve":
        process.terminate()
    world.finish(process)

    assert "no longer kept" in world.openflows("show", "T-1", "--prompts").out
    assert "no longer kept" in world.openflows("logs", "T-1").err
    assert (world.states(), world.journal("T-1")) == (["merged"], journal)
    assert world.openflows("export", "repo", "saved.zip").status == 0
