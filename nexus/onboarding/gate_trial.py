"""Install and run each gate on the base, to learn which can be checks."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from harness.base.text import format_list, one_line, printable
from harness.checks.execution import execute_check
from harness.checks.formatting import as_formatter
from harness.config.repo_config import Check, RepoConfig
from harness.sandbox.protocol import OutputBuffer
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import WorkspaceClone
from nexus.onboarding.gates.installing import extend_setup
from nexus.onboarding.gates.records import Gate, InstallStep, LeftOutGate

# Says what is about to be done, and that it is still going on for as long as the block lasts.
Progress = Callable[[str], AbstractContextManager[None]]
MAX_GATE_SECONDS = 600
_NOT_FOUND = 127
_NAMES_AN_ERROR = re.compile(r"(?i)\berrors?\b|error:")  # and not a quoted line of code


@dataclass
class GateTrial:
    clone: WorkspaceClone  # in which `setup` has run
    config: RepoConfig
    progress: Progress
    _failures: dict[InstallStep, str] = field(default_factory=dict)  # "" for a step that worked

    def try_gates(self, gates: list[Gate]) -> Iterator[Gate | LeftOutGate]:
        self._run_git("git add --update")  # so that what `setup` has edited is no gate's doing
        for gate in gates:
            with self.progress(f"Trying `{gate.check.name}`, from {gate.source}"):
                reason = self._find_fault(gate)
            yield gate.leave_out(reason) if reason else gate

    def _find_fault(self, gate: Gate) -> str:
        check = gate.check
        if gate.files and not self._run(check.replace(run=gate.files)).whole_output:
            return "it has no files to check"
        if failure := next(filter(None, map(self._install, gate.install)), ""):
            return failure
        result, rewritten = self._run(check), self._undo_edits()
        if not result.is_green:
            return describe_failure(result)
        if check.format and not rewritten:
            result, rewritten = self._run(as_formatter(check)), self._undo_edits()
        if rewritten:
            return f"it rewrites {format_list(rewritten, 3)} on the base"
        return "" if result.is_green else f"as a formatter, {describe_failure(result)}"

    def _install(self, step: InstallStep) -> str:
        if step not in self._failures:
            is_done = extend_setup(self.config.setup, [step]) == self.config.setup
            setup = "" if is_done else extend_setup("", [step])
            failure = self.clone.set_up(self.config.replace(setup=setup))
            self._run_git("git add --update")
            if failure and failure.refused:
                self._failures[step] = (
                    f"installing it needs to reach {format_list(failure.refused)}"
                )
            else:
                why = failure and f"it could not be installed: {_pick_line(failure.output)}"
                self._failures[step] = why or ""
        return self._failures[step]

    def _run(self, check: Check) -> CheckResult:
        limited = check.replace(timeout_seconds=MAX_GATE_SECONDS)
        return execute_check(self.clone, limited, self.config)

    def _undo_edits(self) -> list[str]:
        edited = self._run_git("git diff -z --name-only; git checkout --quiet -- .")
        return edited.split("\0")[:-1]

    def _run_git(self, script: str) -> str:
        output = OutputBuffer()
        self.clone.run_script(script, stdout=output, stderr=OutputBuffer())
        return output.text


def describe_failure(result: CheckResult) -> str:
    if result.problem:
        return result.problem
    what = "it cannot be started" if result.status == _NOT_FOUND else "it fails on the base"
    return f"{what}: {_pick_line(result.output) or f'exit status {result.status}'}"


def _pick_line(output: str) -> str:
    """Pick the line that best says what went wrong."""
    lines = [line for line in printable(output).splitlines() if any(map(str.isalpha, line))]
    errors = (line for line in lines if _NAMES_AN_ERROR.search(line))
    return one_line(next(errors, lines[-1] if lines else ""), 160)
