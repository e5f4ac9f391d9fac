"""What a Python project's tests need, wherever it says so, and which runner they are for."""

import shlex

import pytest

from tests.unit.harness.languages.test_project_detection import PYTEST, PYTHON, TEST, found

PACKAGE = {"setup.py": "setup()"}
CASE = "class A(TestCase):\n    def test_a(self):\n        self.assertTrue(1)\n"
DJANGO_TESTS = {"shop/tests.py": f"from django.test import TestCase\n{CASE}"}
SETTINGS = {"tests/settings.py": "INSTALLED_APPS = []"}

INSTALLS = {
    "an extra in setup.cfg": (
        PACKAGE | {"setup.cfg": "[options.extras_require]\ntesting =\n  pytz\ndocs = sphinx"},
        "pytest -e .[testing]",
    ),
    "an extra in setup.py, through variables": (
        {"setup.py": "more = dict(docs=[])\nmore['tests'] = ['a']\nsetup(extras_require=more)"},
        "pytest -e .[tests]",
    ),
    "tests_require": (
        {"setup.py": "some = ['a']\nsetup(tests_require=some + ['b>=2'])"},
        "pytest b>=2 a -e .",
    ),
    "a list that names itself": ({"setup.py": "a = a + a\nsetup(tests_require=a)"}, "pytest -e ."),
    "a script for Python 2": ({"setup.py": "print 'a'"}, "pytest -e ."),
    "the list for development, if there is none for tests": (
        {"setup.py": "setup(extras_require={'dev': ['a'], 'docs': ['b']})"},
        "pytest -e .[dev]",
    ),
    "files for tests before those for development": (
        dict.fromkeys(["tests/requirements.txt", "requirements-dev.txt"], "")
        | dict.fromkeys(["requirements/base.txt", "docs/requirements.txt"], ""),
        "pytest -r requirements/base.txt -r tests/requirements.txt",
    ),
    "tox's usual environment": (
        {
            "setup.py": "setup(extras_require={'cli': []})",
            "ci/more.txt": "",
            "tox.ini": "[base]\ndeps = a  # why\n[testenv]\nextras = cli\ndeps =\n {[base]deps}\n"
            " -r{toxinidir}/ci/more.txt\n old: b==1\n !old: c>2\n https://example.com/d.zip\n"
            " {env:MORE}\n --pre",
        },
        "pytest a c>2 -r ci/more.txt -e .[cli]",
    ),
    "tox in TOML": (
        {
            "pyproject.toml": "[dependency-groups]\nci = []\n"
            "[tool.tox.env_run_base]\ndeps = ['a']\ndependency_groups = ['ci']"
        },
        "pytest a --group ci",
    ),
    "Hatch": (
        {"pyproject.toml": "[tool.hatch.envs.hatch-test]\nextra-dependencies = ['a']"},
        "pytest a",
    ),
    "a Pipfile": (
        {"Pipfile": "[packages]\na = '*'\nb = {path = '.'}\n[dev-packages]\nc = '>=2'"},
        "pytest c>=2 a",
    ),
    "the plugins of its settings": (
        {"pytest.ini": "[pytest]\naddopts = --cov=a -n auto\nasyncio_mode = auto"},
        "pytest pytest-asyncio pytest-cov pytest-xdist",
    ),
    "what the tests import, if the project names it anywhere": (
        {
            "setup.py": "setup(extras_require={'y': ['PyYAML<9'], 'x': ['lxml'], 't': ['torch']})",
            "tests/test_a.py": "import yaml, os\nimport torch\nimport unheard_of\nimport mock",
        },
        "pytest pyyaml mock -e .",
    ),
    "a file with hashes, apart": ({"requirements.txt": "a==1 --hash=sha256:0"}, "pytest"),
}


@pytest.mark.parametrize("name", INSTALLS)
def test_pip_installs(name):
    files, arguments = INSTALLS[name]

    [project] = found(TEST | files)

    words = shlex.split(project.setup.rpartition("--disable-pip-version-check")[2])
    assert words == arguments.split()


def test_uv_takes_an_extra_that_the_tests_import_and_adds_a_plugin_that_is_not_locked():
    manifest = (
        "[project.optional-dependencies]\ncli = ['click']\n[tool.pytest]\naddopts = ['--cov']"
    )
    files = {"tests/test_a.py": "import click", "uv.lock": 'name = "pytest"'}

    [project] = found(files | {"pyproject.toml": manifest})

    assert project.setup == "uv sync --frozen --extra cli && uv pip install pytest-cov"


@pytest.mark.parametrize(
    ("files", "before", "after"),
    [
        ({"test.py": CASE}, "", " -o 'python_files=test_*.py *_test.py test.py'"),
        (TEST | {"a/tests.py": CASE}, "", " -o 'python_files=test_*.py *_test.py tests.py'"),
        (TEST | {"a/test.py": "def test_client(): pass"}, "", ""),
        ({"tests.py": CASE, "pytest.ini": "[pytest]\npython_files = tests.py"}, "", ""),
        (TEST | {"examples/a/test_a.py": ""}, "", " --ignore=examples"),
        (TEST | {"tox.ini": "[pytest]\naddopts = -vx"}, "", " --maxfail=0"),
        (TEST | {"src/a.py": ""}, "PYTHONPATH=src ", ""),
        (
            DJANGO_TESTS | SETTINGS | {"requirements-test.txt": "pytest-django"},
            "DJANGO_SETTINGS_MODULE=tests.settings ",
            " -o 'python_files=test_*.py *_test.py tests.py'",
        ),
    ],
)
def test_pytest_is_told_what_it_needs_to_run_every_test(files, before, after):
    [project] = found(files)

    assert project.check.run == f"{before}{PYTHON} {PYTEST}{after}"


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"manage.py": ""}, "manage.py test"),
        ({"shop/manage.py": ""}, "shop/manage.py test shop"),
        (SETTINGS | {"example/manage.py": ""}, "-m django test --settings=tests.settings"),
        (
            {"runtests.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'a.b')"},
            "-m django test --settings=a.b",
        ),
        (
            {"tox.ini": "[testenv]\ncommands = django-admin test --settings a.b {posargs:shop}"},
            "-m django test shop --settings=a.b",
        ),
    ],
)
def test_django_runs_its_own_tests(files, start):
    [project] = found(DJANGO_TESTS | files)

    assert (project.name, project.check.report) == ("Django (pip)", "junit")
    assert f"{PYTHON} {start} --noinput " in project.check.run
    assert project.setup.endswith(" unittest-xml-reporting django")


def test_a_script_that_configures_django_itself_is_run_as_it_is():
    [project] = found(DJANGO_TESTS | {"runtests.py": "settings.configure()"})

    assert (project.check.run, project.check.report) == (f"{PYTHON} runtests.py", "none")


def test_a_package_whose_lists_do_not_install_falls_back_on_what_its_tests_import():
    files = {"requirements.txt": "pytz==2015.1\nsphinx==1.0", "tests/test_a.py": "import pytz"}

    [package], [application] = found(files | PACKAGE), found(files)

    assert package.setup.endswith(" pytest -r requirements.txt -e .")
    assert package.fallback.setup.endswith(" pytest pytz -e .")
    assert application.fallback is None  # its versions are part of it


def test_a_host_without_uv_gets_it_in_set_up_and_keeps_to_the_lock_file():
    [project] = found(TEST | {"uv.lock": 'name = "pytest"'})

    assert project.fallback.programs == ("python3",)
    assert project.fallback.setup.endswith(" uv && ~/manager/bin/uv sync --frozen")
    assert project.fallback.check.run.startswith("~/manager/bin/uv run --no-sync python ")
