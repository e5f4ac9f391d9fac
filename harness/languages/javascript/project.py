"""Detect a Node project, its package manager and its test runner."""

import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from harness.config.repo_config import Check
from harness.languages.project import (
    VENDORED,
    DetectedProject,
    FileReader,
    get_table,
    read_manifest,
)

_NPM = ("registry.npmjs.org",)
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


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    manifest = read_manifest(read, "package.json")
    script = _get_test_script(manifest)
    needs = {**get_table(manifest, "dependencies"), **get_table(manifest, "devDependencies")}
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
    script = get_table(manifest, "scripts").get("test")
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
    first = "pnpm run pretest && " if "pretest" in get_table(manifest, "scripts") else ""
    return f"{first}{found['before']}pnpm{selection} --no-bail exec"


def _find_shared_runner(paths: Collection[str], read: FileReader) -> str | None:
    """Find the runner that ends every package's `test` script, so that options will reach it."""
    manifests = (p for p in paths if p.endswith("/package.json") and not VENDORED.search(p))
    scripts = filter(None, (_get_test_script(read_manifest(read, path)) for path in manifests))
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
