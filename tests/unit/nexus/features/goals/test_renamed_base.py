"""A goal goes on when its base is renamed."""

from tests.product import skip_building, skip_the_pr


def build_across_a_rename(world, worker, product):
    skip_building(worker, "beta")
    skip_the_pr(worker)
    worker.stop_at("check")
    product.build()
    product.repo.git("branch", "--move", "trunk", "main")
    worker.stop_at(None)
    world.openflows("run", "--repo", product.repo.path)
    assert world.show()["state"] == "delivered"


def test_its_pr_goes_to_the_new_name(world, worker, product):
    skip_building(worker, "alpha")
    build_across_a_rename(world, worker, product)

    [pr] = world.openflows("inbox", "--json").json["tickets"]
    assert pr["base"] == "main"


def test_one_that_began_its_repository_keeps_working_on_the_base_itself(world, worker, product):
    product.from_nothing()
    build_across_a_rename(world, worker, product)

    assert product.repo.branches() == ["main"]
    assert "**Delivered.**" in product.delivery("main")
