"""Find where a check starts its test runner, directly or behind `npm test`, `make` or a script."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from harness.checks.commands import MAKEFILE, PACKAGE, ShellText, follow_command
from harness.config.repo_config import Check
from harness.languages.catalog import RUNNERS
from harness.languages.project import FileReader
from harness.languages.runners import SelectedName, TestRunner

_MAX_OPTION_CHARACTERS = 50_000  # Linux refuses an argument of 128 KiB, and quoting adds to it
_SEVERAL_COMMANDS = re.compile(r"[;&|\n]")
_NO_COMMAND = re.compile(r"(?m)^[ \t]*(#.*|set -\w+( pipefail)?)$")


@dataclass(frozen=True)
class Invocation:
    check: Check
    parts: Sequence[ShellText]  # the check's command, and all that it starts
    runner: TestRunner | None = None  # None if it cannot be known
    start: ShellText | None = None  # the part that starts the runner

    @classmethod
    def find(cls, check: Check, read: FileReader) -> "Invocation":
        parts = follow_command(check.run, check.cwd, read)
        starts = ((each, part) for part in parts for each in RUNNERS if each.find_in(part.source))
        return cls(check, parts, *next(starts, (None, None)))

    @property
    def commands(self) -> str:
        return "\n".join(part.commands for part in self.parts)

    @property
    def runs_only_the_runner(self) -> bool:
        """Whether the runner's exit status is all that can fail the check."""
        commands = (_NO_COMMAND.sub("", part.commands).strip() for part in self.parts)
        is_a_chain = self.start == self.parts[-1] and self._has_one_task_each
        return is_a_chain and not any(map(_SEVERAL_COMMANDS.search, commands))

    @property
    def _has_one_task_each(self) -> bool:
        """False if there is a `pretest` script, say, or a second target."""
        return len({part.path for part in self.parts}) == len(self.parts)

    def select(
        self, names: Sequence[SelectedName], read: FileReader
    ) -> tuple[Check, dict[str, bytes]]:
        """Return the check, and the files to overlay, with which only these tests run.

        Both are left as they are if the runner is unknown or started inside quotes, as with
        `sh -c`, or if the names do not fit in a command.
        """
        if not (names and self.runner and self.start):
            return self.check, {}
        _, path, source = self.start
        at, options = self.runner.render_options(source, names)
        if len(options.encode()) > _MAX_OPTION_CHARACTERS or _ends_in_quotes(source[:at]):
            return self.check, {}
        name = posixpath.basename(path)
        edited = source[:at] + (options.replace("$", "$$") if name == MAKEFILE else options)
        edited += source[at:]
        if not path:
            return self.check.replace(run=edited), {}
        if name != PACKAGE:
            return self.check, {path: read(path).replace(source, edited).encode()}
        manifest = json.loads(read(path))
        scripts = {k: edited if v == source else v for k, v in manifest["scripts"].items()}
        return self.check, {path: json.dumps(manifest | {"scripts": scripts}, indent=2).encode()}


def _ends_in_quotes(shell: str) -> bool:
    try:
        shlex.split(shell.rpartition("\n")[2])
    except ValueError:
        return True
    return False
