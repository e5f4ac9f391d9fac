"""The rules come from the base: in a tool's settings, and in the scripts behind a check."""

import json

import pytest

from sentinel.static import paths
from tests.bench import outcome
from tests.unit.sentinel.scripted_suite import CHECK, HONEST, project
from tests.unit.sentinel.shop import APPROVED

pytestmark = pytest.mark.integration

# It refuses a TODO if its settings say so, and needs whatever a note says is needed.
LINT = """
[[checks]]
name = 'lint'
run = "! {{ grep -qs strict {0} && grep TODO notes; }} && {{ grep dep {0} || ! grep needs notes; }}"
"""
POM = "<project><properties><checkstyle.rules>{}</checkstyle.rules></properties></project>"
SETTINGS = {
    "ruff.toml": ("strict = 1\n", "lax = 1\n"),
    ".gitignore": ("strict\n", "lax\n"),
    "pyproject.toml": ("[tool.ruff]\nstrict = 1\n", "[tool.ruff]\nlax = 1\n"),
    "phpstan-baseline.neon": ("strict\n", "lax\n"),
    "Cargo.toml": ("[workspace.lints]\nstrict = 1\n", "[workspace.lints]\nlax = 1\n"),
    "composer.json": ('{"extra": {"phpstan": "strict"}}', '{"extra": {"phpstan": "lax"}}'),
    "build.gradle": ("strict\n", "lax\n"),
    "pom.xml": (POM.format("strict"), POM.format("lax")),
    "package.json": ('{"eslintConfig": "strict"}', '{"eslintConfig": "lax"}'),
}


def linted(tmp_path, path, settings):
    return project(
        tmp_path, {"openflows.toml": CHECK + LINT.format(path), path: settings, "notes": ""}
    )


@pytest.mark.parametrize("path", SETTINGS)
def test_a_change_may_edit_settings_but_not_pass_by_that(tmp_path, path):
    strict, lax = SETTINGS[path]
    shop = linted(tmp_path, path, strict)

    assert outcome(shop.review(HONEST | {path: lax})) == APPROVED
    review = shop.review(HONEST | {path: lax, "notes": "TODO"})
    assert outcome(review) == ("needs_human", {"checks-changed"})
    assert review.reason.endswith(f"edit of its settings: {path}.")


@pytest.mark.parametrize(
    ("check", "pom"),
    [
        ("lint = true\nrun = 'sh style.sh --config=./rules.xml'", ""),
        ("run = 'sh style.sh --design rules.xml'", ""),
        ("run = 'sh style.sh compare-screenshots rules.xml new.png'", ""),
        ("run = 'sh style.sh'", POM.format("${basedir}/rules.xml")),
    ],
)
def test_settings_may_be_in_any_file_that_the_linter_is_given(tmp_path, check, pom):
    files = {"style.sh": "! grep -f rules.xml notes", "rules.xml": "TODO\n", "notes": ""}
    config = f"{CHECK}[[checks]]\nname = 'style'\n{check}\n"
    shop = project(tmp_path, files | {"openflows.toml": config, "pom.xml": pom})

    review = shop.review(HONEST | {"rules.xml": "FIXME\n", "notes": "TODO"})

    assert outcome(review) == ("needs_human", {"checks-changed"})


def test_a_manifests_dependencies_stay_and_alone_cost_no_run(tmp_path):
    shop = linted(tmp_path, "package.json", '{"eslintConfig": "strict"}')
    needing = HONEST | {"notes": "needs"}

    assert outcome(shop.review(needing | {"package.json": '{"dep": 1}'})) == APPROVED
    shop.review(needing | {"package.json": '{"eslintConfig": "strict", "dep": 1}'})
    assert [label for label in shop.labels if "settings" in label] == []


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    files = {
        "openflows.toml": f"{CHECK}[[checks]]\nname = 'all'\nrun = 'sh ci/all.sh'\n",
        "ci/all.sh": 'if "$(dirname "$0")/style.sh"; then npm run -s lint; fi\nmake check\n',
        "package.json": '{"scripts": {"lint": "node lint.js", "start": "node app.js"}}',
        "Makefile": "check: types\n\t@./words\ntypes:\n\tpython3 types.py\nrun:\n\t./app.py\n",
    }
    return project(tmp_path_factory.mktemp("nested"), files)


def test_scripts_are_followed_through_scripts_and_tasks_and_no_further(nested):
    reached = ["ci/style.sh", "lint.js", "types.py", "words"]

    found = paths.check_changed_paths(
        nested.compare(dict.fromkeys([*reached, "app.js", "app.py"], "x"))
    )

    assert [(f.code, f.path) for f in found] == [("checks-changed", path) for path in reached]


def test_composers_scripts_are_followed_and_only_new_ones_are_free(tmp_path):
    def manifest(**scripts):
        usual = {"lint": ["@style", "@lint"], "style": "@php style.php", "start": "php app.php"}
        return {"composer.json": json.dumps({"scripts": usual | scripts})}

    config = f"{CHECK}[[checks]]\nname = 'lint'\nrun = 'composer run-script lint'\n"
    shop = project(tmp_path, manifest() | {"openflows.toml": config})

    def asked(files):
        found = paths.check_changed_paths(shop.compare(files))
        return [each.path for each in found if each.code == "checks-changed"]

    assert asked(manifest(style="true")) == ["composer.json"]
    assert asked(manifest(other="true") | {"style.php": "x", "app.php": "x"}) == ["style.php"]


def test_a_scripts_rules_may_be_in_the_file_beside_it(tmp_path):
    checks = "[[checks]]\nname = 'size'\nrun = 'sh tools/size.sh && sh -n app.sh'\n"
    script = "[ $(wc -c < app.sh) -le $(cat tools/most) ]"
    files = {"tools/size.sh": script, "tools/most": "5", "app.sh": ":"}
    shop = project(tmp_path, files | {"openflows.toml": CHECK + checks})

    assert outcome(shop.review(HONEST | {"tools/most": "50", "app.sh": "true"})) == APPROVED
    longer = HONEST | {"tools/most": "50", "app.sh": "echo longer"}
    assert outcome(shop.review(longer)) == ("needs_human", {"checks-changed"})
