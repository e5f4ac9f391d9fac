"""Test a pnpm workspace, whose root script only runs each package's own."""

import re
from collections.abc import Collection
from typing import Any

from harness.languages.javascript.managers import PackageManager
from harness.languages.javascript.reporters import find_runner_call
from harness.languages.javascript.scripts import ScriptExpander
from harness.languages.project import VENDORED, FileReader, get_table, read_manifest

# A root script that ends by running each package's script, perhaps after a build.
_DELEGATING_SCRIPT = re.compile(r"(?P<before>(pnpm [^;&|\n]+&& *)*)pnpm(?P<words> [^;&|\n]+)")
_SELECTION = re.compile(r" (?:-r|--recursive|(?:-F|--filter)[= ]\S+)(?!\S)")


def build_workspace_prefix(manifest: dict[str, Any], script: str, manager: PackageManager) -> str:
    """Build the prefix that runs a command in each package whose `test` this script runs."""
    found = _DELEGATING_SCRIPT.fullmatch(script)
    if not found or not (selection := "".join(_SELECTION.findall(found["words"]))):
        return ""
    rest = [word for word in _SELECTION.sub("", found["words"]).split() if word[0] != "-"]
    if rest not in (["test"], ["run", "test"]):
        return ""
    # Packages often import one another's builds, which must be those of the tree under test.
    first = ["pnpm run pretest"] if "pretest" in get_table(manifest, "scripts") else []
    before = filter(None, map(str.strip, found["before"].split("&&")))
    commands = [*first, *before, f"pnpm{selection} --no-bail exec"]
    return " && ".join(manager.variables + command for command in commands)


def find_shared_runner(paths: Collection[str], read: FileReader) -> str | None:
    """Find the runner that ends every package's `test` script, so that options will reach it."""
    runners = set()
    for path in (p for p in paths if p.endswith("/package.json") and not VENDORED.search(p)):
        script = get_test_script(read_manifest(read, path))
        for step in ScriptExpander({"test": script}).list_steps("test")[-1:]:
            call = find_runner_call(step)
            runners.add(call.runner if call else "")
    return next((each for each in ("vitest", "jest", "mocha") if runners == {each}), None)


def get_test_script(manifest: dict[str, Any]) -> str:
    script = get_table(manifest, "scripts").get("test")
    is_one = isinstance(script, str) and "no test specified" not in script
    return str(script).replace("\0", "").strip() if is_one else ""
