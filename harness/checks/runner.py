"""Run a declared check on a tree, in a sandbox of its own with no socket, and cache the result."""

import io
import json
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from harness.checks.reports.parse import MAX_REPORT_BYTES, parse_report
from harness.records.base import digest
from harness.records.config import Check, RepoConfig, writes_a_report
from harness.records.evidence import CheckResult
from harness.text import tail
from harness.workspaces.clones import Clone, Clones
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import OUT, Capture, Command, ignore

_REPORTS = f"{OUT}/reports"
_IN_FOLDER = f'rm -rf {_REPORTS} && mkdir {_REPORTS} && cd -- "$1" && exec /bin/sh -c "$2"'


class ResultCache(Protocol):
    def get(self, key: str) -> CheckResult | None: ...

    def put(self, key: str, result: CheckResult) -> None: ...


@dataclass
class CheckRunner:
    clones: Clones
    config: RepoConfig
    cache: ResultCache | None
    epoch: str = ""  # results from another epoch are not seen
    tell: Callable[[str], None] = ignore
    runs: int = field(default=0, init=False)
    cached: int = field(default=0, init=False)

    def run(self, check: Check, tree: str, base: str, label: str) -> CheckResult:
        """`base` is the commit that `tree` is a change to. `label` names the run for people."""
        key = self._key(check, tree)
        if self.cache and (result := self.cache.get(key)):
            self.cached += 1
            return result
        self.runs += 1
        self.tell(f"Running `{check.name}` on {label}")
        mirror = self.clones.mirror
        commit = mirror.commit(tree, [base], "The tree under test")
        with self.clones.open(commit, "under-test", Identity.of("nexus")) as clone:
            if failure := clone.set_up(self.config):
                if tree == mirror.tree_of(base):
                    raise failure.as_error()
                return CheckResult(status=None, problem="`setup` failed", output=str(failure))
            result = self._execute(clone, check)
        # A timeout, or a signal such as the kernel's for lack of memory, says nothing of the tree.
        if self.cache and result.status not in (None, 137, 143):
            self.cache.put(key, result)
        return result

    def _key(self, check: Check, tree: str) -> str:
        environment = [self.config.setup, self.config.env, self.clones.policy.model_dump()]
        what = check.model_dump(include={"run", "cwd", "report"})
        return digest(json.dumps([tree, what, environment, self.epoch], sort_keys=True))

    def _execute(self, clone: Clone, check: Check) -> CheckResult:
        printed, said = Capture(MAX_REPORT_BYTES), Capture()
        prints_report = check.report != "none" and not writes_a_report(check.run)

        def both(chunk: bytes) -> None:
            printed(chunk)
            said(chunk)

        script = check.run.replace("{report}", f"{_REPORTS}/report.xml")
        command = Command(
            [
                "/bin/sh",
                "-c",
                _IN_FOLDER,
                "sh",
                check.cwd,
                script.replace("{report_dir}", _REPORTS),
            ],
            env={"CI": "true"} | self.config.env,
            stdout=both if prints_report else said,
            timeout=check.timeout_seconds,
        )
        if prints_report and check.report != "libtest":
            command = replace(command, stderr=said)
        started = time.monotonic()
        status = clone.run(command)
        result = CheckResult(
            status=status, output=tail(said.text, 3000), seconds=time.monotonic() - started
        )
        if status is None:
            return result.but(problem=f"it did not finish in {check.timeout_seconds:g} s")
        if check.report == "none":
            return result
        try:
            documents = [_whole(printed)] if prints_report else _written_reports(clone, check)
            return result.but(tests=parse_report(check.report, documents))
        except (ValueError, tarfile.TarError) as error:
            return result.but(problem=f"it gave no usable report: {error}")


def _whole(capture: Capture) -> bytes:
    if capture.overflowed:
        raise ValueError(f"it is larger than the limit of {MAX_REPORT_BYTES >> 20} MiB")
    return capture.data


def _written_reports(clone: Clone, check: Check) -> list[bytes]:
    archive = Capture(MAX_REPORT_BYTES)
    # `head` stops tar as soon as the limit is passed.
    script = f"tar --create --sort=name --directory {_REPORTS} . | head -c {MAX_REPORT_BYTES + 1}"
    clone.shell(script, stdout=archive, stderr=Capture())
    with tarfile.open(fileobj=io.BytesIO(_whole(archive)), mode="r:") as tar:
        wanted = (m for m in tar if m.isreg() and (check.report != "junit" or ".xml" in m.name))
        return [file.read() for file in map(tar.extractfile, wanted) if file]
