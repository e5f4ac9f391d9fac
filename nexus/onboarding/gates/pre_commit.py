"""Read pre-commit's hooks. A known one is run from its package, so nothing has to be cloned."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.languages.project import get_table, list_strings
from nexus.onboarding.documents import get_list, get_string, parse_yaml
from nexus.onboarding.gates.records import LeftOutGate, RepositoryFiles, Script
from nexus.onboarding.gates.tools import find_tool

CONFIG = ".pre-commit-config.yaml"
_GLOBS = {
    **{name: (f"*.{name}",) for name in ("pyi", "json", "toml", "go", "css", "ts", "tsx", "jsx")},
    "python": ("*.py",),
    "jupyter": ("*.ipynb",),
    "yaml": ("*.yaml", "*.yml"),
    "javascript": ("*.js", "*.cjs", "*.mjs"),
    "rust": ("*.rs",),
    "markdown": ("*.md",),
    "shell": ("*.sh", "*.bash"),
    "rst": ("*.rst",),
    "ruby": ("*.rb",),
    "php": ("*.php",),
    "c": ("*.c", "*.h"),
    "c++": ("*.cpp", "*.cc", "*.hpp"),
    "html": ("*.html",),
}
_ON_COMMIT_OR_PUSH = {"commit", "pre-commit", "push", "pre-push"}


class _KnownHook(NamedTuple):
    entry: str
    types: tuple[str, ...] = ()  # with none, every text file
    args: tuple[str, ...] = ()  # unless the repository gives its own


_PYTHON = ("python", "pyi")
_HOOKS = {
    **dict.fromkeys(("ruff", "ruff-check"), _KnownHook("ruff check --force-exclude", _PYTHON)),
    "ruff-format": _KnownHook("ruff format --force-exclude", _PYTHON),
    "black": _KnownHook("black", _PYTHON),
    "isort": _KnownHook("isort", _PYTHON, ("--filter-files",)),
    "mypy": _KnownHook("mypy", _PYTHON, ("--ignore-missing-imports", "--scripts-are-modules")),
    **{
        name: _KnownHook(name, ("python",))
        for name in ("flake8", "pylint", "pyupgrade", "pydocstyle", "bandit", "yapf", "check-ast")
    },
    **{f"check-{kind}": _KnownHook(f"check-{kind}", (kind,)) for kind in ("yaml", "toml", "json")},
    "debug-statements": _KnownHook("debug-statement-hook", ("python",)),
    "trailing-whitespace": _KnownHook("trailing-whitespace-fixer"),
    "end-of-file-fixer": _KnownHook("end-of-file-fixer"),
    "codespell": _KnownHook("codespell"),
    "yamllint": _KnownHook("yamllint", ("yaml",)),
    "prettier": _KnownHook("prettier --ignore-unknown"),
    "eslint": _KnownHook("eslint", ("javascript",)),
    "markdownlint": _KnownHook("markdownlint", ("markdown",)),
    "shellcheck": _KnownHook("shellcheck", ("shell",)),
    "clang-format": _KnownHook("clang-format", ("c", "c++")),
}


def read_hooks(files: RepositoryFiles) -> Iterator[Script | LeftOutGate]:
    text = files.read(CONFIG)
    config = parse_yaml(text)
    for repo in map(get_table, get_list(config.get("repos"))):
        is_local = repo.get("repo") == "local"
        for hook in map(get_table, get_list(repo.get("hooks"))):
            name = get_string(hook, "id")
            stages = list_strings(hook.get("stages") or config.get("default_stages"))
            if repo.get("repo") == "meta" or (stages and _ON_COMMIT_OR_PUSH.isdisjoint(stages)):
                continue
            known = _KnownHook(get_string(hook, "entry")) if is_local else _HOOKS.get(name)
            if not known or hook.get("language") in ("pygrep", "fail", "docker", "docker_image"):
                yield LeftOutGate(name, CONFIG, "only pre-commit itself can run such a hook")
                continue
            requirements = list_strings(hook.get("additional_dependencies"))
            if not is_local and (version := _find_version(get_string(repo, "rev"), text)):
                requirements += _pin(known.entry, version)
            arguments = list_strings(hook["args"]) if "args" in hook else known.args
            yield Script(
                f"{get_string(hook, 'entry') or known.entry} {shlex.join(arguments)}",
                CONFIG,
                task=name,
                requirements=tuple(requirements),
                files=_build_listing(config, hook, known),
                is_isolated=not is_local,
            )


def _find_version(rev: str, text: str) -> str:
    """A commit has no version, unless `autoupdate --freeze` has noted one beside it."""
    if frozen := re.search(rf"{re.escape(rev)}['\"]? +# *(?:frozen: *)?(v?\d\S*)", text):
        rev = frozen[1]
    found = re.fullmatch(r"v?(\d+\.[\w.-]+)", rev)
    return found[1] if found else ""


def _pin(entry: str, version: str) -> list[str]:
    found = find_tool(entry.split())
    assert found is not None
    return [f"{found[0].package_name}{'@' if found[0].origin == 'npm' else '=='}{version}"]


def _build_listing(config: dict[str, Any], hook: dict[str, Any], known: _KnownHook) -> str:
    if hook.get("pass_filenames") == "false":
        return ""
    types = list_strings(hook.get("types_or") or hook.get("types")) or known.types
    globs = [glob for name in types for glob in _GLOBS.get(name, ())]
    globs += [
        f":!{glob}"
        for name in list_strings(hook.get("exclude_types"))
        for glob in _GLOBS.get(name, ())
    ]
    commands = [" ".join(["git grep -Ilz ''", *(["--", shlex.join(globs)] if globs else [])])]
    for table in config, hook:
        for key, options in ("files", "-zP"), ("exclude", "-zvP"):
            if pattern := get_string(table, key):
                commands.append(f"grep {options} -e {shlex.quote(_to_one_line(pattern))}")
    return " | ".join(commands)


def _to_one_line(pattern: str) -> str:
    """grep takes one line. A pattern of several is in verbose syntax, where comments may go."""
    return re.sub(r"(?m)(^|\s)#.*|\s*\n\s*", " ", pattern) if "\n" in pattern else pattern
