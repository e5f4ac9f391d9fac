"""See through the programs that only start another, such as `npx`, `uv run` and `python -m`."""

import re
from dataclasses import replace

from nexus.onboarding.gates.shell import SimpleCommand, unquote

_LAUNCHER = re.compile(
    r"(npx|bunx|uvx|env|time|exec|command|cross-env|xargs|(npm|pnpm|yarn|bundle|composer) exec"
    r"|(pnpm|yarn) dlx|(uv|uv tool|poetry|pdm|pipenv|pipx|hatch|rye) run|python[\d.]* -I?m|php) "
)
_ADDS_A_PACKAGE = ("--with", "--from", "--spec", "--package")
_TAKES_A_VALUE = (
    *_ADDS_A_PACKAGE,
    *("-p", "--python", "--group", "--only-group", "--extra", "--with-requirements", "-n", "-P"),
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WITH_VERSION = re.compile(r"(?P<package>(@[\w-]+/)?(?P<program>[\w.-]+))(@|==)(?P<version>.+)")


def strip_launchers(command: SimpleCommand) -> tuple[SimpleCommand, tuple[str, ...]]:
    """Return the command that is really run, and the packages that its launchers would fetch."""
    packages: list[str] = []
    while found := _LAUNCHER.match(" ".join([command.program, *command.words[1:]])):
        words, variables = list(command.words[len(found[1].split()) :]), list(command.variables)
        while words and (words[0].startswith("-") or _ASSIGNMENT.match(words[0])):
            word = words.pop(0)
            option, has_value, value = word.partition("=")
            if not word.startswith("-"):
                variables.append(word)
            elif option in _TAKES_A_VALUE and not has_value and words:
                value = words.pop(0)
            if option in _ADDS_A_PACKAGE:
                packages.append(unquote(value))
        if not words or (found[1] == "command" and "-v" in command.words):
            break
        if pinned := _WITH_VERSION.fullmatch(unquote(words[0])):
            is_from_npm = found[1].endswith(("npx", "bunx", "npm exec", "dlx"))
            words[0], separator = pinned["program"], "@" if is_from_npm else "=="
            if pinned["version"] != "latest":
                packages.append(f"{pinned['package']}{separator}{pinned['version']}")
        is_nested = command.is_nested or found[1] == "xargs"
        command = replace(command, words=(*words,), variables=(*variables,), is_nested=is_nested)
    return command, tuple(packages)
