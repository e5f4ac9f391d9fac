"""An upgrade: today's code takes over what each release left, and finishes its work."""

import json
import tomllib

import pytest

from harness.config.registry import build_registry
from harness.config.repo_config import parse_config
from tests.discovery import shed_in
from tests.formats import release
from tests.formats.stores import differences, with_the_systems_programs
from tests.formats.team import RULE
from tests.manual.reference import ROOT
from tests.product import Product

every_release = pytest.mark.parametrize("sample", release.SAMPLES, ids=lambda sample: sample.name)

# What a person types to move each stopped ticket on, by its title. The others need nobody.
DECISIONS = {
    "approved": ["approve"],
    "blocked": ["answer", "That one."],
    "drafted": ["answer", "Yes."],
    "criticised": ["answer", "Yes."],
    "paused": ["resume"],
    "refused": ["retry"],
}


def follow(world, repositories):
    for name, repository in repositories.items():
        words = ["tenant", "add", repository.path, f"--name={name}"]
        assert (found := world.openflows(*words)).status == 0, found


def tickets_of(sample, tenant):
    said = release.said_then(sample).items()
    return {name: ticket for name, ticket in said if ticket["show"]["tenant"] == tenant}


def test_this_version_has_a_sample_and_a_copy_of_its_reference():
    assert release.VERSION in [sample.name for sample in release.SAMPLES]
    assert (ROOT / f"tests/manual/released/{release.VERSION}.md").exists()


@every_release
def test_the_configuration_files_that_it_showed_load_with_their_values(sample):
    examples = json.loads((sample / "examples.json").read_text())

    assert min(map(len, examples.values())) >= 3
    for own in examples["registry.json"]:
        assert differences(build_registry(own).model_dump(mode="json"), own) == []
    for text in examples["openflows.toml"]:
        written = tomllib.loads(text.replace('\n"""\n', '"""\n'))  # a command is stripped
        assert differences(parse_config(text, "").model_dump(mode="json"), written) == []


@every_release
def test_its_state_folder_opens_whole_and_its_changes_are_finished(world, sample):
    repositories = release.restore(world, sample, "folder", "acme")
    then = release.said_then(sample)

    assert differences(release.what_commands_say(world, then), then) == []
    names = {ticket["show"]["title"]: name for name, ticket in tickets_of(sample, "acme").items()}
    tokens = world.openflows("token", "list", "--json").json["tokens"]
    grants = {token["name"]: (token["scope"], token["tenants"]) for token in tokens}
    assert grants["alice"] == ("decide", None)
    if "refused" in names:
        assert grants["bob"] == ("read", ["acme"])
        assert f"model account of {names['refused']} is held" in world.openflows("status").out

    release.cast(world)
    world.repo = repositories["acme"]
    follow(world, repositories)
    for title in sorted(DECISIONS.keys() & names.keys()):
        verb, *text = DECISIONS[title]
        assert (decided := world.openflows(verb, names[title], *text)).status == 0, decided
    finished = world.run()

    def prompts_of(title):
        return "".join(prompt["text"] for prompt in world.show(names[title])["prompts"])

    assert set(finished.states) == {"merged"}, finished
    assert sorted(world.repo.subjects()) == sorted({"Start", *names} - {"answered"})
    assert "# Why" in (world.repo.path / "revising.py").read_text()
    queued = prompts_of("queued")
    assert RULE in queued
    assert "How we name things." in queued
    if "drafted" in names:
        assert release.DRAFT in world.log(names["drafted"])
        assert release.GUIDANCE in prompts_of("guided")
        assert "F1 was replayed" in prompts_of("criticised")

    assert (updated := world.openflows("library", "update")).status == 0, updated
    assert RULE in (world.home / "library/forge/rules.md").read_text()


@every_release
def test_its_exports_open_whole_and_its_goal_and_discovery_go_on(world, sample):
    repositories = release.restore(world, sample, "export", "shed", "product", "acme")
    then = release.said_then(sample)

    for name, ticket in release.what_commands_say(world, then).items():
        if ticket["journal"][-1]["text"] == "interrupted: it was imported":
            last, shown = ticket["journal"].pop(), then[name]["show"]
            shown.update(version=shown["version"] + 1, updated=last["at"])
        assert differences(ticket, then[name], name) == []

    follow(world, repositories)
    [goal], [discovery] = tickets_of(sample, "product"), tickets_of(sample, "shed")
    Product(world)  # which casts its agents
    world.repo = repositories["product"]
    assert world.openflows("approve", goal).status == 0
    assert world.run().status == 0
    assert world.show(goal)["state"] == "delivered"
    assert (world.repo.path / "DELIVERY.md").exists()

    with shed_in(world) as shed:
        with_the_systems_programs(world, "forge", "sentinel", script="agent.py")
        shed.place = repositories["shed"].path
        asking = shed.decide("approve", ticket=discovery)
    assert asking.json["discovery"]["reason"].startswith("Which opportunity")
