"""Lint problems, and the check that the commands, states and roles which a text names exist."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.base.record import Record
from harness.base.text import one_line
from harness.config.parsing import did_you_mean
from harness.prompts.templates import PromptTemplate
from harness.tickets.change import SETTABLE_STATES


class LintProblem(Record):
    code: str
    message: str
    path: str
    line: int | None = None

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        return f"{one_line(self.path)}{line}: {self.message}"


@dataclass(frozen=True)
class KnownPromptNames:
    """The names that a library may refer to."""

    templates: Sequence[PromptTemplate]
    commands: Mapping[str, Collection[str]]  # of the harness, each with its options
    states: Collection[str]
    gates: Collection[str]
    roles: Collection[str]
    steps: Collection[str]


_COMMAND = re.compile(r"openflows-harness[ \t]+([a-z][\w-]*)(?:[ \t]+([a-z][\w|-]*))?([^`;&]*)")
_QUOTED = re.compile(r"\"[^\"]*\"?|'[^']*'?|\s\|.*|\$\(.*")
_OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
_STATE = re.compile(r"(?:`|harness )status set[ \t]+([a-z][\w|-]*)")
_GATE = re.compile(r"(?:`|harness )gate [a-z|]+[^`]*?--phase[ =]([a-z][\w-]*)")
# In prose, a role is in capitals or in backticks, or is all that follows "hand off to".
_HANDED = r"(?i:\bhand(?:s|ed|ing)?(?:[ -]?(?:off|over|back)| (?:\w+ ){0,2}\w+)? to (?:the )?)"
_HAND_OFF = re.compile(
    rf"{_HANDED}(?:`([A-Za-z_]+)`|([A-Z][A-Z_]+)\b)"
    r"|(?i:\bhand(?:s|ed|ing)?(?: \w+){0,2}?[ -]?off to (?:the )?([a-z_]+)\b)"
)
_NOT_ROLES = {"a", "an", "another", "human", "maintainer", "operator", "person", "platform", "you"}
_ROLE_SYNONYMS = {"reviewer", "critic", "developer", "product", "ci"}


def lint_prose(path: str, text: str, vocabulary: KnownPromptNames) -> Iterator[LintProblem]:
    for number, line in enumerate(text.split("\n"), start=1):
        for code, message in _lint_line(line[:10_000], vocabulary):
            yield LintProblem(code=code, message=message, path=path, line=number)


def _lint_line(line: str, vocabulary: KnownPromptNames) -> Iterator[tuple[str, str]]:
    for group, verbs, rest in _COMMAND.findall(line):
        for complaint in _lint_command(group, verbs, rest, vocabulary):
            yield "unknown-command", complaint
    for state in (state for states in _STATE.findall(line) for state in states.split("|")):
        if state and state not in SETTABLE_STATES:
            yield "unknown-state", _describe_unknown_name("state", state, SETTABLE_STATES)
    for gate in _GATE.findall(line):
        if gate not in vocabulary.gates:
            yield "unknown-state", _describe_unknown_name("gate", gate, vocabulary.gates)
    for role in ("".join(names).lower() for names in _HAND_OFF.findall(line)):
        if role not in {*vocabulary.roles, *_NOT_ROLES, *_ROLE_SYNONYMS}:
            yield "unknown-role", _describe_unknown_name("role", role, vocabulary.roles)


def _lint_command(group: str, verbs: str, rest: str, vocabulary: KnownPromptNames) -> Iterator[str]:
    commands = vocabulary.commands
    if not verbs and any(name.startswith(f"{group} ") for name in commands):
        return
    for name in (f"{group} {verb}".strip() for verb in verbs.rstrip("|").split("|")):
        if name not in commands:
            yield _describe_unknown_name("harness command", name, commands)
        elif name != "script run":  # whose options are the script's
            for option in _OPTION.findall(_QUOTED.sub("", rest).partition(". ")[0]):
                if option not in (*commands[name], "--help") and "|" not in verbs:
                    hint = did_you_mean(option, commands[name])
                    yield f"`{name}` has no option `{option}`{hint}."


def _describe_unknown_name(what: str, name: str, known: Collection[str]) -> str:
    return f"there is no {what} `{name[:80]}`{did_you_mean(name[:80], known)}."
