"""The product's test environment: run a probe against it, with chosen feature flags on."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.base.errors import NeedsOperatorError
from harness.config.repo_config import CONFIG_FILE, ProductRunConfig
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import EGRESS_SOCKET, PYTHON
from harness.tickets.story import StoryProbe
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.services import define_tcp_service, with_services
from nexus.features import probes
from nexus.features.discovery.unleash import stub_server

_FLAGS_PORT = 28790
_STUB_SERVER = Path(stub_server.__file__)


def require_environment(attempt: Attempt) -> ProductRunConfig:
    if product := attempt.config.environment:
        return product
    base = attempt.ticket.base
    raise NeedsOperatorError(f"{CONFIG_FILE} on {base} has no `[environment]`. Add one.")


def build_probe_argv(product: ProductRunConfig, run: str, flags: Iterable[str] = ()) -> list[str]:
    """Build a command that starts the product with only `flags` on, and then runs `run`."""
    serve = [PYTHON, "-I", "-S", "-c", _STUB_SERVER.read_text(), str(_FLAGS_PORT), *sorted(flags)]
    services = [define_tcp_service("flags", shlex.join(serve), _FLAGS_PORT)]
    variables = [f"UNLEASH_URL=http://localhost:{_FLAGS_PORT}/api", "UNLEASH_API_TOKEN=stand-in"]
    argv = probes.wrap_in_bash(run)
    return probes.with_product_server(argv, product.start, product.port, variables, services)


@contextmanager
def open_clone(attempt: Attempt, commit: str) -> Iterator[WorkspaceClone]:
    with probes.open_clean_clone(attempt, commit) as clone:
        tree = attempt.mirror.get_tree(commit)
        if failure := clone.set_up(attempt.config, tree, trusted=commit == attempt.tip):
            raise failure.to_error()
        yield clone


def run_probe(
    attempt: Attempt, commit: str, probe: StoryProbe, flags: Iterable[str], deployed: bool = False
) -> probes.ProbeResult:
    """Run against a fresh copy of the product or, if `deployed`, against `environment.url`."""
    product, config = require_environment(attempt), attempt.config
    env, sockets = dict(config.env), list[str]()
    argv = with_services(config.services, build_probe_argv(product, probe.run, flags))
    if deployed and product.url:
        argv, sockets = probes.wrap_in_bash(probe.run), [EGRESS_SOCKET]
        env["PRODUCT_URL"] = product.url
    with open_clone(attempt, commit) as clone, clone.serve_egress():
        return probes.run_probe(clone, argv, env, probe.tools, 1500, sockets)


def get_standard_probes(product: ProductRunConfig) -> dict[str, StoryProbe]:
    commands = {"smoke": product.smoke, "scan": product.scan}
    return {name: StoryProbe(run=run, tools=product.tools) for name, run in commands.items()}
