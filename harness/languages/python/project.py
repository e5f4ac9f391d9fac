"""Detect a Python project, and its package manager."""

import re
from collections.abc import Collection
from typing import Any

from harness.config.repo_config import Check
from harness.languages.project import (
    VENDORED,
    DetectedProject,
    FileReader,
    get_table,
    read_manifest,
)

_PYPI = ("pypi.org", "files.pythonhosted.org")
# Otherwise one file that does not import yet keeps every other test from running.
_JUNIT = "pytest --continue-on-collection-errors --junitxml={report}"
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((dev|test)[-_])?requirements([-_/](dev|tests?|testing))?\.txt")


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    has_tests = any(_TEST_FILE.search(p) and not VENDORED.search(p) for p in paths)
    if not has_tests and "pytest" not in read("pyproject.toml"):
        return None
    manifest = read_manifest(read, "pyproject.toml")
    wanted = _pick_test_groups(get_table(manifest, "project", "optional-dependencies"))[:1]
    groups = _pick_test_groups(get_table(manifest, "dependency-groups"))

    def project(name: str, setup: str, python: str, *programs: str) -> DetectedProject:
        check = Check(name="pytest", run=f"{python} -m {_JUNIT}", report="junit")
        return DetectedProject(f"pytest ({name})", setup, check, ("python3", *programs), _PYPI)

    if "uv.lock" in paths:
        options = [f"--extra {name}" for name in wanted] + [f"--group {name}" for name in groups]
        setup = " ".join(["uv sync --frozen", *options])
        if 'name = "pytest"' not in read("uv.lock"):
            setup += " && uv pip install pytest"
        return project("uv", setup, "uv run --no-sync python", "uv")
    if "poetry.lock" in paths or get_table(manifest, "tool", "poetry"):
        setup = " ".join(["poetry install --no-interaction", *(f"--extras {n}" for n in wanted)])
        optional = _pick_test_groups(get_table(manifest, "tool", "poetry", "group")) + groups
        setup += "".join(f" --with {name}" for name in dict.fromkeys(optional))
        if not re.search(r"""(^|["'])pytest\b(?![.-])""", read("pyproject.toml"), re.M):
            setup += " && poetry run pip install pytest"
        return project("Poetry", setup, "poetry run python", "poetry")

    packages = [f"-r {path}" for path in sorted(paths) if _REQUIREMENTS.fullmatch(path)]
    if "setup.py" in paths or "project" in manifest or "build-system" in manifest:
        packages.append(f"-e '.[{wanted[0]}]'" if wanted else "-e .")
    packages += [f"--group {name}" for name in groups[:1]]
    # pip would ask PyPI about itself even where the project names an index of its own.
    pip = "~/venv/bin/pip install --quiet --disable-pip-version-check"
    upgrade = f" && {pip} 'pip>=25.1'" if groups else ""
    setup = " ".join([f"python3 -m venv ~/venv{upgrade} && {pip} pytest", *packages])
    return project("pip", setup, "~/venv/bin/python")


def _pick_test_groups(lists: dict[str, Any]) -> list[str]:
    """Pick the extras or groups for tests: one that holds pytest, then those with usual names."""
    usual = [name for name in _TEST_EXTRAS if name in lists]
    others = [name for name in lists if re.fullmatch(r"\w[\w.-]*", name)]
    with_pytest = [name for name in (*usual, *others) if "pytest" in str(lists[name])]
    return list(dict.fromkeys(with_pytest[:1] + usual))
