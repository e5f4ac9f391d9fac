"""`openflows review --uncommitted` and `--kind`."""

from tests.world import Feature

WEEKS = Feature("weeks")
APPROVE = "echo Fine. | h review submit --verdict approve --report -\n"


def review(world, *words):
    return world.openflows("review", "--repo", world.repo.path, *words)


def read_all(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_work_tree_is_judged_on_the_base_branch_and_left_as_it_was(world):
    root = world.repo.path
    world.configure(sentinel=world.actor)
    world.play("Review this change", review=APPROVE)
    world.repo.commit({".gitignore": "test_ignored.py\n"})
    assert review(world, "--uncommitted").complains(2, "nothing is uncommitted")

    (root / "weeks.py").write_text("def answer():\n    return 2\n")
    world.repo.git("add", "weeks.py")
    (root / "weeks.py").write_text("def answer():\n    return 1\n")
    (root / WEEKS.test_file).write_text(WEEKS.test)
    (root / "tests/test_ignored.py").write_text("def test_no():\n    assert False\n")
    before = read_all(root)

    result = review(world, "--uncommitted", "--json")

    assert (result.status, result.json["critic"]) == (0, "Fine."), result.json["reason"]
    assert result.json["checks"][0]["turned_green"] == 1
    assert read_all(root) == before  # which has all of `.git`


def test_a_kind_that_the_evidence_does_not_bear_out_needs_a_person(world):
    (world.repo.path / "weeks.py").write_text("def answer():\n    return 1\n")
    (world.repo.path / WEEKS.test_file).write_text(WEEKS.test)

    def judge(kind):
        return review(world, "--uncommitted", "--no-model", "--json", "--kind", kind).json

    assert judge("feature")["verdict"] == "approve"
    assert judge("docs")["verdict"] == "needs_human"


def test_options_that_contradict_each_other_are_refused(world):
    (world.root / "CONTRACT.md").write_text(WEEKS.contract)

    assert review(world, "--uncommitted", "--head", "HEAD").complains(2, "cannot go with --head")
    assert review(world, "--uncommitted", "--pr", "a/b#1").complains(2, "cannot go with --pr")
    contradicted = review(world, "--kind", "docs", "--contract", "CONTRACT.md")
    assert contradicted.complains(2, "--kind is docs", "the kind feature")
