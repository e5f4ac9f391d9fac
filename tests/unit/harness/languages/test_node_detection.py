"""Which package manager a Node project needs, and which of its scripts' commands test it."""

import json

import pytest

from harness.languages.catalog import RUNNERS
from harness.languages.project import list_worth_retrying, propose_config
from tests.unit.harness.languages.test_project_detection import found

AVA, NODE = "npx --no -- ava --tap", "node --test --test-reporter=tap"


def package(scripts, **more):
    return {"package.json": json.dumps({"scripts": scripts, **more})}


SCRIPTS = {
    "linters around it": ({"test": "xo && ava && tsd", "posttest": "npm audit"}, AVA),
    "another script": (
        {"test": "npm run lint && npm run -s unit", "lint": "node lint.js", "unit": "ava"},
        AVA,
    ),
    "variables and arguments handed down": (
        {"test": "cross-env TZ=UTC npm run unit -- --serial", "unit": "A='b c' ava"},
        "TZ=UTC A='b c' npx --no -- ava --serial --tap",
    ),
    "a script under a coverage tool": (
        {"test": "nyc --reporter text yarn unit", "unit": "tape 'test/*.js' | tap-spec"},
        "npx --no -- tape 'test/*.js'",
    ),
    "a coverage tool's own options": ({"test": "c8 --100 -r html node --test"}, NODE),
    "npm-run-all": ({"test": "run-s test:*", "test:lint": "a", "test:unit": "ava"}, AVA),
    "pnpm's pattern": ({"test": "pnpm run /^test:/", "test:size": "a", "test:js": "ava"}, AVA),
    "a build among the linters": (
        {"pretest": "npm run lint && npm run build", "build": "a && b", "lint": "c", "test": "ava"},
        f"npm run build && {AVA}",
    ),
    "a compiler, and a type checker": (
        {"test": "tsc --noEmit && rm -rf out && tsc && node --test"},
        f"rm -rf out && npx --no -- tsc && {NODE}",
    ),
    "the run of everything among narrower ones": ({"test": "TZ=UTC ava tz.js && ava"}, AVA),
    "a runner's options for Node": (
        {"test": "node --expose-gc node_modules/.bin/tap -Rspec --bail"},
        "node --expose-gc node_modules/.bin/tap --reporter=tap",
    ),
    "only `test:unit`": ({"test:unit": "ava"}, AVA),
    "an unknown runner": ({"test": "eslint . && own-runner a"}, "npx --no -- own-runner a"),
    "scripts that call each other": ({"test": "npm run a", "a": "npm test"}, "npm test"),
    "another package's script": ({"test": "npm run a -w web", "a": "ava"}, "npm test"),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_check_runs_the_tests_and_what_they_need(name):
    scripts, run = SCRIPTS[name]

    assert [project.check.run for project in found(package(scripts))] == [run]


def test_the_fallback_is_the_whole_script_so_that_it_cannot_lose_the_runner():
    [project] = found(package({"pretest": "xo && npm run build", "build": "a", "test": "uvu"}))

    assert (project.fallback.check.run, project.fallback.check.report) == ("npm test", "none")


def test_a_script_that_starts_no_runner_is_no_fallback():
    [project] = found(package({"test": "eslint .", "test:unit": "mocha"}))

    assert (project.check.report, project.fallback) == ("junit", None)


@pytest.mark.parametrize(
    ("broken", "retried"), [([], ["pytest"]), (["pytest"], ["pytest"]), (["ava"], ["ava"])]
)
def test_only_the_project_that_failed_falls_back(broken, retried):
    python = {"uv.lock": "", "pyproject.toml": "", "test_a.py": "def test_a(): pass"}

    projects = list_worth_retrying(found(python | package({"test": "ava"})), broken)

    assert [project.check.name for project in projects] == retried


def test_each_part_of_a_suite_gets_a_check():
    scripts = {"test": "ava unit && ava api && npm run test:browser", "test:browser": "ava web"}

    checks = propose_config(found(package(scripts))).checks

    assert [(check.name, check.run) for check in checks] == [
        ("ava", "npx --no -- ava unit --tap"),
        ("ava-api", "npx --no -- ava api --tap"),
    ]


@pytest.mark.parametrize(
    ("files", "builds"),
    [
        ({"test/a.js": "require('..')"}, True),
        ({"test/a.js": "import a from '../dist/a.js'"}, True),
        ({"test/a.js": "import a from '../src/a.js'"}, False),
        ({"test/a.js": "require('..')", "dist/a.js": ""}, False),
    ],
)
def test_the_build_comes_first_if_the_tests_load_what_it_makes(files, builds):
    [project] = found(files | package({"test": "ava", "build": "tsc"}, main="./dist/a.js"))

    assert project.check.run == (f"npm run build && {AVA}" if builds else AVA)


BERRY = {"yarn.lock": "# generated\n\n__metadata:\n  version: 6\n"}


@pytest.mark.parametrize(
    ("pin", "files", "tool", "install"),
    [
        (None, {"yarn.lock": ""}, "yarn@1.22.22", "--frozen-lockfile --ignore-engines"),
        (None, BERRY, "@yarnpkg/cli-dist@3", "--immutable"),
        ("yarn@4.1.0+sha224.ab", BERRY, "@yarnpkg/cli-dist@4.1.0", "--immutable"),
        ("yarn@4.1.0", BERRY | {".yarnrc.yml": "yarnPath: a"}, "yarn@1.22.22", "--immutable"),
        ("pnpm@9.1.0", {"package-lock.json": ""}, "pnpm@9.1.0", "--no-lockfile"),
        ("pnpm@9;a", {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8", "--frozen-lockfile"),
    ],
)
def test_the_package_manager_is_installed_in_the_version_that_fits(pin, files, tool, install):
    [project] = found(files | package({"test": "ava"}, packageManager=pin))

    assert project.setup.startswith(f"npm install --global --prefix ~/.local {tool} && ")
    assert project.setup.endswith(f" install {install}")
    assert project.programs == ("node", "npm")


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("PATH=~/.local/bin:$PATH yarn exec ava --tap", "ava"),
        ("npm run build && npx --no -- tap --reporter=tap", "tap"),
        ("TZ=UTC tape test/*.js", "tape"),
        ("go test ./tap", "go test"),
        ("cargo test -p tape", "cargo test"),
        ("./run --format tap", None),
    ],
)
def test_a_runner_with_an_ordinary_name_counts_only_as_a_program(command, runner):
    assert next((each.name for each in RUNNERS if each.find_in(command)), None) == runner


@pytest.mark.parametrize(("version", "has_diffs"), [("^6.1.4", False), ("^11.6.0", True)])
def test_mocha_6_makes_no_diffs_since_they_break_its_report(version, has_diffs):
    [project] = found(package({"test": "mocha"}, devDependencies={"mocha": version}))

    assert ("--no-diff" not in project.check.run) == has_diffs
