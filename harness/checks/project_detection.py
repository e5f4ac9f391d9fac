"""Detect a project's type from its files, and propose how to set it up and check it."""

import json
import re
import shlex
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.base.errors import InputError
from harness.config.parsing import parse_toml
from harness.config.repo_config import Check, RepoConfig

FileReader = Callable[[str], str]  # returns "" for a missing file

_PYPI, _NPM = ("pypi.org", "files.pythonhosted.org"), ("registry.npmjs.org",)
# Otherwise one file that does not import yet keeps every other test from running.
_JUNIT = "pytest --continue-on-collection-errors --junitxml={report}"
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_VENDORED = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata)/")
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((dev|test)[-_])?requirements([-_/](dev|tests?|testing))?\.txt")
_VARIABLES = re.compile(r"""(?:cross-env )?((?:\w+=(?:"[^"]*"|'[^']*'|[^\s"']*) +)*)""")
_RUNNERS = ("vitest", "jest", "node", "mocha")
_NODE_TEST = re.compile(r" --test(?!\S)")
# Options that would send the report elsewhere, hide tests behind a failure, or never end.
_UNWANTED_OPTIONS = re.compile(
    r" (--(test-)?reporters?(-destination)?|-R|--outputFile\S*?)[= ]\S+"
    r"| --(watch(All)?|bail)(=\S+| \d+)?(?!\S)"
)
_ADD_JEST_JUNIT = "npm install --prefix ~/reporter --ignore-scripts jest-junit@16"
_JEST_JUNIT = (
    "JEST_JUNIT_CLASSNAME='{filepath}' JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "
    "JEST_JUNIT_OUTPUT_FILE={report}"
)
_SEPARATOR = re.compile(r"&&|\|\|?|;|\n")
# A root script that ends by running each package's script, perhaps after a build.
_DELEGATING_SCRIPT = re.compile(r"(?P<before>(pnpm [^;&|\n]+&& *)*)pnpm(?P<words> [^;&|\n]+)")
_SELECTION = re.compile(r" (?:-r|--recursive|(?:-F|--filter)[= ]\S+)(?!\S)")


@dataclass(frozen=True)
class DetectedProject:
    name: str
    setup: str
    check: Check
    programs: tuple[str, ...]  # that a sandbox must be able to run
    hosts: tuple[str, ...]  # that its package manager downloads from


def detect_projects(paths: Collection[str], read: FileReader) -> list[DetectedProject]:
    detectors = (_detect_python, _detect_node, _detect_go, _detect_cargo)
    return [project for detect in detectors if (project := detect(paths, read))]


def propose_config(projects: list[DetectedProject]) -> RepoConfig:
    checks = [project.check for project in projects]
    if len(checks) == 1:
        checks = [checks[0].replace(name="tests")]
    setup = " && ".join(project.setup for project in projects if project.setup)
    return RepoConfig(setup=setup, protected=(".github/**",), checks=tuple(checks))


def _detect_python(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    has_tests = any(_TEST_FILE.search(p) and not _VENDORED.search(p) for p in paths)
    if not has_tests and "pytest" not in read("pyproject.toml"):
        return None
    manifest = _read_manifest(read, "pyproject.toml")
    wanted = _pick_test_groups(_get_table(manifest, "project", "optional-dependencies"))[:1]
    groups = _pick_test_groups(_get_table(manifest, "dependency-groups"))

    def project(name: str, setup: str, python: str, *programs: str) -> DetectedProject:
        check = Check(name="pytest", run=f"{python} -m {_JUNIT}", report="junit")
        return DetectedProject(f"pytest ({name})", setup, check, ("python3", *programs), _PYPI)

    if "uv.lock" in paths:
        options = [f"--extra {name}" for name in wanted] + [f"--group {name}" for name in groups]
        setup = " ".join(["uv sync --frozen", *options])
        if 'name = "pytest"' not in read("uv.lock"):
            setup += " && uv pip install pytest"
        return project("uv", setup, "uv run --no-sync python", "uv")
    if "poetry.lock" in paths or _get_table(manifest, "tool", "poetry"):
        setup = " ".join(["poetry install --no-interaction", *(f"--extras {n}" for n in wanted)])
        optional = _pick_test_groups(_get_table(manifest, "tool", "poetry", "group")) + groups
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


def _detect_node(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    manifest = _read_manifest(read, "package.json")
    script = _get_test_script(manifest)
    needs = {**_get_table(manifest, "dependencies"), **_get_table(manifest, "devDependencies")}
    unscripted = [runner for runner in ("vitest", "jest") if runner in needs]
    if "pnpm-lock.yaml" in paths:
        tool, setup, execute = "pnpm", "pnpm install --frozen-lockfile", "pnpm exec"
    else:
        verb = "ci" if "package-lock.json" in paths else "install --no-package-lock"
        has_packages = needs or "workspaces" in manifest
        tool, setup, execute = "npm", f"npm {verb}" if has_packages else "", "npx --no --"

    def project(runner: str, check: Check, where: str = tool) -> DetectedProject:
        name = tool if runner == tool else f"{runner} ({where})"
        steps, programs = setup, ["node", tool]
        if runner == "jest" and "jest-junit" not in needs:  # Jest has no usable reporter built in
            steps = f"{setup} && {_ADD_JEST_JUNIT}" if setup else _ADD_JEST_JUNIT
            programs.append("npm")
        return DetectedProject(name, steps, check, tuple(dict.fromkeys(programs)), _NPM)

    def add_reporter(runner: str, command: str) -> str:
        if runner == "jest":
            folder = "" if "jest-junit" in needs else "$HOME/reporter/node_modules/"
            return f"{_JEST_JUNIT} {command} --reporters={folder}jest-junit"
        if runner == "mocha":
            return f"{command} --reporter xunit -O output={{report}}"
        return f"{command} --reporter=junit --outputFile={{report}}"

    if tool == "pnpm" and "pnpm-workspace.yaml" in paths:
        each = _build_workspace_prefix(manifest, script or ("" if unscripted else "pnpm -r test"))
        if each and (runner := _find_shared_runner(paths, read)):
            # Each package's own script has its options, and pnpm finds packages added later.
            own = add_reporter(runner, "pnpm run --if-present test")
            own = own.replace("{report}", '"{report_dir}$PWD/report.xml"').replace("'", '"')
            check = Check(name=runner, run=f"{each} sh -c '{own}'", report="junit")
            return project(runner, check, "pnpm workspace")
    if not script and not unscripted:
        return None
    # The script says which runner is meant. Failing that, the dependencies do.
    calls = (_find_call(text, runner) for text in (script, *unscripted) for runner in _RUNNERS)
    match next(filter(None, calls), None):
        case ("node", variables, words):
            run = "node" + _NODE_TEST.sub(" --test --test-reporter=tap", words, count=1)
            return project("node", Check(name="node", run=variables + run, report="tap"))
        case (runner, variables, words):
            if runner == "vitest":
                words = " run" + re.sub(r"^ (run|watch)(?!\S)", "", words)
            run = variables + add_reporter(runner, f"{execute} {runner}{words}")
            return project(runner, Check(name=runner, run=run, report="junit"))
        case _:
            return project(tool, Check(name=tool, run=f"{tool} test"))


def _get_test_script(manifest: dict[str, Any]) -> str:
    script = _get_table(manifest, "scripts").get("test")
    is_one = isinstance(script, str) and "no test specified" not in script
    return str(script).replace("\0", "").strip() if is_one else ""


def _build_workspace_prefix(manifest: dict[str, Any], script: str) -> str:
    """Build the prefix that runs a command in each package whose `test` this script runs."""
    found = _DELEGATING_SCRIPT.fullmatch(script)
    if not found or not (selection := "".join(_SELECTION.findall(found["words"]))):
        return ""
    rest = [word for word in _SELECTION.sub("", found["words"]).split() if word[0] != "-"]
    if rest not in (["test"], ["run", "test"]):
        return ""
    # Packages often import one another's builds, which must be those of the tree under test.
    first = "pnpm run pretest && " if "pretest" in _get_table(manifest, "scripts") else ""
    return f"{first}{found['before']}pnpm{selection} --no-bail exec"


def _find_shared_runner(paths: Collection[str], read: FileReader) -> str | None:
    """Find the runner that ends every package's `test` script, so that options will reach it."""
    manifests = (p for p in paths if p.endswith("/package.json") and not _VENDORED.search(p))
    scripts = filter(None, (_get_test_script(_read_manifest(read, path)) for path in manifests))
    endings = [_SEPARATOR.split(script)[-1] for script in scripts]
    shared = (r for r in ("vitest", "jest", "mocha") if all(_find_call(end, r) for end in endings))
    return next(shared, None) if endings else None


def _find_call(script: str, runner: str) -> tuple[str, str, str] | None:
    """Find the runner in a script, with the variables before it and the arguments after it."""
    for command in map(str.strip, _SEPARATOR.split(script)):
        found = re.search(rf"(?:^| ){runner}(?= |$)", command)
        if not found or (runner == "node" and not _NODE_TEST.search(command)):
            continue
        words = _UNWANTED_OPTIONS.sub("", command[found.end() :])
        variables = _VARIABLES.match(command)
        with suppress(ValueError):  # the split above fell inside quotes
            shlex.split(command)
            return runner, variables[1] if variables else "", words
    return None


def _detect_go(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if "go.mod" not in paths:
        return None
    check = Check(name="go", run="go test -json ./...", report="go-json")
    setup = "go mod download" if "require" in read("go.mod") else ""
    return DetectedProject("Go", setup, check, ("go",), ("proxy.golang.org", "sum.golang.org"))


def _detect_cargo(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if "Cargo.toml" not in paths:
        return None
    run = "cargo test --offline --workspace --no-fail-fast"
    check = Check(name="cargo", run=run, report="libtest")
    hosts = ("index.crates.io", "static.crates.io")
    return DetectedProject("Cargo", "cargo fetch", check, ("cargo",), hosts)


def _read_manifest(read: FileReader, path: str) -> dict[str, Any]:
    """Treat an invalid manifest as empty: its own tool will explain what is wrong."""
    text = read(path).removeprefix("\ufeff")
    try:
        return _get_table(json.loads(text) if path.endswith(".json") else parse_toml(text, path))
    except (InputError, ValueError, RecursionError):
        return {}


def _get_table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
