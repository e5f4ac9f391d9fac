"""A goal replaces no file of the owner's."""

import json

import pytest

from harness.base.errors import NeedsOperatorError
from harness.base.settings import Settings
from harness.hosts.local import LocalCodeHost
from harness.store import keys
from harness.store.shared import open_store
from nexus.features.goals.commits import find_collisions, find_missing_files
from tests.product import PLAN, node, observe, opinion, skip_building, submit
from tests.repository import Repository

DESIGN = "design-system/MASTER.md"


def tweak(world, worker, product):
    criteria = [PLAN["criteria"][0], {"id": "AC3", "text": "gamma answers 1."}]
    product.play(
        "More",
        plan_tweak=submit({"criteria": criteria, "tickets": [node("gamma")]}),
        supervise=observe("AC3", "gamma") + opinion(8),
    )
    skip_building(worker, "gamma")
    result = world.openflows("tweak", "More", "--repo=repo", "--json")
    assert result.json["state"] == "delivered", result
    return product.report(result.json["goal"]["id"])["branch"]


def reports(product, branch):
    """The first line of each."""
    names = product.repo.git("ls-tree", "--name-only", branch).split()
    texts = {n: product.repo.git("show", f"{branch}:{n}") for n in names if "DELIVERY" in n}
    return {name: text.partition("\n")[0] for name, text in texts.items()}


def test_the_report_goes_beside_the_owners_file_and_a_tweak_replaces_only_the_report(
    world, worker, product
):
    product.repo.commit({"DELIVERY.md": "# Parcels\n"})
    skip_building(worker, "alpha", "beta")

    built = product.build("--merge")

    assert "See DELIVERY-2.md." in built.json["goal"]["reason"]
    assert reports(product, "trunk").keys() == {"DELIVERY.md", "DELIVERY-2.md"}
    branch = tweak(world, worker, product)
    assert reports(product, branch) == {"DELIVERY.md": "# Parcels", "DELIVERY-2.md": "# More"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({}, {"DELIVERY.md": "# More"}),
        ({"DELIVERY.md": "# Mine\n"}, {"DELIVERY.md": "# Mine", "DELIVERY-2.md": "# More"}),
    ],
)
def test_a_report_of_the_first_release_is_replaced_unless_the_owner_has_edited_it(
    world, worker, product, edit, expected
):
    skip_building(worker, "alpha", "beta")
    product.build("--merge")
    with open_store(Settings(world.env)) as store:
        key = keys.TenantKeys("repo").ticket("T-1")
        record = json.loads(store.connection.client.get(key))
        del record["facts"]["delivery_file"], record["facts"]["delivery_oid"]
        store.connection.client.set(key, json.dumps(record))
    product.repo.commit(edit)

    assert reports(product, tweak(world, worker, product)) == expected


def test_a_file_that_the_base_gains_while_the_goal_runs_is_the_owners_too(world, worker, product):
    def build_beta(attempt):
        product.repo.commit({"DELIVERY.md": "# Parcels\n"})
        return {"beta.py": "def answer():\n    return 1\n"}

    skip_building(worker, "alpha")
    worker.merge_unbuilt("beta", build_beta)

    product.build("--merge")

    assert reports(product, "trunk").keys() == {"DELIVERY.md", "DELIVERY-2.md"}
    assert reports(product, "trunk")["DELIVERY.md"] == "# Parcels"


@pytest.mark.parametrize(
    ("other", "collides"),
    [
        ("design-system/master.md", True),
        ("design-system", True),
        ("design-system/MASTER.md/notes", True),
        ("design-system/MASTER.md.old", False),
        ("design-system/other.md", False),
    ],
)
def test_a_path_collides_with_its_folders_its_contents_and_itself_in_any_case(other, collides):
    assert find_collisions(DESIGN, [other]) == ([other] if collides else [])


@pytest.mark.parametrize("theirs", [DESIGN, "design-system", f"{DESIGN}/notes"])
def test_a_file_in_the_way_stops_the_set_up_until_it_is_moved(home, tmp_path, theirs):
    repo = Repository(tmp_path / "repo", {theirs: "", "openflows.toml": "# Mine\n"})
    host, files = LocalCodeHost(home, str(repo.path)), {DESIGN: b"new", "openflows.toml": b"new"}

    with pytest.raises(NeedsOperatorError, match=f"would replace your {theirs}. .* move that away"):
        find_missing_files(host.mirror, host.fetch("trunk"), files)

    repo.git("mv", theirs, "moved")
    repo.commit({})
    assert find_missing_files(host.mirror, host.fetch("trunk"), files) == {DESIGN: b"new"}
