"""Tags, links and submodules do not change which files are judged, or by which rules."""

import pytest

from harness.base.errors import InputError, NeedsOperatorError
from harness.checks.change_trees import ChangeTrees
from harness.git.mirror import GitIdentity, TreeEntry
from harness.sandbox.protocol import OutputBuffer
from sentinel.static import paths
from sentinel.verification import verify_change
from tests.bench import outcome
from tests.unit.sentinel.scripted_suite import CHECK, HONEST, RUNNER, project

pytestmark = pytest.mark.integration


def link(shop, path, target):
    (shop.repository.path / path).unlink(missing_ok=True)
    (shop.repository.path / path).symlink_to(target)


def needing_a_person(shop, files):
    found = paths.check_changed_paths(shop.compare(files))
    return [(finding.code, finding.path) for finding in found if finding.severity != "note"]


@pytest.mark.parametrize("name", ["trunk", "origin/trunk"])
def test_a_branch_wins_over_a_tag_of_its_name(tmp_path, name):
    shop = project(tmp_path, {})
    repository, first = shop.repository, shop.repository.git("rev-parse", "HEAD")
    repository.git("tag", name)
    repository.git("tag", "v1")
    tip = repository.commit(HONEST)
    repository.git("update-ref", "refs/remotes/origin/trunk", tip)

    named = shop.host.fetch_revisions(name, f"{name}~1", f"refs/tags/{name}", "v1", "HEAD")

    assert named == [tip, first, first, first, tip]


def test_in_a_workspace_too(tmp_path):
    shop = project(tmp_path, {})
    shop.repository.git("tag", "main")
    shop.repository.git("tag", "v1")
    comparison, said = shop.compare(HONEST), OutputBuffer()
    clones, head = shop.runner(comparison).clones, comparison.head

    with clones.open(head, "work", GitIdentity.for_role("forge"), {"main": head}) as clone:
        clone.run_script("git rev-parse main v1", stdout=said)

    assert said.text.split() == [head, comparison.base]


RULES = f"protected = ['deploy/**']\nsetup = 'sh prepare.sh'\n{CHECK}"
RULES += (
    "[[checks]]\nname = 'lint'\nrun = 'cd api && sh bin/lint.sh && make lint && npm run lint'\n"
)
RULES += "[[checks]]\nname = 'types'\nrun = 'python3 -B -m tools.types'\n"


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    files = {
        "ci/rules.toml": RULES,
        "ci/run.sh": RUNNER,
        "ci/lint.sh": "",
        "ops/key": "",
        "api/a": "",
    }
    files |= {"Makefile": "lint:\n\tlint\n", "package.json": '{"scripts": {"lint": "lint"}}'}
    shop = project(tmp_path_factory.mktemp("linked"), files | {"cases/checks.py": ""})
    links = {"openflows.toml": "ci/rules.toml", "run.sh": "ci/run.sh", "api/bin": "../ci"}
    links |= {"deploy": "ops", "tests/test_a.py": "../cases/checks.py", "tests/vat": "../vat"}
    for path, target in links.items():
        link(shop, path, target)
    shop.repository.commit({})
    return shop


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("ci/rules.toml", "checks-changed"),
        ("ci/run.sh", "checks-changed"),
        ("ci/lint.sh", "checks-changed"),
        ("ops/key", "protected-path"),
        ("prepare.sh", "checks-changed"),
        ("tools/types.py", "checks-changed"),
        ("Makefile", "checks-changed"),
        ("package.json", "checks-changed"),
    ],
)
def test_rules_and_scripts_are_followed_to_their_files(linked, path, code):
    assert needing_a_person(linked, {path: "{}\n"}) == [(code, path)]


def test_other_files_and_a_new_version_need_nobody(linked):
    manifest = '{"version": "2", "scripts": {"lint": "lint", "new": "new"}}'

    assert needing_a_person(linked, {"ci/notes": "x", "package.json": manifest}) == []


@pytest.mark.parametrize(
    ("run", "found"),
    [("flake8 --exclude=.venv,.tox .", []), ("~/bin/tox -e a", [("checks-changed", "tox.ini")])],
)
def test_a_task_runner_is_not_confused_with_its_hidden_folder(tmp_path, run, found):
    rules = f"{CHECK}[[checks]]\nname = 'lint'\nrun = '{run}'\nlint = true\n"
    shop = project(tmp_path, {"openflows.toml": rules, "tox.ini": "[tox]\n"})

    assert needing_a_person(shop, {"tox.ini": "[tox]\nenvlist = a\n"}) == found


def test_a_link_on_the_way_to_a_script_cannot_be_pointed_elsewhere(linked):
    linked.repository.git("checkout", "--quiet", "--detach", "trunk")
    link(linked, "api/bin", "../ops")

    assert needing_a_person(linked, {}) == [("checks-changed", "api/bin")]


def test_a_test_behind_a_link_is_a_test_and_linked_code_is_code(linked):
    comparison = linked.compare({"cases/checks.py": "x = 1\n", "vat": "0\n"})

    assert [edit.path for edit in comparison.test_edits] == ["cases/checks.py"]
    assert [edit.path for edit in comparison.code_edits] == ["vat"]


def test_rules_behind_a_broken_link_are_not_guessed(tmp_path):
    shop = project(tmp_path, {})
    link(shop, "openflows.toml", "../outside.toml")
    shop.repository.commit({})

    with pytest.raises(InputError, match="is a link that leads to no file"):
        shop.compare(HONEST)


def test_a_submodule_that_cannot_be_had_is_refused_and_a_new_one_goes_to_a_person(tmp_path):
    shop = project(tmp_path, {})
    comparison = shop.compare(HONEST)
    mirror = comparison.mirror
    tree = mirror.edit_tree(comparison.head_tree, {"vendor": TreeEntry("160000", comparison.base)})
    with_one = mirror.commit(tree, [comparison.base], "Add a submodule")

    def review(base, head):
        change = ChangeTrees(mirror, comparison.config, base, head)
        return verify_change(change, shop.runner(change), None)

    assert outcome(review(comparison.base, with_one)) == ("needs_human", {"submodule-change"})
    assert shop.labels == []
    with pytest.raises(NeedsOperatorError, match="cannot check out the submodule vendor"):
        review(with_one, comparison.head)
