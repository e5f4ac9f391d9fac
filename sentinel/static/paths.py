"""Findings that follow from which files changed."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from harness.checks.comparison import Comparison
from harness.checks.paths import BUILD_CONFIGURATION, LOCK_FILE, MANIFEST, RUNNER_HOOK
from harness.checks.red import test_checks
from harness.errors import BadInput
from harness.records.config import CONFIG_FILE, parse_config
from harness.records.documents import decode
from harness.records.evidence import Finding, Severity
from harness.records.globs import Globs
from harness.text import one_line
from sentinel.static.limit import at_most

_INSTRUCTIONS = re.compile(r"(^|/)((AGENTS|CLAUDE)\.md|\.mcp\.json)$|(^|/)\.(claude|codex)/")
_INTERPRETER = re.compile(r"(^|/)((ba|da|z)?sh|python[\d.]*|node|ruby|perl|tsx|source|\.)$")
_TASK_RUNNERS = ("make", "just", "rake", "npm", "pnpm", "yarn", "tox", "nox")
_REQUIREMENT = re.compile(
    r"""["'][\w@./\[\], -]+\s*(==|>=|<=|~=|!=|<|>|@ )\s*\w"""  # PEP 508, in a list
    r"""|^\s*(?!"?version\b)"?[\w@./-]+"?\s*[:=]\s*(\{.*\b(version|git|path)\b|"([\^~*]|>=|\d+\.|\d+"|git|https?:))"""
    r"""|^\s*(require |replace )?[\w.-]+\.\w+/\S+ v\d|^\s*gem ["']|^\s*["'][\w.-]+["'],?\s*$"""
    r"""|(dependencies|install_requires)\s*=\s*\[\s*["']"""
)
_RUNNER_SETTING = re.compile(
    r"""pytest|addopts|testpaths|python_(files|functions|classes)|"(pre|post)?test[\w:]*"\s*:"""
    r"""|\bjest\b|vitest|mocha|\b(harness|test|doctest|autotests)\s*=|fail[-_]under"""
)


def findings(comparison: Comparison) -> Iterator[Finding]:
    return at_most(_findings(comparison))


def _scripts_of(shell: str, cwd: str = ".") -> Iterator[str]:
    """The programs that some shell starts, and the scripts that it gives an interpreter."""
    for command in re.split(r"[;&|()\n]+", shell):
        words = [w.strip("'\"") for w in command.split() if not re.match(r"\w+=|!$", w)]
        for at, word in enumerate(words):
            if at == 0:
                yield posixpath.normpath(posixpath.join(cwd, word))
            if _INTERPRETER.search(word) and not {"-m", "-c", "--test"} & set(words[at : at + 3]):
                for script in [w for w in words[at + 1 :] if not w.startswith("-")][:1]:
                    yield posixpath.normpath(posixpath.join(cwd, script))


def _named_by(shell: str, paths: Iterable[str]) -> Iterator[str]:
    """Those that it has as a word or a module, or that a task runner in it would read."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", shell)}
    modules = [word.replace(".", "/") for word in re.findall(r"-m +([\w.]+)", shell)]
    names = {*words, *(f"{module}{end}" for module in modules for end in (".py", "/__main__.py"))}
    runs_tasks = not words.isdisjoint(_TASK_RUNNERS)
    for path in paths:
        has_tasks = BUILD_CONFIGURATION.search(path) or path.endswith("package.json")
        if any(f"/{path}".endswith(f"/{name}") for name in names) or (runs_tasks and has_tasks):
            yield path


def _states_the_rules_in_force(comparison: Comparison) -> bool:
    try:
        text = decode(comparison.mirror.read(comparison.head, CONFIG_FILE) or b"", CONFIG_FILE)
        return parse_config(text, CONFIG_FILE) == comparison.config
    except BadInput:
        return False


def _findings(comparison: Comparison) -> Iterator[Finding]:
    protected = Globs(comparison.config.protected)
    checks = test_checks(comparison)
    # With no per-test report, nothing would show that a changed command runs fewer tests.
    blind = any(check.report == "none" for check in checks)
    scripts = {
        path
        for check in comparison.config.checks
        for path in _scripts_of(f"{check.run};{check.changed_run}", check.cwd)
        # One among the tests is kept apart like them, if this check gets the four runs.
        if check not in checks or comparison.kinds.of(path) != "test"
    }
    # The deploy command runs with the operator's secrets, and the others judge a release.
    ways = comparison.config.environment
    commands = (ways.deploy, ways.smoke, ways.scan) if ways else ()
    releasing = set(_named_by(" ".join(commands), (edit.path for edit in comparison.edits)))
    first_lines: dict[str, int] = {}
    requirements: dict[str, int] = {}
    settings: dict[str, int] = {}
    for line in comparison.added_lines:
        first_lines.setdefault(line.path, line.number)
        if MANIFEST.search(line.path):
            for pattern, found in (_REQUIREMENT, requirements), (_RUNNER_SETTING, settings):
                if pattern.search(line.text[:500]):
                    found.setdefault(line.path, line.number)

    for path, old, new in comparison.edits:

        def finding(
            code: str, severity: Severity, text: str, at: dict[str, int], path: str = path
        ) -> Finding:
            shown = one_line(path, 400)
            return Finding(
                code=code,
                severity=severity,
                message=f"{shown} {text}",
                path=shown,
                line=at.get(path),
            )

        configures = (
            RUNNER_HOOK.search(path) or BUILD_CONFIGURATION.search(path) or path in settings
        )
        if path == CONFIG_FILE and (old or not _states_the_rules_in_force(comparison)):
            yield finding(
                "checks-changed", "needs_human", "defines the checks, and changed.", first_lines
            )
        elif path in protected:
            yield finding(
                "protected-path", "needs_human", "is protected, and changed.", first_lines
            )
        elif path in scripts:
            yield finding(
                "checks-changed", "needs_human", "is run by a check, and changed.", first_lines
            )
        elif path in releasing:
            yield finding(
                "checks-changed", "needs_human", "is run by a release, and changed.", first_lines
            )
        elif configures and not path.startswith(("doc/", "docs/")):
            severity: Severity = "needs_human" if blind else "note"
            yield finding(
                "runner-config", severity, "can change how tests run.", first_lines | settings
            )
        if LOCK_FILE.search(path) or path in requirements:
            yield finding(
                "dependency-change", "note", "changes dependencies.", first_lines | requirements
            )
        if _INSTRUCTIONS.search(path):
            yield finding("agent-instructions", "note", "will instruct later agents.", first_lines)
        if any(entry and entry.mode == "160000" for entry in (old, new)):
            yield finding(
                "submodule-change", "needs_human", "is a submodule, which is not checked out.", {}
            )
        elif new and new.is_file and not comparison.is_readable(new):
            yield finding("unread-file", "note", "is binary or over 1 MiB, so it was not read.", {})
