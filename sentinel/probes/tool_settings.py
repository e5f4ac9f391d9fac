"""Report a change that passes its checks only because it edits their tools' settings."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomli_w

from harness.base.errors import InputError
from harness.base.text import format_list
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import follow_command, make_reader
from harness.checks.findings import escalate
from harness.checks.red_run import list_test_checks
from harness.config.parsing import decode_text, parse_json, parse_toml
from harness.git.mirror import TreeEdit, TreeEntry
from harness.languages.java.lint_settings import list_settings_files, restore_lint_settings
from harness.tickets.evidence import Finding
from sentinel.probes.context import ProbeContext
from sentinel.static.scripts import find_check_scripts

_SETTINGS_FILE = re.compile(
    r"""(^|/)(
        \.?ruff\.toml | \.flake8 | \.?pylintrc | \.?mypy\.ini | pyrightconfig\.json | \.isort\.cfg
      | setup\.cfg | tox\.ini | \.coveragerc | \.?pytest\.(ini|toml) | \.pre-commit-config\.ya?ml
      | \.(eslint|prettier|stylelint|nyc|c8|mocha)(rc|ignore)[^/]* | biome\.jsonc?
      | tsconfig[^/]*\.json
      | (eslint|prettier|jest|vitest|vite)\.config\.\w+ | \.golangci\.\w+ | staticcheck\.conf
      | \.?(clippy|rustfmt)\.toml | \.rubocop[^/]*\.yml | \.shellcheckrc | \.editorconfig
      | \.gitignore | \.ignore | \.cargo/config(\.toml)? | [._]clang-format(-ignore)?
      | (ty|pyrefly|tox)\.toml | \.style\.yapf | \.yapfignore | \.?pylintrc\.toml | \.bandit
      | \.(codespellrc|pycodestyle|pydocstyle|yamllint|markdownlint|oxlintrc|oxfmtrc)[^/]*
      | \.jshint(rc|ignore) | tslint\.(json|ya?ml) | (\.xo-config|xo\.config|stylelint\.config)[^/]*
      | \.standard(_todo)?\.yml | \.rubocop | \.php[-_]cs[^/]* | \.?phpcs\.xml(\.dist)?
      | \.?phpstan[^/]*\.neon(\.dist)? | psalm[^/]*\.xml(\.dist)?
      | \.?phpmd[^/]*\.xml(\.dist)? | pint\.json | (ecs|rector)\.php | \.clang-tidy
      | \.mvn/(maven|jvm)\.config | (checkstyle|pmd|spotbugs|findbugs)[^/]*\.xml
      | [^/]+\.gradle(\.kts)? | gradle\.properties
    )$""",
    re.X,
)
# For some formatters, `-c` comes before the files to check.
_NAMED_SETTINGS = re.compile(
    r"""(?: \s--(?:config(?:uration|-file|-path)?|rcfile|standard|ignore-path|baseline|design)[= ]
        | \bcompare-screenshots\ (?:--\S+[= ]\S+\ )*
        | \s-c\ (?=\S+\.(?:toml|ya?ml|json|ini|cfg|neon|xml)\b) ) ["']?([\w./-]+)""",
    re.X,
)
_TOOLS = re.compile(r"(.*/)?(scripts?|tools?|hack|\.?ci|\.github)/")
# A manifest's other parts, such as its dependencies, stay as the change has them.
_PYPROJECT_TOOLS = (
    *("pytest", "coverage", "ruff", "mypy", "pyright", "basedpyright", "ty", "pylint", "flake8"),
    *("black", "isort", "bandit", "tox", "codespell", "yapf", "yapfignore", "pydocstyle"),
    *("pyrefly", "pydantic-mypy"),
)
_PACKAGE_KEYS = (
    *("jest", "mocha", "ava", "nyc", "c8"),  # test runners and coverage
    *("eslintConfig", "eslintIgnore", "prettier", "xo", "stylelint", "jshintConfig"),  # linters
    *("standard", "semistandard", "ts-standard", "tsd", "markdownlint-cli2"),
)
_COMPOSER_EXTRAS = (
    *("phpstan", "phpstan/extension-installer", "psalm", "grumphp", "phpcodesniffer-search-depth"),
)
_POM, _MAX_POM_BYTES = "pom.xml", 16 << 20
# For each manifest, the settings in each of its tables. The empty name is the top level.
_MANIFEST_SETTINGS: dict[str, dict[str, Sequence[str]]] = {
    "package.json": {"": _PACKAGE_KEYS},
    "pyproject.toml": {"tool": _PYPROJECT_TOOLS},
    "composer.json": {"extra": _COMPOSER_EXTRAS},
    "Cargo.toml": {"": ("lints",), "workspace": ("lints",)},
}


def check_relaxed_settings(context: ProbeContext) -> Iterator[Finding]:
    """If the change edits any settings, run each check on the head with the base's settings."""
    comparison, runner = context.comparison, context.runner
    # A script that a check runs may keep its rules in the files beside it.
    edits_tools = any(_TOOLS.match(edit.path) for edit in comparison.edits)
    scripts = find_check_scripts(comparison) if edits_tools else ()
    helpers = {posixpath.dirname(path) for path in scripts if _TOOLS.match(path)}
    named = set(_list_named_settings(comparison))
    entries = {
        edit.path: entry
        for edit in comparison.edits
        if (entry := _restore_settings(edit, comparison, helpers, named)) != edit.new
    }
    if not entries:
        return
    tree = comparison.mirror.edit_tree(comparison.head_tree, entries)
    # Linters skip what git ignores, and test runners do not.
    only_ignores = all(posixpath.basename(path) == ".gitignore" for path in entries)
    for runs in context.all_runs:
        check = runs.check
        if only_ignores and check in list_test_checks(comparison):
            continue
        result = runner.run(check, tree, comparison.base, "the head, with the base's settings")
        # A new test may need the new settings, so only old tests and the exit status count.
        failed = result.ids_with("failed")
        old_failures = failed & runs.base.ids_with("passed") - runs.retries.keys()
        fails = old_failures or (result.status != 0 and not failed)
        if not fails or result.problem:
            continue
        base = runner.run(check, comparison.base_tree, comparison.base, "the base")
        if failed or base.status == 0 or base.ids_with("failed"):  # else the edit is a fix
            what = f"The check `{check.name}` passes only with the change's edit of its settings"
            message = f"{what}: {format_list(list(entries))}."
            yield escalate("checks-changed", message, next(iter(entries)), detail=result.output)


def _list_named_settings(comparison: ChangeTrees) -> Iterator[str]:
    """Yield the files that a linter's command or a pom.xml names as settings, or as a baseline."""
    yield from _list_maven_settings(comparison)
    tests = list_test_checks(comparison)
    for check in (each for each in comparison.config.checks if each.tools or each not in tests):
        read = make_reader(comparison.mirror, comparison.base)
        for part in follow_command(check.run, check.cwd, read):
            for name in _NAMED_SETTINGS.findall(part.commands):
                if posixpath.basename(name) not in _MANIFEST_SETTINGS:
                    yield posixpath.normpath(posixpath.join(check.cwd, name))


def _list_maven_settings(comparison: ChangeTrees) -> Iterator[str]:
    """Go by the name alone, since Maven looks in a module, its parents and on the class path."""
    files, names = comparison.base_files, set[str]()
    poms = [e.oid for path, e in files.items() if e.is_file and posixpath.basename(path) == _POM]
    for pom in comparison.mirror.read_blobs(poms, _MAX_POM_BYTES).values() if poms else ():
        with suppress(SyntaxError, ValueError):
            names |= list_settings_files(pom.decode(errors="replace")) - {_POM}
    return (edit.path for edit in comparison.edits if posixpath.basename(edit.path) in names)


def _restore_settings(
    edit: TreeEdit, comparison: ChangeTrees, helpers: Collection[str], named: Collection[str]
) -> TreeEntry | None:
    """Return the head's version of a file, with any tool settings in it as on the base."""
    folder, name = posixpath.split(edit.path)
    is_a_helper = folder in helpers and comparison.kinds.classify(edit.path) == "code"
    aliases = comparison.find_aliases(edit.path)
    if is_a_helper or any(each in named or _SETTINGS_FILE.search(each) for each in aliases):
        return edit.old
    if not (edit.old and edit.new and name in (_POM, *_MANIFEST_SETTINGS)):
        return edit.new
    # If it cannot be read, its own tool will say what is wrong.
    with suppress(InputError, SyntaxError, ValueError, RecursionError):
        old, new = (comparison.read(entry) for entry in (edit.old, edit.new))
        if name == _POM:  # any encoding will do for Maven
            text = restore_lint_settings(old.decode(errors="replace"), new.decode(errors="replace"))
        else:
            text = _restore_tables(name, decode_text(old, name), decode_text(new, name))
        if text is not None:
            return comparison.mirror.write_blob(text.encode(errors="replace"), edit.new.mode)
    return edit.new


def _restore_tables(name: str, old_text: str, new_text: str) -> str | None:
    """Return a JSON or TOML manifest with its old settings, or None if it has them already."""
    is_json = name.endswith(".json")
    parse = parse_json if is_json else parse_toml
    old, new = parse(old_text, name), parse(new_text, name)
    mixed = new
    for table, keys in _MANIFEST_SETTINGS[name].items():
        if not table:
            mixed = _restore_keys(old, mixed, keys)
        elif (restored := _restore_keys(old.get(table), new.get(table), keys)) or new.get(table):
            mixed = mixed | {table: restored}
    if mixed == new:
        return None
    return (
        json.dumps(mixed, indent=2, ensure_ascii=False) + "\n" if is_json else tomli_w.dumps(mixed)
    )


def _restore_keys(old: object, new: object, keys: Sequence[str]) -> dict[str, Any]:
    before, after = (table if isinstance(table, dict) else {} for table in (old, new))
    kept = {key: value for key, value in after.items() if key not in keys}
    return kept | {key: value for key, value in before.items() if key in keys}
