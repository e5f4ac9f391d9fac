"""Run a command against the product, in a clean sandbox that no agent has been in."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.base.disk import DiskLimitExceeded
from harness.base.errors import NeedsOperatorError
from harness.config.repo_config import CONFIG_FILE, EnvironmentConfig
from harness.git.mirror import GitIdentity
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import EGRESS_SOCKET, PYTHON, OutputBuffer, SandboxCommand
from harness.tickets.story import StoryProbe
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.services import define_tcp_service, with_services
from nexus.features.discovery.unleash import stub_server
from nexus.features.probes import (
    PROBE_SECONDS,
    format_probe_output,
    with_product_server,
    wrap_in_bash,
)

_FLAGS_PORT = 28790
_STUB_SERVER = Path(stub_server.__file__)


class StoryProbeResult(NamedTuple):
    holds: bool
    output: str


def require_environment(attempt: Attempt) -> EnvironmentConfig:
    if (ways := attempt.config.environment) is None:
        raise NeedsOperatorError(
            f"{CONFIG_FILE} on {attempt.ticket.base} has no `[environment]`. Add one."
        )
    return ways


def build_probe_argv(ways: EnvironmentConfig, run: str, flags: Iterable[str] = ()) -> Sequence[str]:
    """A command that starts the product afresh, with only these flags on, and then runs `run`."""
    serve = [PYTHON, "-I", "-S", "-c", _STUB_SERVER.read_text(), str(_FLAGS_PORT), *sorted(flags)]
    services = [define_tcp_service("flags", shlex.join(serve), _FLAGS_PORT)]
    variables = [f"UNLEASH_URL=http://localhost:{_FLAGS_PORT}/api", "UNLEASH_API_TOKEN=stand-in"]
    return with_product_server(wrap_in_bash(run), ways.start, ways.port, variables, services)


@contextmanager
def open_clone(attempt: Attempt, commit: str) -> Iterator[WorkspaceClone]:
    with attempt.clones.open(commit, "under-test", GitIdentity.for_role("nexus")) as clone:
        tree = attempt.mirror.get_tree(commit)
        if failure := clone.set_up(attempt.config, tree, trusted=commit == attempt.tip):
            raise failure.to_error()
        yield clone


def run_probe(
    attempt: Attempt,
    commit: str,
    probe: StoryProbe,
    flags: Iterable[str],
    *,
    deployed: bool = False,
) -> StoryProbeResult:
    """With `deployed`, at the product where `deploy` put it, if the repository says where."""
    ways, config, said = require_environment(attempt), attempt.config, OutputBuffer()
    env, sockets = dict(config.env), list[str]()
    argv = with_services(config.services, build_probe_argv(ways, probe.run, flags))
    if deployed and ways.url:
        argv, sockets, env["PRODUCT_URL"] = wrap_in_bash(probe.run), [EGRESS_SOCKET], ways.url
    command = SandboxCommand(
        argv, env, b"", said, None, PROBE_SECONDS, sockets=sockets, uses=probe.tools
    )
    with open_clone(attempt, commit) as clone, clone.serve_egress():
        try:
            status = clone.run(command)
        except DiskLimitExceeded as error:
            return StoryProbeResult(False, str(error))
    return StoryProbeResult(status == 0, format_probe_output(said, status, 1500))


def get_standard_probes(ways: EnvironmentConfig) -> dict[str, StoryProbe]:
    commands = {"smoke": ways.smoke, "scan": ways.scan}
    return {name: StoryProbe(run=run, tools=ways.tools) for name, run in commands.items()}
