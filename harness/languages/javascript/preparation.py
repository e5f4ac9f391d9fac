"""Work out what must run before a Node project's tests: its build, and none of its linters."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from typing import Any

from harness.languages.javascript.managers import PackageManager
from harness.languages.javascript.reporters import find_runner_call
from harness.languages.javascript.scripts import Step
from harness.languages.project import VENDORED, FileReader, get_table

_MAX_FILES_READ = 20
_BUILD_SCRIPT = re.compile(r"(build|compile|bundle|prepare|transpile|generate)([:_-].*)?")
_CHECKING_SCRIPT = re.compile(
    r"(?i)lint|format|fmt|prettier|style|spell|audit|size|readme|docs|check|types|typings"
    r"|typescript|flow|browser|e2e"
)
_CHECKING_COMMAND = re.compile(
    r"((yarn|pnpm) )?(\S*(lint|hint)\S*|xo|(semi|ts-|neo)?standard|prettier|biome|dprint|jscs|tsd"
    r"|tstyche|flow|attw|knip|size-limit|cspell|karma|playwright|nyc|c8|codecov|coveralls|echo|date"
    r"|npm\S* audit|(vue-)?tsc .*--noEmit)( |$)"
)
_SYSTEM_PROGRAM = re.compile(
    r"node|npm|pnpm|yarn|(ba)?sh|make|git|cd|export|rm|cp|mv|ln|mkdir|touch|chmod|cat|test|.*/.*"
)
_TEST_SOURCE = re.compile(r"(^|[/._-])(tests?|specs?|__tests__)[/.](.*\.)?[cm]?[jt]sx?$")
_IMPORT = re.compile(r"""(?:\bfrom|\brequire\(|\bimport\(?)\s*["']([^"'\n]+)["']""")
_OUTPUT_FOLDER = re.compile(r"(?:dist|build|lib|out|cjs|esm?)(?:[-_]\w+)?(?=/|$)")


def is_checker(step: Step, read: FileReader) -> bool:
    """Whether the step only judges the code, as a linter does, and so no test depends on it."""
    if step.words == ("tsc",) and re.search(r'"noEmit"\s*:\s*true', read("tsconfig.json")):
        return True
    in_a_checker = any(map(_CHECKING_SCRIPT.search, step.scripts[1:]))
    return in_a_checker or bool(_CHECKING_COMMAND.match(" ".join(step.words)))


def render_command(variables: str, command: str, manager: PackageManager) -> str:
    """Write a script's command so that it finds its program outside that script."""
    program = command.partition(" ")[0]
    # Under Plug'n'Play, Node itself finds packages only when Yarn starts it.
    is_found = _SYSTEM_PROGRAM.fullmatch(program) and not (manager.is_berry and program == "node")
    return (
        manager.variables + variables + (command if is_found else f"{manager.executor} {command}")
    )


def render_preparation(
    steps: Sequence[Step], manager: PackageManager, read: FileReader
) -> list[str]:
    """Write those of the steps before the tests that the tests may need."""
    commands = []
    for step in steps:
        variables = "".join(f"{variable} " for variable in step.variables)
        if script := next(filter(_BUILD_SCRIPT.fullmatch, step.scripts), None):
            commands.append(manager.render_script(shlex.quote(script)))
        elif not (is_checker(step, read) or find_runner_call(step)):
            commands.append(render_command(variables, " ".join(step.words), manager))
    return list(dict.fromkeys(commands))


def needs_build(
    manifest: dict[str, Any], arguments: str, paths: Collection[str], read: FileReader
) -> bool:
    """Whether the tests load files that only the `build` script makes, as a CI job would first."""
    scripts = get_table(manifest, "scripts")
    if "build" not in scripts or "build" in str(scripts.get("prepare")):
        return False
    tracked = {path.partition("/")[0] for path in paths}

    def is_built(path: str) -> bool:
        found = _OUTPUT_FOLDER.match(posixpath.normpath(path))
        return found is not None and found[0] not in tracked

    entries = re.findall(r"[\w./-]+", f"{manifest.get('main')} {manifest.get('exports')}")
    root_is_built = any(map(is_built, entries)) and not _has_aliases(paths, read)
    tests = sorted(
        path for path in paths if _TEST_SOURCE.search(path) and not VENDORED.search(path)
    )
    for path in tests[:_MAX_FILES_READ]:
        for name in _IMPORT.findall(read(path)):
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            is_root = place == "." if name.startswith(".") else name == manifest.get("name")
            if root_is_built if is_root else name.startswith(".") and is_built(place):
                return True
    return any(is_built(word.strip("'\"")) for word in arguments.split() if "/" in word)


def _has_aliases(paths: Collection[str], read: FileReader) -> bool:
    """Whether the runner's settings may lead the package's own name to its source."""
    settings = (path for path in paths if re.match(r"(jest|vite|vitest)\.config\.", path))
    texts = map(read, ["package.json", *settings])
    return any(re.search(r"\balias\b|moduleNameMapper|[tT]sconfigPaths", text) for text in texts)
