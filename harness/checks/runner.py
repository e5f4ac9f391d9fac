"""Run a declared check on a tree, in a fresh sandbox with no harness socket.

Results are cached only for the life of the runner, which serves one step or one `review`. A check
depends on the clock, the toolchain and whatever `setup` fetched, and no cache key covers those.
"""

import io
import re
import tarfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from harness.base.disk import DiskLimitExceeded
from harness.base.metrics import CACHE, CHECK_SECONDS
from harness.base.text import tail
from harness.checks.canary import plant_canaries
from harness.checks.reports.common import MalformedReportError
from harness.checks.reports.parser import MAX_REPORT_BYTES, parse_report
from harness.config.repo_config import Check, RepoConfig, writes_report
from harness.git.mirror import GitIdentity
from harness.languages.definitions import DefinedTest
from harness.sandbox.protocol import KILLED, KILLED_HINT, OUT, OutputBuffer, SandboxCommand, ignore
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import SetupFailure, WorkspaceClone, WorkspaceCloneFactory
from harness.workspaces.services import NOT_READY, with_services

_REPORTS = f"{OUT}/reports"
_ENTER = f'rm -rf {_REPORTS} && mkdir {_REPORTS} && cd -- "$1" && exec /bin/sh -c "$2"'
_IN_FOLDER = ("/bin/sh", "-c", _ENTER, "sh")


class _CheckRunKey(NamedTuple):
    check: Check
    tree: str
    repeat: int = 0
    canaries: tuple[str, ...] = ()


@dataclass
class CheckRunner:
    clones: WorkspaceCloneFactory
    config: RepoConfig
    tell: Callable[[str], None] = ignore
    runs: list[float] = field(default_factory=list, init=False)  # seconds, with set-up
    _cache: dict[_CheckRunKey, CheckResult] = field(default_factory=dict, init=False)

    def run(
        self,
        check: Check,
        tree: str,
        base: str,
        label: str,
        *,
        canaries: Sequence[DefinedTest] = (),
        repeat: int = 0,
    ) -> CheckResult:
        """Run `check` on `tree`, a change to the commit `base`. `label` names the run for people.

        A canary is planted beside each test in `canaries`. A new `repeat` number forces a new run.
        """
        key = _CheckRunKey(check, tree, repeat, tuple(test.key for test in canaries))
        self.clones.count(CACHE.sample("result", "hit" if key in self._cache else "miss"))
        if key not in self._cache:
            self.tell(f"Running `{check.name}` on {label}")
            started = time.monotonic()
            self._cache[key] = self._run(check, tree, base, canaries).replace(tree=tree)
            self.runs.append(time.monotonic() - started)
            self.clones.count(CHECK_SECONDS.sample(amount=self.runs[-1]))
        return self._cache[key]

    def get_cached(self, check: Check, tree: str) -> CheckResult | None:
        """Return the result of the first run without canaries, if there has been one."""
        return self._cache.get(_CheckRunKey(check, tree))

    def _run(
        self, check: Check, tree: str, base: str, canaries: Sequence[DefinedTest]
    ) -> CheckResult:
        planted = plant_canaries(self.clones.mirror, tree, canaries)
        for is_last_try in False, True:
            with self._set_up(planted.tree, base) as (clone, failure):
                if not failure:
                    return planted.extract_from(self._execute(clone, check), check)
            if is_last_try or not failure.had_network or failure.refused:
                break
            # A package registry may be down. Then `setup` fails on the base too, which raises.
            with self._set_up(self.clones.mirror.get_tree(base), base):
                pass
        return CheckResult(status=None, problem="`setup` failed", output=str(failure))

    @contextmanager
    def _set_up(self, tree: str, base: str) -> Iterator[tuple[WorkspaceClone, SetupFailure | None]]:
        mirror = self.clones.mirror
        commit = mirror.commit(tree, [base], "The tree under test")
        with self.clones.open(commit, "under-test", GitIdentity.for_role("nexus")) as clone:
            is_the_base = tree == mirror.get_tree(base)
            failure = clone.set_up(self.config, tree, trusted=is_the_base)
            if failure and is_the_base:
                raise failure.to_error()
            yield clone, failure

    def _execute(self, clone: WorkspaceClone, check: Check) -> CheckResult:
        printed, output = OutputBuffer(MAX_REPORT_BYTES), OutputBuffer()
        prints_report = check.report != "none" and not writes_report(check.run)

        def both(chunk: bytes) -> None:
            printed(chunk)
            output(chunk)

        script = check.run.replace("{report}", f"{_REPORTS}/report.xml")
        script = script.replace("{report_dir}", _REPORTS)
        command = SandboxCommand(
            with_services(self.config.services, [*_IN_FOLDER, check.cwd, script]),
            env=_build_environment(self.config),
            stdout=both if prints_report else output,
            timeout=check.timeout_seconds,
            uses=check.tools,
        )
        if prints_report and check.report != "libtest":
            command = replace(command, stderr=output)
        started = time.monotonic()
        try:
            status = clone.run(command)
        except DiskLimitExceeded as error:
            text = f"{tail(output.text, 2500)}\n{error}".strip()
            return CheckResult(status=None, problem=error.problem, output=text)
        seconds = time.monotonic() - started
        result = CheckResult(status=status, output=tail(output.text, 3000), seconds=seconds)
        if status is None:
            return result.replace(problem=f"it did not finish in {check.timeout_seconds:g} s")
        if status == KILLED:
            result = result.replace(output=f"{result.output}\n{KILLED_HINT}".strip())
        if status == NOT_READY and self.config.services:
            return result.replace(status=None, problem="a service did not get ready")
        if check.report == "none":
            return result.replace(whole_output="" if output.overflowed else output.text)
        try:
            reports = {"": _read_whole(printed)} if prints_report else _read_reports(clone, check)
            return result.replace(tests=parse_report(check.report, [*reports.values()], [*reports]))
        except MalformedReportError as error:
            problem = f"it gave no usable report: {error.problem}"
            return result.replace(problem=problem, output=f"{result.output}\n{error.quote}".strip())
        except (ValueError, tarfile.TarError) as error:
            return result.replace(problem=f"it gave no usable report: {error}")


def _build_environment(config: RepoConfig) -> dict[str, str]:
    variables = {"CI": "true"}
    if re.search(r"\buv sync\b", config.setup):
        # Otherwise `uv run` may lock or build again, which needs the network.
        variables["UV_NO_SYNC"] = "1"
    return variables | config.env


def _read_whole(buffer: OutputBuffer) -> bytes:
    if buffer.overflowed:
        raise ValueError(f"it is larger than the limit of {MAX_REPORT_BYTES >> 20} MiB")
    return buffer.data


def _read_reports(clone: WorkspaceClone, check: Check) -> dict[str, bytes]:
    archive = OutputBuffer(MAX_REPORT_BYTES)
    # `head` stops tar as soon as the limit is passed.
    script = f"tar --create --sort=name --directory {_REPORTS} . | head -c {MAX_REPORT_BYTES + 1}"
    clone.run_script(script, stdout=archive, stderr=OutputBuffer())
    with tarfile.open(fileobj=io.BytesIO(_read_whole(archive)), mode="r:") as tar:
        wanted = (m for m in tar if m.isreg() and (check.report != "junit" or ".xml" in m.name))
        return {member.name: file.read() for member in wanted if (file := tar.extractfile(member))}
