"""Gather a repository's gates from all of its files, each tool once."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from harness.base.text import one_line
from harness.config.repo_config import RepoConfig
from harness.languages.project import name_apart
from nexus.onboarding.gates.conversion import convert, identify, is_gate_name
from nexus.onboarding.gates.expansion import TASK_READERS, FoundCommand, ScriptExpander
from nexus.onboarding.gates.installing import ToolInstaller
from nexus.onboarding.gates.pre_commit import read_hooks
from nexus.onboarding.gates.records import Gate, LeftOutGate, Objection, RepositoryFiles, Script
from nexus.onboarding.gates.tools import TOOLS, find_tool
from nexus.onboarding.gates.workflows import read_workflows

MAX_GATES = 20
_CALLS = {"npm": "npm run", "tox": "tox -e", "nox": "nox -s"}  # others take just the name
_GENERAL_TASKS = {"test", "check", "checks", "ci", "verify", "validate", "static", "pep8"}
_TOOL_NAMES = {tool.name for tool in TOOLS}
_SHIPS = re.compile(
    r"(?<![\w./-])(publish|deploy|release|upload|push|semantic-release|goreleaser|scp|ssh"
    r"|kubectl|terraform apply)(?![\w/-])|\b(deploy|publish|release|upload)[\w-]*\.\w+\b"
)
_PRINTS = ("echo", "printf")


class DiscoveredGates(NamedTuple):
    new: list[Gate]
    left_out: list[LeftOutGate]
    covered: list[Gate]  # the configuration has a check for each already


def discover_gates(files: RepositoryFiles, config: RepoConfig) -> DiscoveredGates:
    """What CI runs comes first, then hooks, then tasks. The first to name a tool decides on it."""
    expander, installer = ScriptExpander(files), ToolInstaller(files, config.setup)
    existing = (Script(check.run, "", check.cwd) for check in config.checks)
    covered = {identify(found) for script in existing for found in expander.expand(script)}
    gates: dict[tuple[str, str], Gate] = {}
    left_out: list[LeftOutGate] = []
    tasks = ([script] for script in _list_task_calls(expander))
    for scripts in read_workflows(files), read_hooks(files), *tasks:
        settled = {g.key for g in gates.values()} | {x.key for x in left_out if x.is_final}
        for script in scripts:
            for found in _convert_all(script, expander, installer):
                if isinstance(found, LeftOutGate):
                    left_out.append(found)
                elif found.key not in settled:
                    # One call stands for those that differ from it only in a version.
                    call = re.sub(r"\d", "", found.check.format or found.check.run)
                    gates.setdefault((found.key, call), found)
    taken = covered | {gate.key for gate in gates.values()}
    left_out = [*{x[:2]: x for x in reversed(left_out) if x.key not in taken}.values()][::-1]
    old = {check.name for check in config.checks if check.lint}
    is_covered = {g: g.key in covered or g.check.name in old for g in gates.values()}
    new = _name_apart([gate for gate in is_covered if not is_covered[gate]], config)
    too_many = f"the limit is {MAX_GATES} gates"
    left_out += [gate.leave_out(too_many) for gate in new[MAX_GATES:]]
    return DiscoveredGates(new[:MAX_GATES], left_out, [g for g in is_covered if is_covered[g]])


def _list_task_calls(expander: ScriptExpander) -> list[Script]:
    """Call each task that may hold gates. One that checks comes before one that rewrites."""
    calls = [
        (name, _CALLS.get(runner, runner))
        for runner in TASK_READERS
        for name in expander.get_tasks(runner)
        if is_gate_name(name) or _may_hold_tools(name)
    ]
    calls.sort(key=lambda pair: bool(re.search("fix|write|(fmt|format)$", pair[0])))
    return [Script(f"{call} {shlex.quote(name)}", "") for name, call in calls]


def _may_hold_tools(task: str) -> bool:
    """Whether known tools are looked for in this task, although its other commands are no gates."""
    parts = task.split("-")
    return parts[-1] in _GENERAL_TASKS or bool({task, *parts} & _TOOL_NAMES)


def _convert_all(
    script: Script | LeftOutGate, expander: ScriptExpander, installer: ToolInstaller
) -> Iterator[Gate | LeftOutGate]:
    if isinstance(script, LeftOutGate):
        yield script
        return
    commands = list(expander.expand(script))
    if shipping := next(filter(_ships, commands), None):
        why = f"it runs together with `{one_line(shipping.command.text, 60)}`"
        objection = Objection(f"{why}, which may deploy or publish", is_final=False)
        commands = [
            each._replace(script=replace(each.script, objection=each.script.objection or objection))
            for each in commands
        ]
    yield from filter(None, (convert(command, installer) for command in commands))


def _ships(found: FoundCommand) -> bool:
    command = found.command
    if command.program in _PRINTS or find_tool([command.program, *command.words[1:]]):
        return False
    return bool(_SHIPS.search(" ".join([command.program, *command.words[1:], found.script.task])))


def _name_apart(gates: list[Gate], config: RepoConfig) -> list[Gate]:
    checks = name_apart((gate.check for gate in gates), config.checks)
    return [replace(gate, check=check) for gate, check in zip(gates, checks, strict=True)]
