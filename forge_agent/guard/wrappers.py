"""Unwrap programs that only start another, such as `env`, `sudo`, `xargs` and `sh -c`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from forge_agent.guard.shell_parser import ProgramCall, ShellParseError, parse_calls

MAX_DEPTH = 8

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "su", "script", "flock"}
# A wrapper -> its options that take a value, and how many words of its own come after them.
_WRAPPERS: dict[str, tuple[str, int]] = {
    **dict.fromkeys(("nohup", "setsid", "busybox", "builtin", "unbuffer", "coproc"), ("", 0)),
    "command": ("", 0),
    "exec": ("-a", 0),
    "env": ("-u -C --unset --chdir", 0),
    "sudo": ("-u -g -h -p -C -D --user --group", 0),
    "doas": ("-u", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "time": ("-f -o", 0),
    "stdbuf": ("-i -o -e", 0),
    "strace": ("-o -e -p", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "taskset": ("", 1),
    "chroot": ("", 1),
    "xargs": ("-I -n -P -d -a -L -s -E", 0),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with", 0),
    "uv run": ("--with --python -p --project", 0),
    "poetry run": ("", 0),
    "pnpm exec": ("", 0),
    "docker exec": ("-e -u -w", 1),
}


def find_all_calls(script: str, variables: dict[str, str], depth: int = 0) -> Iterator[ProgramCall]:
    """Yield every call, wrapped or not, with the program's base name as its first word."""
    for invocation in parse_calls(script, variables):
        yield from _unwrap(invocation, variables, depth)


def _unwrap(call: ProgramCall, variables: dict[str, str], depth: int) -> Iterator[ProgramCall]:
    if depth > MAX_DEPTH:
        raise ShellParseError
    if call.words:
        program, *rest = call.words
        call = replace(call, words=[PurePosixPath(program).name or program, *rest])
    yield call
    for script in _find_inner_scripts(call):
        yield from find_all_calls(script, variables | call.env, depth + 1)
    for inner in _find_inner_calls(call):
        yield from _unwrap(inner, variables, depth + 1)


def _find_inner_scripts(call: ProgramCall) -> Iterator[str]:
    program, *rest = call.words or [""]
    if program == "eval":
        yield " ".join(rest)
    elif program in ("watch", "parallel"):
        yield " ".join(_skip_options(rest, ("-n", "-j"), 0))
    elif program == "trap" and rest:
        yield rest[0]
    elif program == "alias":
        yield from (word.partition("=")[2] for word in rest)
    elif program == "env":
        split = re.search(r"(?:^| )(?:-[iv0]*S|--split-string=?)(.*)", " ".join(rest), re.S)
        yield from split.groups() if split else ()
    elif program in _SHELLS:
        flags = [at for at, word in enumerate(rest) if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word)]
        yield from _skip_options(rest[flags[0] + 1 :], ("-o",), 0)[:1] if flags else [call.stdin]
    elif program == "git":
        for word in rest:
            if alias := re.fullmatch(r"alias\.[\w-]+=(.+)", word):
                yield alias[1][1:] if alias[1].startswith("!") else f"git {alias[1]}"
        if "foreach" in rest:
            yield " ".join(_skip_options(rest[rest.index("foreach") + 1 :], (), 0))


def _find_inner_calls(call: ProgramCall) -> Iterator[ProgramCall]:
    words = call.words
    if words[:1] == ["find"]:
        for at in (at for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")):
            yield replace(call, words=[w for w in words[at + 1 :] if w not in (";", "+")])
    size = 2 if " ".join(words[:2]) in _WRAPPERS else 1
    only_looks_up = words[:2] in (["command", "-v"], ["command", "-V"])
    if " ".join(words[:size]) in _WRAPPERS and not only_looks_up:
        valued, own = _WRAPPERS[" ".join(words[:size])]
        inner, env = _skip_options(words[size:], tuple(valued.split()), own), dict(call.env)
        while inner and re.match(r"\w+=", inner[0]):
            name, _, env[name] = inner.pop(0).partition("=")
        if words[0] == "xargs" and inner:
            inner += call.stdin.split()
        if inner:
            yield replace(call, words=inner, env=env)


def _skip_options(words: list[str], valued: tuple[str, ...], own: int) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued else 1
    return words[at + own :]
