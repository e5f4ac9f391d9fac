"""Run a command against the product, in a clean sandbox that no agent has been in."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import harness.flags
from harness.disk import DiskLimitExceeded
from harness.errors import Obstacle
from harness.records.config import CONFIG_FILE, Environment
from harness.records.story import Probe
from harness.steps.attempt import Attempt
from harness.workspaces.clones import Clone
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import EGRESS_SOCKET, PYTHON, Capture, Command
from harness.workspaces.services import listening, with_services
from nexus.flows.product import LOOK_SECONDS, in_bash, what_it_said, with_the_product

_FLAGS_PORT = 28790
_STAND_IN = Path(harness.flags.__file__).with_name("stand_in.py")


class Sight(NamedTuple):
    holds: bool
    output: str


def environment_of(attempt: Attempt) -> Environment:
    if (ways := attempt.config.environment) is None:
        raise Obstacle(f"{CONFIG_FILE} on {attempt.ticket.base} has no `[environment]`. Add one.")
    return ways


def against_the_product(ways: Environment, run: str, flags: Iterable[str] = ()) -> Sequence[str]:
    """A command that starts the product afresh, with only these flags on, and then runs `run`."""
    serve = [PYTHON, "-I", "-S", "-c", _STAND_IN.read_text(), str(_FLAGS_PORT), *sorted(flags)]
    services = [listening("flags", shlex.join(serve), _FLAGS_PORT)]
    variables = [f"UNLEASH_URL=http://localhost:{_FLAGS_PORT}/api", "UNLEASH_API_TOKEN=stand-in"]
    return with_the_product(in_bash(run), ways.start, ways.port, variables, services)


@contextmanager
def set_up(attempt: Attempt, commit: str) -> Iterator[Clone]:
    with attempt.clones.open(commit, "under-test", Identity.of("nexus")) as clone:
        tree = attempt.mirror.tree_of(commit)
        if failure := clone.set_up(attempt.config, tree, trusted=commit == attempt.tip):
            raise failure.as_error()
        yield clone


def look(
    attempt: Attempt, commit: str, probe: Probe, flags: Iterable[str], *, deployed: bool = False
) -> Sight:
    """With `deployed`, at the product where `deploy` put it, if the repository says where."""
    ways, config, said = environment_of(attempt), attempt.config, Capture()
    env, sockets = dict(config.env), list[str]()
    argv = with_services(config.services, against_the_product(ways, probe.run, flags))
    if deployed and ways.url:
        argv, sockets, env["PRODUCT_URL"] = in_bash(probe.run), [EGRESS_SOCKET], ways.url
    command = Command(argv, env, b"", said, None, LOOK_SECONDS, sockets=sockets, uses=probe.tools)
    with set_up(attempt, commit) as clone, clone.egress():
        try:
            status = clone.run(command)
        except DiskLimitExceeded as error:
            return Sight(False, str(error))
    return Sight(status == 0, what_it_said(said, status, 1500))


def smoke_and_scan(ways: Environment) -> dict[str, Probe]:
    commands = {"smoke": ways.smoke, "scan": ways.scan}
    return {name: Probe(run=run, tools=ways.tools) for name, run in commands.items()}
