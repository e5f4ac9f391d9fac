"""Run a command (a probe) against the product, in a clean sandbox that no agent has been in."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from harness.base.disk import DiskLimitExceeded
from harness.base.text import tail
from harness.config.repo_config import Check, ServiceConfig
from harness.git.mirror import GitIdentity
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.services import define_tcp_service, with_services

PROBE_SECONDS = 300


class ProbeResult(NamedTuple):
    status: int | None  # None if it did not run to its end
    output: str
    pictures: tuple[str, ...] = ()  # blobs

    @property
    def passed(self) -> bool:
        return self.status == 0


def wrap_in_bash(run: str) -> list[str]:
    return ["/bin/bash", "-o", "pipefail", "-ec", run]


def with_product_server(
    argv: Sequence[str],
    start: str,
    port: int,
    variables: Sequence[str],
    services: Sequence[ServiceConfig] = (),
) -> list[str]:
    """Wrap `argv` so that `services` start first, and then the product's server, if it has one."""
    if start:
        services = [*services, define_tcp_service("product", start, port)]
        variables = [*variables, f"PRODUCT_URL=http://localhost:{port}", f"PORT={port}"]
    return ["env", *variables, *with_services(services, argv)]


def to_check(name: str, run: str, tools: tuple[str, ...]) -> Check:
    """Turn a probe into a check, which SENTINEL and the merge queue can run."""
    return Check(name=name, run=run, report="none", tools=tools, timeout_seconds=PROBE_SECONDS)


def open_clean_clone(attempt: Attempt, commit: str) -> AbstractContextManager[WorkspaceClone]:
    return attempt.clones.open(commit, "under-test", GitIdentity.for_role("nexus"))


def run_probe(
    clone: WorkspaceClone,
    argv: Sequence[str],
    env: Mapping[str, str],
    tools: Sequence[str],
    max_output: int,
    sockets: Sequence[str] = (),
    collect_pictures: Callable[[], tuple[str, ...]] = tuple,
) -> ProbeResult:
    out = OutputBuffer()
    cmd = SandboxCommand(argv, env, stdout=out, timeout=PROBE_SECONDS, sockets=sockets, uses=tools)
    try:
        status = clone.run(cmd)
    except DiskLimitExceeded as error:
        return ProbeResult(None, str(error))
    timed_out = f"\nIt did not finish in {PROBE_SECONDS} s." if status is None else ""
    return ProbeResult(status, tail(out.text, max_output) + timed_out, collect_pictures())
