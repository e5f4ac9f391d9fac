"""Which of a repository's commands become checks, and how their tools are installed."""

import json

import pytest
import yaml

from harness.config.repo_config import Check, RepoConfig
from nexus.onboarding.config_file import add_gates
from nexus.onboarding.gates.discovery import MAX_GATES, discover_gates
from nexus.onboarding.gates.records import RepositoryFiles

CI, HOOKS = ".github/workflows/ci.yml", ".pre-commit-config.yaml"
PIP = "python3 -m venv ~/venv && ~/venv/bin/pip install pytest"
RUFF = "~/linters/bin/ruff check --no-fix src"


def discover(files, setup="", checks=()):
    repository = RepositoryFiles(files, lambda path: files.get(path, ""))
    return discover_gates(repository, RepoConfig(setup=setup, checks=checks))


def runs(files, setup=""):
    return {gate.check.name: gate.check.run for gate in discover(files, setup).new}


def reasons(files):
    found = discover(files)
    assert found.new == []
    return {gate.name: gate.reason for gate in found.left_out}


def added_setup(files, setup=""):
    config = add_gates(RepoConfig(setup=setup), discover(files, setup).new)
    return config.setup.removeprefix(setup)


def workflow(*steps, on="push", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {CI: yaml.dump({"on": on, "jobs": {"ci": {"steps": steps, **job}}})}


def package(scripts, *tools):
    manifest = {"scripts": scripts, "devDependencies": dict.fromkeys(tools, "1")}
    return {"package.json": json.dumps(manifest), "package-lock.json": "{}"}


def hooks(*entries, rev="v1.10", repo="https://example.com/hooks", **top):
    return {HOOKS: yaml.dump({"repos": [{"repo": repo, "rev": rev, "hooks": [*entries]}], **top})}


@pytest.mark.parametrize(
    "files",
    [
        workflow("pip install ruff\nruff check src\npytest"),
        workflow("uv run --group dev python -m ruff check --fix src"),
        workflow({"uses": "astral-sh/ruff-action@v3", "with": {"src": "src"}}),
        workflow("./scripts/all")
        | {"scripts/all": '#!/bin/sh -e\nexport FILES="src"\n.venv/bin/ruff check $FILES "$@"'},
        {".gitlab-ci.yml": "lint:\n  script:\n    - ruff check src"},
        {"Makefile": "S ?= src\nlint: a\na:\n\t@echo Hi\n\t$(B)ruff check $(S)\nB = x/"},
        {"justfile": 'src := "src"\nlint *more:\n    @ruff check {{ src }} {{more}}\n'},
        {"tox.ini": "[testenv:lint]\ncommands =\n    ruff check {posargs:src}"},
        {"tox.ini": "[testenv:ruff-oldest]\ncommands = ruff check src"},
        {"tox.ini": "[testenv:codestyle]\ncommands = ruff check src"},
        {"tox.ini": "[testenv]\ncommands =\n    py: pytest\n    lint: ruff check src"},
        {"tox.toml": "env.qa.commands=[['ruff','check',{replace='posargs',default=['src']}]]"},
        {"noxfile.py": "P = ['src']\n@nox.session\ndef lint(s):\n    s.run('ruff', 'check', *P)"},
        {"pyproject.toml": "[tool.poe.tasks]\nlint = [{cmd = 'ruff check src'}]"},
    ],
)
def test_a_linter_is_found_in_each_kind_of_file(files):
    assert runs(files) == {"ruff": RUFF}


def test_each_tool_of_a_script_is_a_check_and_a_formatter_gets_both_of_its_modes():
    scripts = {
        "lint": "run-s lint:* && tsc --noEmit",
        "lint:js": "eslint --fix 'src/**/*.js'",
        "lint:style": "prettier --write .",
        "test": "vitest",
    }
    found = discover(package(scripts, "eslint", "prettier", "typescript"), "npm ci").new

    assert {gate.check.run: gate.check.format for gate in found} == {
        "node_modules/.bin/eslint 'src/**/*.js'": "",
        "node_modules/.bin/prettier --check .": "node_modules/.bin/prettier --write .",
        "node_modules/.bin/tsc --noEmit": "",
    }
    assert all(gate.check.lint and not gate.install for gate in found)


def test_a_script_that_only_checks_is_called_by_its_name_so_that_it_cannot_drift():
    files = package(
        {"lint": "node lint.js", "test:types": "tsc", "build": "tsc -p b"}, "typescript"
    )

    assert runs(files | workflow("npm run build", "yarn lint"), "npm ci") == {
        "lint": "npm run lint",
        "tsc": "npm run test:types",
    }


def test_a_script_is_called_through_the_projects_own_package_manager():
    files = package({"lint": "eslint ."}, "eslint") | {"pnpm-lock.yaml": "lockfileVersion: '9.0'"}

    assert runs(files) == {"eslint": "PATH=~/.local/bin:$PATH pnpm run lint"}
    assert added_setup(files).endswith("pnpm install --frozen-lockfile")


def test_an_unknown_command_finds_the_packages_programs():
    files = package({"lint": "knip && echo done"}, "knip") | workflow("npm run lint")

    assert runs(files) == {"lint": 'PATH="$PWD/node_modules/.bin:$PATH" knip'}
    assert added_setup(files) == "npm ci"


def test_an_unknown_module_is_still_run_by_python():
    files = {"tox.ini": "[testenv:lint]\ndeps = vulture\ncommands = {envpython} -m vulture src"}

    assert runs(files) == {"lint": 'PATH="$HOME/linters/bin:$PATH" python -m vulture src'}


def test_ci_decides_how_a_tool_is_called_and_where():
    step = {"run": "cd api && ruff check src", "working-directory": "services"}
    files = workflow(step, "ruff check src") | {"Makefile": "lint:\n\truff check ."}

    assert [(g.check.name, g.check.cwd, g.check.run) for g in discover(files).new] == [
        ("ruff", "services/api", RUFF),
        ("ruff-2", ".", RUFF),
    ]


@pytest.mark.parametrize("call", ["composer all", "composer run-script --no-interaction all"])
def test_composers_scripts_are_followed_to_its_packages_programs(call):
    scripts = {"all": ["@sniff", "@php vendor/bin/psalm", "@putenv A=1", ""], "sniff": "phpcs src"}
    files = workflow("composer install", call) | {"composer.json": json.dumps({"scripts": scripts})}

    assert runs(files) == {"phpcs": "vendor/bin/phpcs src", "psalm": "php vendor/bin/psalm"}


def test_a_second_call_of_a_tool_is_named_for_what_it_adds():
    files = workflow("pyright", "pyright --verifytypes shop", "mypy .", "cd api && mypy .")

    assert list(runs(files)) == ["pyright", "pyright-verifytypes", "mypy", "mypy-api"]


@pytest.mark.parametrize(
    "step",
    ['test -z "$(gofmt -s -l .)"', 'if [ "$(gofmt -s -d $FILES | wc -l)" -gt 0 ]; then exit 1; fi'],
)
def test_gofmt_is_made_to_fail_when_it_lists_a_file(step):
    [gate] = discover(workflow(step)).new

    assert gate.check.run == 'files=$(gofmt -l -s .) && echo "$files" && [ -z "$files" ]'
    assert gate.check.format == "gofmt -w -s ."


def test_cargos_tools_keep_their_options_and_cis_flags():
    steps = "cargo +stable fmt --all -- --check", "cargo clippy -- -D warnings"

    assert runs(workflow(*steps, env={"RUSTFLAGS": "-D unused", "TERM": "x"})) == {
        "cargo-fmt": "RUSTFLAGS='-D unused' cargo fmt --check --all",
        "cargo-clippy": "RUSTFLAGS='-D unused' cargo clippy -- -D warnings",
    }


def test_a_tool_that_comes_with_the_project_is_called_as_it_was():
    steps = "bundle exec rubocop -A lib", "vendor/bin/phpstan analyse", "bundle exec standardrb"

    assert list(runs(workflow(*steps)).values()) == [
        *("bundle exec rubocop lib", "vendor/bin/phpstan analyse", "bundle exec standardrb")
    ]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (workflow({"run": "npm run lint", "env": {"T": "${{ secrets.T }}"}}), "given a secret"),
        (workflow("npm run lint", env={"T": "${{ secrets.T }}"}), "given a secret"),
        (workflow({"run": "npm run lint", "continue-on-error": True}), "lets it fail"),
        (workflow("npm run lint || true"), "lets it fail"),
    ],
)
def test_what_ci_rules_out_does_not_come_back_through_its_script(files, why):
    assert why in reasons(files | package({"lint": "node lint.js"}))["lint"]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (workflow("ruff check src", environment="production"), "deploys"),
        (workflow("ruff check src && twine upload dist/*"), "`twine upload dist/*`"),
        (package({"lint": "node lint.js", "postlint": "npm publish"}), "`npm publish`"),
        ({"Makefile": "lint: ship\n\t./lint\nship:\n\t./bin/deploy-site.py"}, "may deploy"),
        ({"Makefile": "lint:\n\t-ruff check src"}, "lets it fail"),
        (workflow("flake8 --exit-zero"), "lets it fail"),
        (workflow("mypy --python-version ${{ matrix.python }}"), "only when it runs"),
        (workflow("cd .. && ruff check src"), "only when it runs"),
        (workflow("git ls-files | xargs shellcheck"), "longer shell command"),
        (workflow({"uses": "super-linter/super-linter@v7"}), "runs only in CI"),
        (package({"format": "node format.js"}), "may rewrite files"),
        (hooks({"id": "black", "files": "\0"}), "no check can hold"),
        (hooks({"id": "gitleaks"}), "only pre-commit"),
        (hooks({"id": "docs", "entry": "./gen.py"}, repo="local"), "nothing shows"),
    ],
)
def test_what_is_left_out_has_a_reason(files, why):
    [reason] = reasons(files).values()

    assert why in reason


@pytest.mark.parametrize(
    "files",
    [
        workflow("ruff check src", on={"push": {"tags": ["v*"]}, "schedule": []}),
        workflow("ruff --version", "pip install mypy", "echo 'ruff check'", "./build.sh"),
        package({"release": "eslint . && npm publish", "lint": "npm run lint"}),
        hooks({"id": "ruff", "stages": ["manual"]}),
        {
            CI: "on: [push\n",
            HOOKS: "repos: 7",
            "tox.ini": "[[",
            "noxfile.py": "def (",
            "package.json": "[]",
        },
        {CI: "on: push\njobs: &j {a: {steps: [{run: ruff check}], again: *j}}"},
        {CI: "on: push\njobs: {a: {steps: [7, {run: [], uses: {}, env: x}]}, b: c}"},
    ],
)
def test_what_is_no_gate_is_passed_over(files):
    assert discover(files) == ([], [], [])


def test_a_hook_gets_its_files_its_arguments_and_the_version_of_its_revision():
    hook = {"id": "flake8", "args": ["-j 1"], "additional_dependencies": ["flake8-bugbear==2"]}
    files = hooks(hook | {"files": "^src/"}, exclude="(?x)^(\n  a/  # old\n  |b/\n)")

    assert runs(files)["flake8"] == (
        "git grep -Ilz '' -- '*.py' | grep -zvP -e '(?x)^( a/   |b/ )' | grep -zP -e '^src/' "
        "| xargs -0r ~/linters/bin/flake8 '-j 1'"
    )
    assert added_setup(files).endswith(" flake8==1.10 flake8-bugbear==2")


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        (workflow("uvx ruff@0.3 check src") | {"requirements.txt": "ruff==0.1"}, "ruff==0.3"),
        (workflow("pip install -U 'ruff<1' wheel", "ruff check"), "'ruff<1'"),
        (
            workflow("ruff check")
            | {"requirements/dev.txt": "-r b.txt", "requirements/b.txt": "ruff==0.2 # x"},
            "ruff==0.2",
        ),
        (
            workflow("ruff check") | {"poetry.lock": "[[package]]\nname='ruff'\nversion='0.4'"},
            "ruff==0.4",
        ),
        (
            workflow("ruff check")
            | {HOOKS: "repos:\n- rev: abc  # frozen: v0.5\n  hooks: [id: ruff]"},
            "ruff==0.5",
        ),
        (
            {"tox.ini": "[testenv:lint]\ndeps=flake8==7\n  pep8-naming\n  tox\ncommands=flake8"},
            "flake8==7 pep8-naming",
        ),
        (workflow("npx --yes prettier@3.1 -c ."), "prettier@3.1"),
    ],
)
def test_setup_installs_the_version_that_the_repository_pins(files, installed):
    assert added_setup(files, PIP).endswith(f" {installed}")
    assert not discover(files).new[0].remark


def test_a_type_checker_joins_the_projects_environment_and_a_linter_stays_out_of_it():
    files = workflow("mypy src", "ruff check src")
    files["pyproject.toml"] = "[dependency-groups]\ndev = ['mypy>=1', 'types-toml', 'sphinx']"

    assert runs(files, PIP) == {"mypy": "~/venv/bin/mypy src", "ruff": RUFF}
    assert (
        "~/venv/bin/pip install --quiet --disable-pip-version-check 'mypy>=1' types-toml &&"
        in added_setup(files, PIP)
    )
    assert [gate.remark for gate in discover(files).new] == ["", "the repository pins no version"]


@pytest.mark.parametrize(
    "tox",
    [
        {"tox.toml": "[env.type]\ndependency_groups = ['type']\ncommands = [['ty', 'check']]"},
        {"tox.ini": "[testenv:type]\ndependency_groups = type\ncommands = ty check"},
    ],
)
def test_a_native_type_checker_is_shown_the_environment_with_the_groups_that_tox_names(tox):
    groups = (
        "type = ['ty>=1', {include-group = 'test'}]\ntest = ['attrs', {include-group = 'type'}]"
    )
    files = tox | {"pyproject.toml": f"[dependency-groups]\n{groups}\ndocs = ['sphinx']"}
    config = add_gates(RepoConfig(setup=PIP), discover(files, PIP).new)

    assert config.checks[0].run == "env VIRTUAL_ENV=$HOME/venv PATH=$HOME/venv/bin:$PATH ty check"
    assert config.setup.endswith(" 'ty>=1' attrs")
    assert discover(files, config.setup, config.checks).new == []


def test_uv_installs_a_locked_tool_from_its_own_group():
    files = workflow("uv run mypy") | {
        "pyproject.toml": "[dependency-groups]\ntyping = ['mypy']",
        "uv.lock": "[[package]]\nname = 'mypy'\nversion = '1.2'",
    }

    assert runs(files, "uv sync --frozen") == {"mypy": "uv run --no-sync mypy"}
    assert added_setup(files, "uv sync --frozen") == " && uv sync --frozen --inexact --group typing"


def test_a_tool_that_a_check_runs_already_is_not_added_again():
    files = package({"test": "xo && ava", "lint": "xo"}, "xo") | workflow("ruff check src")

    found = discover(files, checks=[Check(name="ruff", run="npm test")])

    assert [gate.check.name for gate in found.covered] == ["xo"]
    assert [gate.check.name for gate in found.new] == ["ruff-check"]


def test_a_second_look_finds_nothing_new_even_once_the_checks_are_renamed():
    files = package({"lint": "node lint.js", "format": "prettier -w ."}, "prettier")
    files |= workflow("gofmt -l .", "cd api && mypy .") | hooks({"id": "ruff", "exclude": "^a/"})
    config = add_gates(RepoConfig(), discover(files).new)
    renamed = [check.replace(name=f"my {check.name}") for check in config.checks]

    again = discover(files, config.setup, renamed)

    assert (again.new, len(again.covered)) == ([], 5)


def test_the_number_of_gates_is_limited():
    found = discover(workflow(*(f"ruff check {'a' * n}" for n in range(1, MAX_GATES + 2))))

    assert len(found.new) == MAX_GATES
    assert [gate.reason for gate in found.left_out] == ["the limit is 20 gates"]


@pytest.mark.parametrize("escape", ["\\U00110000", "\\UFFFFFFFF"])
def test_a_workflow_with_an_impossible_character_does_not_hide_the_other_gates(escape):
    files = {CI: f'name: "{escape}"', "Makefile": "lint:\n\truff check src\n"}

    assert runs(files) == {"ruff": RUFF}
