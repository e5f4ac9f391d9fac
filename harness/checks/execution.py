"""Run a check's command in a workspace that is set up, and read its report."""

import io
import re
import tarfile
import time
from dataclasses import replace

from harness.base.disk import DiskLimitExceeded
from harness.base.text import tail
from harness.checks.reports.common import MalformedReportError
from harness.checks.reports.parser import MAX_REPORT_BYTES, parse_report
from harness.config.repo_config import XML_REPORTS, Check, RepoConfig, writes_report
from harness.languages.catalog import read_reporters
from harness.sandbox.protocol import KILLED, KILLED_HINT, OUT, OutputBuffer, SandboxCommand
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.services import NOT_READY, with_services

_REPORTS = f"{OUT}/reports"
_ENTER = f'rm -rf {_REPORTS} && mkdir {_REPORTS} && cd -- "$1" && exec /bin/sh -c "$2"'
_IN_FOLDER = ("/bin/sh", "-c", _ENTER, "sh")


def execute_check(clone: WorkspaceClone, check: Check, config: RepoConfig) -> CheckResult:
    printed, output = OutputBuffer(MAX_REPORT_BYTES), OutputBuffer()
    prints_report = check.report != "none" and not writes_report(check.run)

    def both(chunk: bytes) -> None:
        printed(chunk)
        output(chunk)

    script = check.run.replace("{report}", f"{_REPORTS}/report.xml")
    script = script.replace("{report_dir}", _REPORTS)
    command = SandboxCommand(
        with_services(config.services, [*_IN_FOLDER, check.cwd, script]),
        env=_build_environment(config),
        stdout=both if prints_report else output,
        timeout=check.timeout_seconds,
        files=read_reporters(check.run),
        uses=check.tools,
    )
    if prints_report and check.report != "libtest":
        command = replace(command, stderr=output)
    started = time.monotonic()
    try:
        with clone.report("check", check.name):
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
    if status == NOT_READY and config.services:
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
        is_xml = check.report in XML_REPORTS
        wanted = (m for m in tar if m.isreg() and (not is_xml or ".xml" in m.name))
        return {member.name: file.read() for member in wanted if (file := tar.extractfile(member))}
