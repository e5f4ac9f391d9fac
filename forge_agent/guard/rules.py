"""The commands that FORGE may not run, each with advice on what to do instead."""

import re
from collections.abc import Iterator
from itertools import pairwise
from subprocess import SubprocessError
from typing import NamedTuple

from forge_agent.guard import limited_process
from forge_agent.guard.shell_parser import UNKNOWN, ProgramCall, ShellParseError, resolve_path
from forge_agent.guard.wrappers import find_all_calls
from harness.sandbox.protocol import HOME, REPO

MAX_COMMAND_CHARACTERS = 200_000
_MAX_IN_PROCESS_CHARACTERS = 500
_EXPANSION = re.compile(r"[${]")


class GuardRule(NamedTuple):
    name: str
    advice: str

    def __str__(self) -> str:
        return f"Refused by the rule {self.name}: {self.advice}"


REDIS = GuardRule(
    "direct-redis",
    "the store is reached only through `openflows-harness`. Try `openflows-harness status get`.",
)
PUSH = GuardRule(
    "forced-push",
    "branches are never forced or deleted. Commit, then run `openflows-harness pr opened`.",
)
HOOKS = GuardRule("skipped-git-hooks", "let the hooks run, and mend what they object to.")
DESTRUCTIVE = GuardRule(
    "destructive",
    "this would destroy the repository, the home folder or the system. Name the files that "
    "you mean, or use `git restore` to undo edits.",
)
UNREADABLE = GuardRule(
    "unreadable",
    "the guard cannot parse this. Check its quoting, or split it into simpler commands.",
)

_REDIS_PROGRAM = re.compile(r"(redis|valkey|keydb)-(cli|benchmark)|iredis|rq|rqinfo")
_REDIS_ADDRESS = re.compile(r"^(rediss?|valkey)://|(^|[:/])6379(/|$)|redis[\w-]*\.sock")
_REDIS_IN_CODE = re.compile(
    r"""\b(import|from)\s+(redis|valkey)\b|(require|import)\(?\s*["'](io)?redis["']"""
)
_NETWORK_PROGRAMS = {"nc", "ncat", "netcat", "socat", "telnet", "curl"}
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl")
_DISK = re.compile(r"/dev/([shv]d[a-z]|xvd|nvme|mmcblk|disk|mapper|md\d|dm-|k?mem$)")
_DESTRUCTIVE_PROGRAM = re.compile(
    r"mkfs(\..+)?|mke2fs|wipefs|blkdiscard|shutdown|reboot|poweroff|halt"
)
_SYSTEM = re.compile(r"/(bin|boot|dev|etc|lib\w*|opt|proc|sbin|sys|usr)(/.*)?|/(home|root|var|run)")
# A repository inside the repository is a test's, or a dependency's.
_SCRATCH = re.compile(rf"/(tmp|var/tmp|dev/shm)/|{REPO}/(?!\.git(/|$))")
_FIND_FILTER = re.compile(r"-i?(name|path|regex)|-empty|-size|-[mc](time|min)|-newer")

_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# The rest of a cluster, as in `-mno` or `-uno`, is the value of such an option.
_SHORT_VALUED = {"commit": "mFCctSu", "push": "o"}
_TAKES_TEXT = ("--message", "--file", "--author", "--trailer", "--push-option")
_HOOK_SWITCHES = {"HUSKY": "0", "LEFTHOOK": "0", "HUSKY_SKIP_HOOKS": "1"}


def check_command(command: str, *, own_redis: bool = False, cwd: str = REPO) -> GuardRule | None:
    """Return the rule that a command breaks. `own_redis`: the repository has a Redis service."""
    if len(command) > MAX_COMMAND_CHARACTERS:
        return UNREADABLE
    # Most commands are short and expand to nothing more, so they need not wait for a process.
    if len(command) + len(cwd) <= _MAX_IN_PROCESS_CHARACTERS and not _EXPANSION.search(command):
        return find_broken_rule(command, own_redis, cwd)
    try:
        found = limited_process.run(command, own_redis, cwd)
    except SubprocessError:
        return UNREADABLE
    return GuardRule(*found) if found else None


def find_broken_rule(command: str, own_redis: bool = False, cwd: str = REPO) -> GuardRule | None:
    """Check a command in this process, with no limit on time or memory."""
    variables = {"HOME": HOME, "PWD": cwd, "IFS": " "}
    try:
        for call in find_all_calls(command, variables):
            if _uses_redis(call) and not own_redis:
                return REDIS
            if _is_destructive(call):
                return DESTRUCTIVE
            if call.words[:1] == ["git"] and (rule := _check_git(call, variables | call.env)):
                return rule
    except (ShellParseError, RecursionError):
        return UNREADABLE
    return None


def _uses_redis(call: ProgramCall) -> bool:
    program, *rest = call.words or [""]
    if any(path.startswith("/dev/tcp/") and _REDIS_ADDRESS.search(path) for path in call.writes):
        return True
    if program in _NETWORK_PROGRAMS:
        return any(map(_REDIS_ADDRESS.search, rest))
    if _INTERPRETER.fullmatch(program):
        inline = [code for flag, code in pairwise(rest) if flag in ("-c", "-e")]
        code = inline or [call.stdin if set(rest) <= {"-"} else ""]
        return any(_REDIS_IN_CODE.search(line) for text in code for line in _split_statements(text))
    return bool(_REDIS_PROGRAM.fullmatch(program))


def _split_statements(code: str) -> Iterator[str]:
    """Split code into statements, without those that only print or write text."""
    return (s for s in re.split(r"[;\n]", code) if not re.search(r"print|write|\.log\(", s))


def _is_destructive(call: ProgramCall) -> bool:
    cwd = call.cwd
    program, *rest = call.words or [""]
    options = [word for word in rest if word.startswith("-")]
    targets = [word for word in rest if not word.startswith("-")]
    recursive = any(re.fullmatch(r"-[a-zA-Z]*[rR][a-zA-Z]*|--r[a-z]*", o) for o in options)
    if (
        call.recurses
        or _DESTRUCTIVE_PROGRAM.fullmatch(program)
        or any(map(_DISK.match, call.writes))
    ):
        return True
    match program:
        case "rm":
            return recursive and any(_is_vital(target, cwd) for target in targets)
        case "chmod" | "chown" | "chgrp":
            return recursive and any(_is_vital(target, cwd, tree=False) for target in targets[1:])
        case "mv":
            if "-t" in rest[:-1]:  # the destination is then the word after it
                targets = [*(w for flag, w in pairwise(["", *rest]) if flag != "-t"), ""]
            return any(_is_vital(target, cwd) for target in targets[:-1] if "*" not in target)
        case "dd":
            return any(word.startswith("of=") and _DISK.match(word[3:]) for word in rest)
        case "shred" | "tee" | "fdisk" | "parted":
            return any(map(_DISK.match, targets))
        case "find":
            deletes = "-delete" in rest or ("-exec" in rest and "rm" in rest)
            has_filter = any(map(_FIND_FILTER.fullmatch, options))
            start = rest[0] if rest and not rest[0].startswith("-") else "."
            return deletes and _is_vital(start, cwd, tree=not has_filter)
        case "kill":
            return rest[1:][-1:] == ["-1"]
    return False


def _is_vital(target: str, cwd: str, *, tree: bool = True) -> bool:
    """Whether a path is the system, the home folder or, if `tree` is set, the repository."""
    path = resolve_path(re.sub(r"(^|/)\.?\*+/?$", r"\1", target) or ".", cwd)
    if not target or UNKNOWN in path:
        # If the variable is empty, "$X/*" is the root.
        return re.fullmatch(rf"{UNKNOWN}/\*", target) is not None
    if _SCRATCH.match(path):
        return False
    own = path == REPO or bool(re.search(r"(^|/)\.git(/(objects|refs))?$", path))
    return path in ("/", "/workspace", HOME) or bool(_SYSTEM.fullmatch(path)) or (own and tree)


def _check_git(call: ProgramCall, env: dict[str, str]) -> GuardRule | None:
    words, at = call.words, 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_VALUED else 1
    command, rest = "".join(words[at : at + 1]), words[at + 1 :]
    settings = " ".join([*words[:at], *(v for k, v in env.items() if k.startswith("GIT_CONFIG"))])
    long, short, operands = _parse_git_options(rest, _SHORT_VALUED.get(command, "m"))

    def has(option: str, shortest: int) -> bool:  # git takes any unambiguous beginning
        return any(len(given) >= shortest and option.startswith(given) for given in long)

    if command == "push":
        forces = any(given.startswith("--for") for given in long) or "f" in short
        deletes = has("--delete", 4) or has("--mirror", 3) or has("--prune", 5) or "d" in short
        deletes = deletes or re.search(r"remote\..*\.(mirror|push=[+:])", settings) is not None
        if forces or deletes or any(re.match(r"[+:].", word) for word in operands):
            return PUSH
    if command in ("commit", "push", "merge", "rebase", "am", "pull", "cherry-pick"):
        switched_off = "SKIP" in env or _HOOK_SWITCHES.items() & env.items()
        if has("--no-verify", 9) or switched_off or "core.hookspath" in settings.lower():
            return HOOKS
    sets_hooks = [word.lower() for word in operands[-2:-1]] == ["core.hookspath"]
    if command == "config" and sets_hooks and operands[0] != "get":
        return HOOKS
    return HOOKS if command == "commit" and "n" in short else None


def _parse_git_options(words: list[str], valued: str) -> tuple[list[str], str, list[str]]:
    """Return long options, short ones and operands, without values such as a commit message."""
    long, short = [], ""
    operands: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            operands += remaining
        elif word in _TAKES_TEXT:
            next(remaining, None)
        elif word.startswith("--"):
            long.append(word.partition("=")[0])
        elif word.startswith("-"):
            flags, *value = re.split(f"([{valued}])", word[1:], maxsplit=1)
            short += flags
            if value and value[0] not in "Su" and not value[1]:
                next(remaining, None)
        else:
            operands.append(word)
    return long, short, operands
