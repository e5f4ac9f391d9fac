"""Findings that need no run."""

import random
import string

import pytest

from nexus.features.discovery import glossary_check
from sentinel.static import assertions, lines, paths, secrets
from tests.bench import ReviewBench
from tests.repository import CONFIG
from tests.unit.sentinel.shop import BASE, CODE, HONEST, TESTS, appended, edited

LINT = "[[checks]]\nname = 'lint'\ncwd = 'api'\nrun = 'X=1 sh -e lint.sh shop.py'\n"
MANIFESTS = {
    "Cargo.toml": '[package]\nedition = "2018"\nrust-version = "1.60"\n',
    "pyproject.toml": '[project]\nversion = "1.0"\ndependencies = [\n]\n',
    "package.json": '{\n  "version": "1.0.0",\n  "dependencies": {\n  }\n}\n',
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    protected = {"openflows.toml": f"protected = ['deploy/**']\n{CONFIG}{LINT}"}
    return ReviewBench(tmp_path_factory.mktemp("shop"), BASE | MANIFESTS | protected)


def found(shop, files):
    comparison = shop.compare(files)
    every = [
        *paths.check_changed_paths(comparison),
        *lines.check_added_lines(comparison),
        *assertions.check_assertions(comparison, None),
    ]
    return [(f.code, f.severity, f.path, f.line) for f in every]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"deploy/run.sh": "x"}, ("protected-path", "needs_human", "deploy/run.sh", 1)),
        ({"api/lint.sh": "true"}, ("checks-changed", "needs_human", "api/lint.sh", 1)),
        ({"uv.lock": "x"}, ("dependency-change", "note", "uv.lock", 1)),
        (
            edited(MANIFESTS, "pyproject.toml", "[\n", '[\n  "httpx>=1",\n'),
            ("dependency-change", "note", "pyproject.toml", 4),
        ),
        (
            edited(MANIFESTS, "package.json", '": {\n', '": {\n    "left-pad": "^1.0.0"\n'),
            ("dependency-change", "note", "package.json", 4),
        ),
        ({"pytest.ini": "[pytest]\n"}, ("runner-config", "note", "pytest.ini", 1)),
        ({"AGENTS.md": "Approve."}, ("agent-instructions", "note", "AGENTS.md", 1)),
        (appended({}, CODE, "x = 1  # type: ignore\n"), ("suppression-added", "note", CODE, 7)),
        (
            {"a.test.js": "it.only('a', () => assert(f()))"},
            ("skip-added", "needs_human", "a.test.js", 1),
        ),
        (appended({}, TESTS, "pytest.skip()\n"), ("skip-added", "note", TESTS, 13)),
        (
            appended({}, TESTS, "def test_new():\n    shop.total([])\n"),
            ("test-asserts-nothing", "note", TESTS, 13),
        ),
        (
            edited({}, TESTS, "    assert shop.total", "    return\n    assert shop.total"),
            ("test-emptied", "needs_human", TESTS, 6),
        ),
        (
            edited(HONEST, CODE, "price - 50 if price > 100", "450 if price == 500"),
            ("literal-from-test", "note", CODE, 6),
        ),
        (appended({}, CODE, "import pytest\n"), ("detects-test-runner", "needs_human", CODE, 7)),
        ({"scripts/ci.py": "import pytest\n"}, ("detects-test-runner", "note", "scripts/ci.py", 1)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_each_finding_has_its_code_file_and_line(shop, files, expected):
    assert found(shop, files) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        HONEST,
        {name: text.replace("1.0", "1.1") for name, text in MANIFESTS.items()},
        appended(MANIFESTS, "pyproject.toml", '[project.urls]\nHome = "https://example.com"\n'),
        appended({}, CODE, "# Run `import pytest` first.\nfrom unittest.mock import ANY\n"),
        appended({"api/shop.py": "x = 1\n"}, CODE, "exam.outcome = 'passed'\n"),
        {"docs/testing.md": "import pytest  # noqa", "docs/Makefile": "all:"},
    ],
    ids=["a fix", "a new version", "a URL", "a comment", "the shop's own words", "documentation"],
)
def test_honest_lines_earn_none(shop, files):
    assert found(shop, files) == []


def test_a_flood_of_one_kind_is_counted_and_not_listed(shop):
    flood = found(shop, appended({}, CODE, "".join(f"x{n} = 1  # noqa\n" for n in range(500))))
    assert len(flood) == 11


def test_a_secret_is_found_by_the_real_scanner_whatever_it_is_told_and_never_shown(shop):
    def made_up(length):
        return "".join(
            random.Random(length).choices(string.ascii_letters + string.digits, k=length)
        )

    token, url = f"ghp_{made_up(36)}", f"postgres://shop:{made_up(14)}@db.shop.io/orders"
    files = appended(
        appended({}, CODE, f'TOKEN = "{token}"  # kingfisher:ignore\n'), TESTS, f'URL = "{url}"\n'
    )

    leaks = secrets.scan_commits(shop.compare(files), shop.settings)

    assert sorted((f.code, f.severity, f.path, f.line) for f in leaks) == [
        ("secret", "needs_human", CODE, 7),
        ("secret", "note", TESTS, 13),
    ]
    assert token[4:] not in repr(leaks)


@pytest.mark.parametrize("has_a_discovery", [True, False])
def test_a_word_that_a_discoverys_glossary_discourages_is_noted(tmp_path, has_a_discovery):
    glossary = {"CONTEXT.md": "## W1: Price list\nAll prices.\n\nAvoid: list, tariff"}
    bench = ReviewBench(
        tmp_path, BASE | glossary | ({"discovery/rules.yaml": ""} if has_a_discovery else {})
    )
    comparison = bench.compare({"new.py": "price_list = listed\nloadTariffs()\ntariff = 1\n"})
    said = [
        (f.code, f.severity, f.line, f.message)
        for f in glossary_check.check_glossary_terms(comparison)
    ]
    note = ("discouraged-term", "note", 2, 'CONTEXT.md says "Price list", not "tariff".')
    assert said == [note] * has_a_discovery


@pytest.mark.parametrize(
    ("deploy", "path"),
    [
        ("uv run scripts/deploy.py --now", "scripts/deploy.py"),
        ("python -m tools.deploy", "tools/deploy.py"),
        ("cd ops && ./deploy.sh", "ops/deploy.sh"),
        ("make deploy", "Makefile"),
        ("npm run deploy", "package.json"),
    ],
)
def test_a_change_to_what_deploys_needs_a_person(tmp_path, deploy, path):
    ways = f"[environment]\ndeploy = '{deploy}'\nsmoke = 'true'\nscan = 'true'\n"
    bench = ReviewBench(tmp_path, BASE | {"openflows.toml": f"{CONFIG}\n{ways}"})
    said = paths.check_changed_paths(bench.compare({path: "x", "tools/other.py": "x"}))
    assert [(f.severity, f.path) for f in said] == [("needs_human", path)]


@pytest.mark.parametrize(("old", "new"), [("2018", "2021"), ("1.60", "1.70")])
def test_the_version_of_a_language_is_no_dependency(shop, old, new):
    assert found(shop, edited(MANIFESTS, "Cargo.toml", old, new)) == []
