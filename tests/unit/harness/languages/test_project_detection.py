"""From a repository's files to the commands that set it up and check it."""

import json
import shlex

import pytest

from harness.languages.catalog import detect_projects
from harness.languages.project import propose_config

TEST = {"tests/test_a.py": ""}
INSTALL = "~/venv/bin/pip install --quiet --disable-pip-version-check"
PIP = f"python3 -m venv ~/venv && {INSTALL}"
PYTHON = "PATH=~/venv/bin:$PATH ~/venv/bin/python"
PYTEST = "-m pytest --continue-on-collection-errors --junitxml={report}"
JEST = (
    "JEST_JUNIT_CLASSNAME='{filepath}' JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "
    "JEST_JUNIT_OUTPUT_FILE={report} npx --no -- jest"
)
VITEST_REPORT = "--reporter=junit --outputFile={report}"


def found(files):
    return detect_projects(files, lambda name: files.get(name, ""))


def package(script=None, *needs):
    manifest = {"scripts": {"test": script}, "devDependencies": dict.fromkeys(needs, "*")}
    return {"package.json": json.dumps(manifest)}


def pyproject(text):
    return TEST | {"pyproject.toml": text}


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (TEST, f"{PIP} pytest"),
        (
            TEST | dict.fromkeys(["requirements.txt", "requirements-dev.txt", "a.txt"], ""),
            f"{PIP} pytest -r requirements-dev.txt -r requirements.txt",
        ),
        (TEST | {"setup.py": ""}, f"{PIP} pytest -e ."),
        (pyproject("\ufeff[project]\nname = 'a'"), f"{PIP} pytest -e ."),
        (pyproject("[project\n"), f"{PIP} pytest"),
        (pyproject(f"[project]\n{'a.' * 501}a = 1"), f"{PIP} pytest"),  # too dear to read
        (pyproject("dependency-groups = 3\ntool = []"), f"{PIP} pytest"),
        (
            pyproject("[project.optional-dependencies]\ndev = ['ruff']\nqa = ['pytest']"),
            f"{PIP} pytest -e '.[qa]'",
        ),
        (pyproject("[project.optional-dependencies]\n'a; b' = ['pytest']"), f"{PIP} pytest -e ."),
        (
            pyproject("[dependency-groups]\ntest = []"),
            f"{PIP} 'pip>=25.1' && {INSTALL} pytest --group test",
        ),
    ],
)
def test_python_is_set_up_with_pip_unless_it_names_another_tool(files, setup):
    [project] = found(files)

    assert (project.name, project.setup) == ("pytest (pip)", setup)
    assert (project.check.run, project.check.report) == (f"{PYTHON} {PYTEST}", "junit")


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (TEST | {"uv.lock": ""}, "uv sync --frozen && uv pip install pytest"),
        (
            pyproject("[dependency-groups]\nci = ['pytest']\ndev = []\ndocs = []")
            | {"uv.lock": 'name = "pytest"'},
            "uv sync --frozen --group ci --group dev",
        ),
        (
            pyproject("[tool.pytest.ini_options]") | {"poetry.lock": ""},
            "poetry install --no-interaction && poetry run pip install pytest",
        ),
        (
            pyproject("[tool.poetry.group.test.dependencies]\npytest = '*'"),
            "poetry install --no-interaction --with test",
        ),
    ],
)
def test_uv_and_poetry_install_what_the_tests_need(files, setup):
    [project] = found(files)

    tool = setup.split()[0]
    assert (project.setup, project.programs) == (setup, ("python3", tool))
    python = {"uv": "uv run --no-sync python", "poetry": "poetry run python"}[tool]
    assert project.check.run == f"{python} {PYTEST}"


@pytest.mark.parametrize(
    ("files", "run", "report"),
    [
        (package("vitest"), f"npx --no -- vitest run {VITEST_REPORT}", "junit"),
        (package(None, "vitest"), f"npx --no -- vitest run {VITEST_REPORT}", "junit"),
        (
            package("tsc && vitest run --config unit.ts --reporter dot") | {"pnpm-lock.yaml": ""},
            f"pnpm exec vitest run --config unit.ts {VITEST_REPORT}",
            "junit",
        ),
        (
            package("cross-env TZ=UTC jest --watch -c unit.js", "vitest", "jest-junit"),
            f"{JEST.replace('npx', 'TZ=UTC npx')} -c unit.js --reporters=jest-junit",
            "junit",
        ),
        (
            package("nyc mocha --bail -R spec 'test/**/*.js'", "jest"),
            "npx --no -- mocha 'test/**/*.js' --reporter xunit -O output={report}",
            "junit",
        ),
        (
            package("node build.js && node --import tsx --test --test-reporter=spec test/"),
            "node build.js && node --import tsx --test --test-reporter=tap test/",
            "tap",
        ),
        (package("node tests/run-jest.js"), "npm test", "none"),
        (
            package("mocha --grep 'a|b'"),
            "npx --no -- mocha --grep 'a|b' --reporter xunit -O output={report}",
            "junit",
        ),
        ({"package.json": '\ufeff{"scripts": {"test": "ava"}}'}, "npx --no -- ava --tap", "tap"),
    ],
)
def test_a_javascript_runner_keeps_its_options_and_gains_a_report(files, run, report):
    [project] = found(files)

    assert (project.check.run, project.check.report) == (run, report)


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (package("node --test"), ""),
        (package("ava", "ava"), "npm install --no-package-lock"),
        (package("ava", "ava") | {"package-lock.json": ""}, "npm ci"),
        (package("ava", "ava") | {"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
        ({"go.mod": "module a\n"}, ""),
        ({"go.mod": "module a\nrequire b v1.0.0\n"}, "go mod download"),
        ({"Cargo.toml": "[not toml"}, "cargo fetch"),
    ],
)
def test_set_up_follows_the_lock_file_and_is_left_out_when_there_is_nothing_to_get(files, setup):
    assert [project.setup for project in found(files)] == [setup]


def workspace(scripts, *members):
    files = {"package.json": json.dumps({"scripts": scripts})}
    files |= {
        f"packages/p{n}/package.json": package(s)["package.json"] for n, s in enumerate(members)
    }
    return files | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""}


@pytest.mark.parametrize(
    ("scripts", "start"),
    [
        ({"test": "pnpm -r test"}, "pnpm -r"),
        ({}, "pnpm -r"),
        ({"test": "pnpm --color -r run test", "pretest": "tsc"}, "pnpm run pretest && pnpm -r"),
        (
            {"test": "pnpm build && pnpm run --filter './packages/*' --parallel test"},
            "pnpm build && pnpm --filter './packages/*'",
        ),
    ],
)
def test_a_pnpm_workspace_is_built_and_then_each_package_reports(scripts, start):
    [project] = found(workspace(scripts, "vitest run", "tsc && vitest", None))

    assert (project.name, project.check.report) == ("vitest (pnpm workspace)", "junit")
    assert project.check.run == (
        f"{start} --no-bail exec sh -c 'pnpm run --if-present test "
        """--reporter=junit --outputFile="{report_dir}$PWD/report.xml"'"""
    )


def test_jest_in_a_workspace_gets_its_reporter_and_its_variables_inside_the_quotes():
    [project] = found(workspace({}, "jest"))

    assert project.setup.endswith("jest-junit@16")
    assert shlex.split(project.check.run)[-1] == (
        'JEST_JUNIT_CLASSNAME="{filepath}" JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true '
        'JEST_JUNIT_OUTPUT_FILE="{report_dir}$PWD/report.xml" pnpm run --if-present test '
        "--reporters=$HOME/reporter/node_modules/jest-junit"
    )


@pytest.mark.parametrize(
    ("script", "members"),
    [
        ("pnpm -r test", ["vitest", "jest"]),
        ("pnpm -r test", ["vitest run && tsc"]),
        ("pnpm -r test", []),
        ("pnpm -r test && node smoke.js", ["vitest"]),
        ("pnpm -r test:unit", ["vitest"]),
        ("turbo run test", ["vitest"]),
    ],
)
def test_a_workspace_keeps_its_own_script_where_a_report_would_leave_tests_out(script, members):
    [project] = found(workspace({"test": script}, *members))

    assert (project.check.run, project.check.report) == ("pnpm test", "none")


def test_jest_gets_a_reporter_outside_the_repository_if_it_has_none():
    [project] = found(package("jest", "jest") | {"package-lock.json": ""})

    assert project.setup == (
        "npm ci && npm install --prefix ~/reporter --ignore-scripts jest-junit@16"
    )
    assert project.check.run == f"{JEST} --reporters=$HOME/reporter/node_modules/jest-junit"


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "", "app.py": ""},
        {"vendor/lib/test_a.py": "", "tools/go.mod": ""},
        package('echo "Error: no test specified" && exit 1'),
        package(None),
        package(" "),
        *({"package.json": text} for text in ("{", "[]", '{"scripts": 1}', "[" * 100_000)),
    ],
)
def test_nothing_is_guessed_where_there_is_no_sign_of_tests(files):
    assert found(files) == []


def test_one_project_has_one_check_named_tests():
    config = propose_config(found({"go.mod": ""}))

    assert [(check.name, check.report) for check in config.checks] == [("tests", "go-json")]
    assert config.protected == (".github/**",)


def test_several_projects_each_get_a_check_and_share_the_set_up():
    config = propose_config(found(TEST | package("node --test") | {"go.mod": "", "Cargo.toml": ""}))

    assert [check.name for check in config.checks] == ["pytest", "node", "go", "cargo"]
    assert config.setup == f"{PIP} pytest && cargo fetch"


@pytest.mark.parametrize(
    ("files", "setup", "packages"),
    [
        ({"go.mod": "require b v1", "vendor/modules.txt": ""}, "", "./..."),
        ({"go.mod": "module a\ngo 1.22.3\n"}, "go version", "./..."),
        (
            {"go.work": "use (\n\t.\n\t./api // its own\n\t../else\n)\nuse ./cli\n", "go.mod": ""}
            | {"api/go.mod": "require b v1", "cli/go.mod": ""},
            "go mod download",
            "./... ./api/... ./cli/...",
        ),
    ],
)
def test_go_tests_each_module_and_downloads_only_what_it_must(files, setup, packages):
    [project] = found(files)

    assert (project.setup, project.check.run) == (setup, f"go test -json {packages}")


def test_projects_in_folders_are_found_where_the_root_is_none():
    files = {
        "back end/requirements.txt": "",
        "back end/tests/test_a.py": "",
        "web/package.json": package("vitest", "vitest")["package.json"],
        "examples/go.mod": "",
    }

    config = propose_config(found(files))

    assert [(check.name, check.cwd) for check in config.checks] == [
        ("back end-pytest", "back end"),
        ("web-vitest", "web"),
    ]
    assert config.setup == (
        f"(cd './back end' && {PIP} pytest -r requirements.txt) && "
        "(cd ./web && npm install --no-package-lock)"
    )
    assert [project.name for project in found(files | {"setup.py": ""})] == ["pytest (pip)"]
    assert [project.name for project in found(files | TEST)] == [
        "pytest (pip)",
        "pytest (pip) in back end",
        "vitest (npm) in web",
    ]


@pytest.mark.parametrize(
    ("product", "declared"), [("", ("testdata.json",)), ("open(NAME + 'testdata.json')", ())]
)
def test_a_data_file_is_declared_as_a_test_only_if_no_code_names_it(product, declared):
    test = "def test_a():\n    open('testdata.json')\n    open('tests/test_cases.txt')"
    data = dict.fromkeys(("testdata.json", "test-vectors.txt", "tests/test_cases.txt"), "")

    [project] = found(data | {"shop.py": product, "shop_test.py": test})

    assert project.check.tests == declared
