"""Turn one command into a gate, or say why it cannot be one. Most commands are neither."""

import re

from pydantic import ValidationError

from harness.base.text import one_line, slugify
from harness.config.repo_config import Check
from nexus.onboarding.gates.expansion import FoundCommand
from nexus.onboarding.gates.installing import ToolInstallation, ToolInstaller
from nexus.onboarding.gates.records import Gate, GateKind, LeftOutGate, Objection, Script
from nexus.onboarding.gates.tools import Tool, find_tool
from nexus.onboarding.gates.workflows import MAY_FAIL

_WORDS = (
    r"lint(ers?|ing)?|(code[-_]?)?style|fmt|format(ting)?|types?|typing|type-?check|tsc|vet|qa"
    r"|spell(ing)?"
)
# The name of a task whose commands are gates, whatever programs they call.
_GATE_NAME = re.compile(rf"((test|check|ci|run)[-:_]?)?({_WORDS})([-:_]?(check|ci|all)|[-:_].+)?")
_REWRITES = re.compile(r"fix|write|watch|staged|gen|build|^(fmt|format)(?!.*(check|ci|verify))")
_HOUSEKEEPING = re.compile(
    r"echo|printf|cd|set|export|exit|true|:|test|\[|mkdir|rm|cp|mv|touch|cat|ls|which|command|\."
    r"|source|git|pip3?|uv|poetry|pipx|install|apt(-get)?|sudo|rustup|curl|wget|pre-commit|prek"
    r"|make|just|tox|nox|npm (ci|i|install)|go (install|get|mod|version)|bundle|composer install"
)
_ONLY_ASKS = {"--version", "-V", "--help", "-h", "--init", "--watch", "--install-types"}
_EXPANDS = re.compile(r"\$(?!\(git ls-files[^$`)]*\)|\{?PWD\b)|`")
_LISTS_WITH_STATUS_0 = ("gofmt", "gofumpt", "goimports")


def is_gate_name(name: str) -> bool:
    return bool(_GATE_NAME.fullmatch(name.lower()))


def identify(found: FoundCommand) -> str:
    """Return a key that is the same for each mention of one tool, or of one unknown command."""
    command = found.command
    known = find_tool([command.program, *command.words[1:]])
    return f"{command.cwd}:{known[0].name if known else ' '.join(command.words)}"


def convert(found: FoundCommand, installer: ToolInstaller) -> Gate | LeftOutGate | None:
    command = found.command
    try:
        if known := find_tool([command.program, *command.words[1:]]):
            return _convert_tool(found, *known, installer)
        return _convert_own_command(found, installer)
    except ValidationError:
        return _leave_out(command.program, found, Objection("no check can hold its command"))


def _convert_tool(
    found: FoundCommand, tool: Tool, arguments: list[str], installer: ToolInstaller
) -> Gate | LeftOutGate | None:
    command, written, script = found
    if {"--version", "--help"} & {*arguments} or (tool.origin == "npm" and "--watch" in arguments):
        return None
    # These compile as well, so a call that would write files counts only in a task for checking.
    compiles = tool.program.endswith(("tsc", "tsgo")) and "--noEmit" not in arguments
    if compiles and re.search(r"build|compile|prepare|prepack|dist|bundle|dev", script.task):
        return None
    kept = tool.strip_modes(arguments)
    if only_lists := tool.program in _LISTS_WITH_STATUS_0:
        options = [word for word in kept if word == "-s"]
        kept = [*options, "."] if _EXPANDS.search(" ".join(kept)) or kept == options else kept
    objection = _find_objection(found, kept, is_whole=only_lists)
    if "--exit-zero" in kept:
        objection = MAY_FAIL
    if objection:
        return _leave_out(tool.name, found, objection)

    if tool.origin == "project":
        plan = ToolInstallation(" ".join(written.words[: -len(command.words) + 1 or None]))
    else:
        plan = installer.plan(tool, script, command.cwd)

    def render(options: tuple[str, ...]) -> str:
        words = [plan.call, *tool.command.split()[1:], *options, *kept]
        return _give_files(script, " ".join(words))

    run = render(tool.checks)
    if only_lists:
        run = f'files=$({run}) && echo "$files" && [ -z "$files" ]'
    elif plan.is_the_projects and _has_alias(found) and _only_reports(tool, arguments):
        run = installer.choose_manager(command.cwd).render_script(script.alias)
    rewrite = render(tool.writes) if tool.kind == "formatter" else ""
    check = Check(name=tool.name, run=run, cwd=command.cwd, lint=True, format=rewrite)
    return _build_gate(check, tool.kind, found, plan)


def _only_reports(tool: Tool, arguments: list[str]) -> bool:
    return set(arguments) - set(tool.strip_modes(arguments)) == set(tool.checks)


def _has_alias(found: FoundCommand) -> bool:
    """Whether calling the script by its name does the same. CI may have set variables for it."""
    return bool(found.script.alias) and found.script.variables == found.command.variables


def _convert_own_command(
    found: FoundCommand, installer: ToolInstaller
) -> Gate | LeftOutGate | None:
    command, written, script = found
    is_a_hook = script.source.startswith(".pre-commit")
    names = (command.program, " ".join([command.program, *command.words[1:2]]))
    is_a_chore = command.is_nested or any(map(_HOUSEKEEPING.fullmatch, names))
    is_a_chore = is_a_chore or command.words[0].startswith("$(")  # such as make's `$(info ...)`
    if is_a_chore or not (is_gate_name(script.task) or is_a_hook) or _ONLY_ASKS & {*command.words}:
        return None
    name = slugify(script.task, 40) or "lint"
    objection = _find_objection(found, list(command.words))
    if _REWRITES.search(script.task) or {"--fix", "--write"} & {*command.words}:
        objection = Objection(f"`{one_line(command.text, 60)}` may rewrite files", is_final=False)
    elif script.has_secrets:
        objection = Objection("its job is given a secret, which it may need")
    elif is_a_hook and not is_gate_name(script.task):
        objection = Objection("nothing shows that this hook is a linter")
    if objection:
        return _leave_out(name, found, objection)
    plan = installer.plan_own_command(script, command.cwd)
    if _has_alias(found):
        manager = installer.choose_manager(command.cwd)
        run, plan = manager.render_script(script.alias), plan._replace(programs=manager.programs)
    else:
        # With its launchers, unless the environment that they would make is made by `setup`.
        is_a_module = written.words[-len(command.words) - 1 :][0] == "-m"
        own = ("python", "-m", *command.words) if is_a_module else command.words
        words = own if plan.steps else written.words
        run = _give_files(script, " ".join(words), plan.call)
    kind: GateKind = "type checker" if re.search("typ|tsc", name) else "linter"
    return _build_gate(Check(name=name, run=run, cwd=command.cwd, lint=True), kind, found, plan)


def _find_objection(
    found: FoundCommand, words: list[str], *, is_whole: bool = False
) -> Objection | None:
    """`is_whole` says that the command means the same without the shell code around it."""
    command, _, script = found
    if script.objection:
        return script.objection
    unquoted = re.sub(r"'[^']*'", "", " ".join([*script.variables, *words]))
    if _EXPANDS.search(unquoted) or re.search(r"^(/|~|\.\.)|\$", command.cwd):
        return Objection("it depends on a value that is known only when it runs", is_final=False)
    if command.is_nested and not is_whole:
        return Objection("it is one part of a longer shell command", is_final=False)
    return None


def _give_files(script: Script, call: str, path: str = "") -> str:
    words = [path, *script.variables, "xargs -0r" if script.files else "", call]
    command = " ".join(filter(None, words))
    return f"{script.files} | {command}" if script.files else command


def _leave_out(name: str, found: FoundCommand, objection: Objection) -> LeftOutGate:
    source = found.script.source
    return LeftOutGate(name, source, objection.reason, identify(found), objection.is_final)


def _build_gate(check: Check, kind: GateKind, found: FoundCommand, plan: ToolInstallation) -> Gate:
    source, files, key = found.script.source, found.script.files, identify(found)
    return Gate(check, kind, source, key, plan.steps, plan.programs, plan.remark, files)
