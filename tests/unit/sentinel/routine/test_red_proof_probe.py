"""Whole changes, in real git trees and with made-up runs in which every test passes."""

import pytest

from harness.base.settings import Settings
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.config.repo_config import parse_config
from harness.git.mirror import GitMirror
from harness.tickets.evidence import CheckResult, TestResult
from sentinel.evidence import CheckRunSet
from sentinel.probes.context import ProbeContext
from sentinel.probes.red_proof import check_red_proof

CONFIG = '[[checks]]\nname = "tests"\nrun = "pytest --junitxml={report}"\nreport = "junit"\n'
PROTECTS = 'protected = ["ci/**"]\n'
CODE, TESTS, MANIFEST = "shop/__init__.py", "tests/test_shop.py", "pyproject.toml"
NEW_TEST = "\ndef test_new():\n    assert total([]) == 0\n"
BASE = {
    MANIFEST: '[project]\nversion = "1.2.0"\ndependencies = ["a>=1"]\n',
    CODE: '# A shop.\n__version__ = "1.2.0"\nMIN_VERSION = "1.2.0"\nfrom examples import x\n',
    "shop/cli.py": 'BANNER = "Shop v1.2.0"\n',
    "shop/site.css": "/*! Shop 1.2.0 */\na {}\n",
    "shop/wire.py": 'VERSION = "3.0.0"\n',
    "lib/version.rb": 'module Shop\n  VERSION = "1.2.0".freeze\nend\n',
    "src/Shop.php": "<?php class Shop {\n  public const VERSION = '1.2.0';\n}\n",
    "shop/rates.json": '{"a": 1, "b": 2}',
    "shop/rates.yaml": "a: 1.10\nb: x\n",
    TESTS: "from shop import total\nCASES = [1]\ndef check(x):\n    assert x\n"
    "def test_old():\n    check(total(CASES))\n",
    "MANIFEST.in": "include README.md LICENSE\ngraft shop\n",
    "package.json": '{"files": ["HISTORY.md", "LICENSE", "lib/"]}',
    "setup.cfg": "[mypy-a.*]\nignore_errors = True\n",
    "tests/cases.txt": "a\nb\n",
    ".bumpversion.cfg": "[bumpversion]\ncurrent_version = 1.2.0\n",
    ".pre-commit-config.yaml": "repos:\n- repo: a\n  rev: v1\n",
    ".readthedocs.yaml": "build:\n  os: a\n  commands:\n  - make\n",
    "LICENSE-MIT": "Copyright 2020 Al. Free.\n",
    "docs/conf.py": "project = 'a'\n",
    "doc/render.py": "x = 1\n",
    "examples/x.py": "x = 1\n",
    "src/lib.rs": "fn f() {}\n#[cfg(test)]\nmod tests {\n    t!(a: 1);\n}\n",
    "benchmarks/x.py": "x = 1\n",
}


def edit(path, old, new):
    assert old in BASE[path]
    return {path: BASE[path].replace(old, new, 1)}


RELEASE = edit(MANIFEST, "1.2.0", "1.2.1") | edit(CODE, "1.2.0", "1.2.1")
ADDED_TEST = {TESTS: BASE[TESTS] + NEW_TEST}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    mirror = GitMirror(Settings({"OPENFLOWS_HOME": str(tmp_path_factory.mktemp("home"))}), "shop")

    def write(tree, files):
        return mirror.with_files(tree, {path: text.encode() for path, text in files.items()})

    def passing(*names):
        tests = [TestResult(suite="tests.test_shop", name=n, outcome="passed") for n in names]
        return CheckResult(status=0, tests=tests)

    base = write(mirror.write_empty_tree(), BASE)

    def run(files, kind=None):
        trees = ChangeTrees(
            mirror, parse_config(PROTECTS + CONFIG, "config"), base, write(base, files)
        )
        old = passing("test_old")
        new = passing("test_old", "test_new") if "test_new" in files.get(TESTS, "") else old
        runs = CheckRunSet(list_test_checks(trees)[0], trees.tests, (), old, new, new, old)
        found = list(check_red_proof(ProbeContext(trees, None, [runs], None, kind, base, False)))
        assert len(found) <= 1
        return found[0] if found else None

    return run


@pytest.mark.parametrize(
    "files",
    [
        RELEASE | edit(".bumpversion.cfg", "1.2.0", "1.2.1"),
        RELEASE | edit("lib/version.rb", "1.2.0", "1.2.1") | edit("src/Shop.php", "1.2.0", "1.2.1"),
        edit("shop/rates.json", '"a": 1, "b": 2', '"b": 2,\n"a": 1'),
        edit("shop/rates.yaml", "b: x", "b: 'x'  # so"),
        {".gitignore": "build\n", ".mailmap": "Al <a@example.com>\n", "logo.png": "image"},
        {".clangd": "Diagnostics: {}\n", ".clang-format": "IndentWidth: 2\n"},
        edit("LICENSE-MIT", "2020", "2020-2026"),
        edit(".pre-commit-config.yaml", "v1", "v2"),
        edit(".readthedocs.yaml", "os: a", "os: b"),
        edit("docs/conf.py", "'a'", "'b'"),
        edit("benchmarks/x.py", "1", "2"),
        edit("MANIFEST.in", "README.md ", ""),
        edit("package.json", '"HISTORY.md", "LICENSE", ', ""),
        edit("setup.cfg", "mypy-a", "mypy-b"),
        RELEASE | edit("shop/cli.py", "1.2.0", "1.2.1") | edit("shop/site.css", "1.2.0", "1.2.1"),
        ADDED_TEST,
        edit("src/lib.rs", "1);", "1);\n    t!(b: 2);"),
        ADDED_TEST | edit("tests/cases.txt", "b", "b\nc"),
        {TESTS: "import os\ndef helper():\n    return os\n" + ADDED_TEST[TESTS]},
        edit(TESTS, "[1]", "[1, 2]"),
        {TESTS: "", "tests/moved/test_shop.py": BASE[TESTS]},
    ],
)
def test_routine_changes(judge, files):
    assert judge(files).code == "routine-change"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (RELEASE | {CODE: BASE[CODE].replace("1.2.0", "1.2.1")}, f"{CODE}, line 3,"),
        (edit("shop/wire.py", "3.0.0", "4.0.0"), "the code changes"),
        (edit("shop/rates.json", "1", "true"), "`a` changes"),
        (edit("shop/rates.yaml", "1.10", "'1.10'"), "`a` changes"),
        (edit("LICENSE-MIT", "Free", "Not free"), "licence"),
        (edit(".pre-commit-config.yaml", "repo: a", "repo: b"), "hooks"),
        (edit(".readthedocs.yaml", "make", "curl"), "site's build"),
        (edit("docs/conf.py", "'a'", "eval('a')"), "newly run"),
        (edit("doc/render.py", "1", "2"), "the code changes"),
        (edit("examples/x.py", "1", "2"), "the code changes"),
        (edit("MANIFEST.in", " LICENSE", ""), "`the list of files`"),
        (edit("MANIFEST.in", "graft", "prune"), "`the list of files`"),
        (edit("package.json", "lib/", "history.js"), "`files` changes"),
        ({"Dockerfile": "FROM a\n"}, "the file is new"),
        (ADDED_TEST | {"conftest.py": "x = 1\n"}, "which tests run"),
        ({TESTS: BASE[TESTS] + NEW_TEST.replace("new", "unrun")}, "not seen to pass"),
        ({TESTS: BASE[TESTS] + "def test_new():\n    assert True\n"}, "checks nothing"),
        (ADDED_TEST | edit("tests/cases.txt", "b\n", ""), "edited or removed"),
        (edit(TESTS, "    assert x", "    return\n    assert x"), "the tests rely on"),
        (edit(TESTS, "assert x", "assert x or 1"), "the tests rely on"),
        (edit(TESTS, "assert x", "assert [x]"), "the tests rely on"),
        (edit("src/lib.rs", "a: 1", "a: _"), "the tests rely on"),
        (edit(TESTS, "from shop", "from stub"), "old tests check"),
        ({TESTS: BASE[TESTS] + "total = sum\n"}, "old tests check"),
    ],
)
def test_other_changes_say_where_and_why(judge, files, why):
    finding = judge(files, "docs")

    assert (finding.code, finding.severity) == ("no-red-proof", "needs_human")
    assert why in finding.message


def test_an_approval_names_its_evidence(judge):
    mixed = RELEASE | {CODE: RELEASE[CODE].replace("A shop", "The shop")}

    assert judge(RELEASE).message == "Only the version changed, from 1.2.0 to 1.2.1."
    assert judge(mixed).message == (
        f"Only these changed: the version, from 1.2.0 to 1.2.1; comments or layout, in {CODE}."
    )


@pytest.mark.parametrize(
    ("kind", "files", "is_borne_out"),
    [
        ("chore", RELEASE, True),
        ("docs", RELEASE, False),
        ("fix", RELEASE, False),
        ("test", ADDED_TEST, True),
        ("feature", ADDED_TEST, False),
        ("refactor", edit(MANIFEST, ">=1", ">=2"), False),
    ],
)
def test_the_evidence_must_bear_out_a_claimed_kind(judge, kind, files, is_borne_out):
    assert judge(files, kind).code == ("routine-change" if is_borne_out else "no-red-proof")


def test_a_protected_file_is_not_asked_about_twice_nor_called_routine(judge):
    workflow = {"ci/build.yml": "run: make\n"}

    assert judge(workflow) is None
    assert judge(workflow | RELEASE) is None
    assert judge(workflow | {"Dockerfile": "FROM a\n"}).path == "Dockerfile"
    assert judge(workflow, "docs").path == "ci/build.yml"
