"""A command as a repository's files give it, and the gate that is made of it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness.config.repo_config import Check
from harness.languages.project import FileReader

GateKind = Literal["formatter", "linter", "type checker"]


@dataclass(frozen=True)
class RepositoryFiles:
    paths: Collection[str]
    read: FileReader

    def find(self, *names: str) -> str:
        """Return the first of these paths that exists, or nothing."""
        return next((name for name in names if name in self.paths), "")


class Objection(NamedTuple):
    reason: str
    # Whether it is about the tool, which another file therefore cannot bring back.
    is_final: bool = True


@dataclass(frozen=True)
class Script:
    """Shell text of a CI step, a hook or a task, and what surrounds it."""

    text: str
    source: str  # the file in which a person would look for it
    cwd: str = "."
    task: str = ""  # the name of the innermost task
    runner: str = ""  # of that task, such as `npm` or `make`
    requirements: tuple[str, ...] = ()  # what pip or npm is given before it runs
    variables: tuple[str, ...] = ()  # as `NAME=value`, quoted for a shell
    objection: Objection | None = None
    has_secrets: bool = False  # its job or its workflow has some in its environment
    alias: str = ""  # the script of package.json that is exactly this text
    files: str = ""  # for a hook: a command that prints the files to give it, each ended by NUL
    is_isolated: bool = False  # it runs without the project's packages, as a hook does


class InstallStep(NamedTuple):
    """A part of `setup`. Steps with the same command are merged into one."""

    command: str
    packages: tuple[str, ...] = ()  # its arguments, not yet quoted


@dataclass(frozen=True)
class Gate:
    check: Check
    kind: GateKind
    source: str
    key: str  # the same for each mention of one tool
    install: tuple[InstallStep, ...] = ()
    programs: tuple[str, ...] = ()  # that the machine must have
    remark: str = ""
    files: str = ""  # as a script's

    def leave_out(self, reason: str) -> "LeftOutGate":
        return LeftOutGate(self.check.name, self.source, reason)


class LeftOutGate(NamedTuple):
    name: str
    source: str
    reason: str
    key: str = ""
    is_final: bool = True
