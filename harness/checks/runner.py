"""Run a declared check on a tree, in a sandbox of its own with no socket, and cache the result."""

import io
import json
import re
import tarfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from harness.checks.canary import Site, plant
from harness.checks.carrying import still_stands
from harness.checks.reports.parse import MAX_REPORT_BYTES, parse_report
from harness.measures import CACHE, CHECK_SECONDS
from harness.records.base import digest
from harness.records.config import Check, RepoConfig, writes_a_report
from harness.records.evidence import CheckResult
from harness.records.globs import Globs
from harness.text import tail
from harness.tools.equipping import fingerprint
from harness.workspaces.clones import Clone, Clones
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import KILLED, MAYBE_MEMORY, OUT, Capture, Command, ignore
from harness.workspaces.services import NOT_READY, with_services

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
    tell: Callable[[str], None] = ignore
    runs: list[float] = field(default_factory=list, init=False)  # seconds, with set-up
    _known: dict[str, CheckResult] = field(default_factory=dict, init=False)

    def run(
        self,
        check: Check,
        tree: str,
        base: str,
        label: str,
        *,
        canaries: Sequence[Site] = (),
        take: int = 0,
        carry: bool = False,
    ) -> CheckResult:
        """`base` is the commit that `tree` is a change to. `label` names the run for people.

        Each `take` is a run of its own, for telling flakes. With `carry`, a scoped check's result
        may come from another tree that agrees on its scope; the result's `tree` then says so.
        """
        variant = [take, [site.key for site in canaries]]
        key = self._key(check, tree, variant)
        if result := self._known.get(key):
            return result
        if self.cache and (result := self.cache.get(key)):
            self.clones.count(CACHE.of("result", "hit"))
            return result
        scoped = self._key(check, self._in_scope(check, tree), variant) if check.scope else ""
        earlier = self.cache.get(scoped) if carry and scoped and self.cache else None
        if earlier and still_stands(self.clones.mirror, earlier.tree, tree, check.scope):
            self.clones.count(CACHE.of("result", "hit"))
            return earlier

        self.tell(f"Running `{check.name}` on {label}")
        started = time.monotonic()
        result = self._known[key] = self._run(check, tree, base, canaries).but(tree=tree)
        self.runs.append(time.monotonic() - started)
        self.clones.count(CACHE.of("result", "miss") + CHECK_SECONDS.of(amount=self.runs[-1]))
        # A timeout, or a signal such as the kernel's for lack of memory, says nothing of the tree.
        if self.cache and result.status not in (None, KILLED, 143):
            for name in filter(None, (key, scoped)):
                self.cache.put(name, result)
        return result

    def recall(self, check: Check, tree: str) -> CheckResult | None:
        """The plain run's result, if there has been one."""
        key = self._key(check, tree, [0, []])
        return self._known.get(key) or (self.cache.get(key) if self.cache else None)

    def _key(self, check: Check, content: str, variant: object) -> str:
        environment = [
            self.config.model_dump(include={"setup", "env", "services"}),
            self.clones.policy.model_dump(),
        ]
        what = check.model_dump(include={"run", "cwd", "report"})
        if check.tools:
            what["tools"] = fingerprint(self.clones.tools, check.tools)
        return digest(
            json.dumps([content, what, variant, environment, self.clones.epoch], sort_keys=True)
        )

    def _in_scope(self, check: Check, tree: str) -> str:
        scope = Globs(check.scope)
        return digest(repr([i for i in self.clones.mirror.files(tree).items() if i[0] in scope]))

    def _run(self, check: Check, tree: str, base: str, sites: Sequence[Site]) -> CheckResult:
        mirror = self.clones.mirror
        planted = plant(mirror, tree, sites)
        commit = mirror.commit(planted.tree, [base], "The tree under test")
        with self.clones.open(commit, "under-test", Identity.of("nexus")) as clone:
            trusted = planted.tree == mirror.tree_of(base)
            if failure := clone.set_up(self.config, planted.tree, trusted=trusted):
                if trusted:
                    raise failure.as_error()
                return CheckResult(status=None, problem="`setup` failed", output=str(failure))
            return planted.set_apart(self._execute(clone, check), check)

    def _execute(self, clone: Clone, check: Check) -> CheckResult:
        printed, said = Capture(MAX_REPORT_BYTES), Capture()
        prints_report = check.report != "none" and not writes_a_report(check.run)

        def both(chunk: bytes) -> None:
            printed(chunk)
            said(chunk)

        script = check.run.replace("{report}", f"{_REPORTS}/report.xml")
        argv = [
            "/bin/sh",
            "-c",
            _IN_FOLDER,
            "sh",
            check.cwd,
            script.replace("{report_dir}", _REPORTS),
        ]
        command = Command(
            with_services(self.config.services, argv),
            env=_environment(self.config),
            stdout=both if prints_report else said,
            timeout=check.timeout_seconds,
            uses=check.tools,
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
        if status == KILLED:
            result = result.but(output=f"{result.output}\n{MAYBE_MEMORY}".strip())
        if status == NOT_READY and self.config.services:
            return result.but(status=None, problem="a service did not get ready")
        if check.report == "none":
            return result
        try:
            documents = [_whole(printed)] if prints_report else _written_reports(clone, check)
            return result.but(tests=parse_report(check.report, documents))
        except (ValueError, tarfile.TarError) as error:
            return result.but(problem=f"it gave no usable report: {error}")


def _environment(config: RepoConfig) -> dict[str, str]:
    variables = {"CI": "true"}
    if re.search(r"\buv sync\b", config.setup):
        # After a cached `setup` the manifest looks newer than the installation, and `uv run`
        # would build the project again, which takes the network.
        variables["UV_NO_SYNC"] = "1"
    return variables | config.env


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
