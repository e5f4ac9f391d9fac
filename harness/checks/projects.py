"""Recognise a project from its files, and propose how to set it up and check it."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from harness.records.config import Check, RepoConfig

Read = Callable[[str], str]  # a file at the root, or nothing

_PYPI = ("pypi.org", "files.pythonhosted.org")
_JUNIT = "pytest --junitxml={report}"
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((dev|test)[-_])?requirements([-_/](dev|tests?|testing))?\.txt")


@dataclass(frozen=True)
class Project:
    name: str
    setup: str
    check: Check
    programs: tuple[str, ...]  # that a sandbox must be able to run
    hosts: tuple[str, ...]  # that its package manager downloads from


def recognise(paths: Collection[str], read: Read) -> list[Project]:
    found = (recogniser(paths, read) for recogniser in (_python, _node, _go, _cargo))
    return [project for project in found if project]


def config_for(projects: list[Project]) -> RepoConfig:
    checks = [project.check for project in projects]
    if len(checks) == 1:
        checks = [checks[0].but(name="tests")]
    return RepoConfig(
        setup=" && ".join(project.setup for project in projects if project.setup),
        protected=(".github/**",),
        checks=tuple(checks),
    )


def _python(paths: Collection[str], read: Read) -> Project | None:
    has_tests = any(re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$", path) for path in paths)
    if not has_tests and "pytest" not in read("pyproject.toml"):
        return None
    manifest = _parsed(tomllib.loads, read("pyproject.toml"))
    extras = _table(manifest, "project", "optional-dependencies")
    wanted = [name for name in _TEST_EXTRAS if name in extras][:1]
    groups = [name for name in _TEST_EXTRAS if name in _table(manifest, "dependency-groups")]

    def project(name: str, setup: str, python: str, *programs: str) -> Project:
        check = Check(name="pytest", run=f"{python} -m {_JUNIT}", report="junit")
        return Project(f"pytest ({name})", setup, check, ("python3", *programs), _PYPI)

    if "uv.lock" in paths:
        options = [f"--extra {name}" for name in wanted] + [f"--group {name}" for name in groups]
        setup = " ".join(["uv sync --frozen", *options])
        if 'name = "pytest"' not in read("uv.lock"):
            setup += " && uv pip install pytest"
        return project("uv", setup, "uv run --no-sync python", "uv")
    if "poetry.lock" in paths or _table(manifest, "tool", "poetry"):
        setup = " ".join(["poetry install --no-interaction", *(f"--extras {n}" for n in wanted)])
        if "pytest" not in read("pyproject.toml"):
            setup += " && poetry run pip install pytest"
        return project("Poetry", setup, "poetry run python", "poetry")

    packages = [f"-r {path}" for path in sorted(paths) if _REQUIREMENTS.fullmatch(path)]
    if "setup.py" in paths or "project" in manifest or "build-system" in manifest:
        packages.append(f"-e '.[{wanted[0]}]'" if wanted else "-e .")
    packages += [f"--group {name}" for name in groups[:1]]
    pip = "~/venv/bin/pip install --quiet"
    steps = ["python3 -m venv ~/venv", *[f"{pip} 'pip>=25.1'"] * bool(groups)]
    setup = " && ".join([*steps, " ".join([pip, "pytest", *packages])])
    return project("pip", setup, "~/venv/bin/python")


def _node(paths: Collection[str], read: Read) -> Project | None:
    manifest = _parsed(json.loads, read("package.json"))
    script = str(_table(manifest, "scripts").get("test", ""))
    needs = {**_table(manifest, "dependencies"), **_table(manifest, "devDependencies")}
    if (not script or "no test specified" in script) and not {"vitest", "jest"} & needs.keys():
        return None
    if "pnpm-lock.yaml" in paths:
        tool, setup, execute = "pnpm", "pnpm install --frozen-lockfile", "pnpm exec"
    else:
        verb = "ci" if "package-lock.json" in paths else "install --no-package-lock"
        has_packages = needs or "workspaces" in manifest
        tool, setup, execute = "npm", f"npm {verb}" if has_packages else "", "npx --no --"

    if "vitest" in script or ("vitest" in needs and "jest" not in script):
        run = f"{execute} vitest run --reporter=junit --outputFile={{report}}"
        check = Check(name="vitest", run=run, report="junit")
    elif "jest-junit" in needs:
        names = "JEST_JUNIT_CLASSNAME='{filepath}' JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true"
        run = f"{names} JEST_JUNIT_OUTPUT_FILE={{report}} {execute} jest --reporters=jest-junit"
        check = Check(name="jest", run=run, report="junit")
    elif found := re.search(r"\bnode\b([^&|;]*?) --test(?![\w-])([^&|;]*)", script):
        run = f"node{found[1]} --test --test-reporter=tap{found[2].rstrip()}"
        check = Check(name="node", run=run, report="tap")
    elif found := re.search(r"\bmocha\b([^&|;]*)", script):
        run = f"{execute} mocha{found[1].rstrip()} --reporter xunit -O output={{report}}"
        check = Check(name="mocha", run=run, report="junit")
    else:
        check = Check(name=tool, run=f"{tool} test")
    return Project(f"{check.name} ({tool})", setup, check, ("node", tool), ("registry.npmjs.org",))


def _go(paths: Collection[str], read: Read) -> Project | None:
    if "go.mod" not in paths:
        return None
    check = Check(name="go", run="go test -json ./...", report="go-json")
    setup = "go mod download" if "require" in read("go.mod") else ""
    return Project("Go", setup, check, ("go",), ("proxy.golang.org", "sum.golang.org"))


def _cargo(paths: Collection[str], read: Read) -> Project | None:
    if "Cargo.toml" not in paths:
        return None
    check = Check(
        name="cargo", run="cargo test --offline --workspace --no-fail-fast", report="libtest"
    )
    return Project(
        "Cargo", "cargo fetch", check, ("cargo",), ("index.crates.io", "static.crates.io")
    )


def _parsed(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    """A manifest that cannot be read says nothing; its own tool will explain what is wrong."""
    try:
        return _table(parse(text))
    except (ValueError, RecursionError):
        return {}


def _table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
