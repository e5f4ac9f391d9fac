"""Python."""

from pathlib import Path

from harness.languages.language import FileNames, Language
from harness.languages.python.assertions import DIALECT
from harness.languages.python.definitions import find_tests
from harness.languages.python.django import DJANGO
from harness.languages.python.grammar import GRAMMAR
from harness.languages.python.layout import LAYOUT
from harness.languages.python.manifests import MANIFESTS
from harness.languages.python.mutations import MUTATIONS
from harness.languages.python.project import detect_project
from harness.languages.python.pytest import PYTEST
from harness.languages.python.suspicious import SUSPICIOUS
from harness.languages.python.unittest import UNITTEST
from harness.languages.python.vocabulary import VOCABULARY
from harness.languages.toolchain import Toolchain

PYTHON = Language(
    "python",
    FileNames(
        test=r"(test_[^/]* | [^/]*_test | tests?)\.py",
        runner_hook=r"conftest\.py | \.?pytest\.(ini|toml) | (site|user)customize\.py",
        manifest=r"pyproject\.toml | setup\.(py|cfg) | Pipfile",
        lock_file=r"(requirements|constraints)([^/]*|/[^/]+)\.(txt|in) | [^/]*requirements\.txt",
        build_configuration=r"tox\.ini | noxfile\.py | \.coveragerc",
    ),
    grammars={".py": GRAMMAR},
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(PYTEST, UNITTEST, DJANGO),
    reporters=Path(__file__).with_name("lent"),
    detect_project=detect_project,
    detects=("pytest", "Django"),
    toolchains=(
        Toolchain(
            "python3",
            ("python3", "-I", "-c", "import sys; print(sys.base_prefix)"),
            dependents=("uv", "poetry"),
        ),
    ),
    mutations=MUTATIONS,
    implicit_hooks=(
        r"\bautouse\b|\bfixture\([^)]*\bname\b"
        r"|^(def )?(pytest\w*|load_tests|(set|tear)_?(up|Up|down|Down)\w*|__\w+__)\b"
    ),
)
