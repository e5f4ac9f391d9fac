"""What goals and stories share in running a command against the product."""

from collections.abc import Sequence

from harness.base.text import tail
from harness.config.repo_config import ServiceConfig
from harness.sandbox.protocol import OutputBuffer
from harness.workspaces.services import define_tcp_service, with_services

PROBE_SECONDS = 300


def wrap_in_bash(run: str) -> list[str]:
    return ["/bin/bash", "-o", "pipefail", "-ec", run]


def with_product_server(
    argv: Sequence[str],
    start: str,
    port: int,
    variables: Sequence[str],
    first: Sequence[ServiceConfig] = (),
) -> list[str]:
    """`argv`, once the product's server has been started afresh. It may have none to `start`."""
    if start:
        first = [*first, define_tcp_service("product", start, port)]
        variables = [*variables, f"PRODUCT_URL=http://localhost:{port}", f"PORT={port}"]
    return ["env", *variables, *with_services(first, argv)]


def format_probe_output(said: OutputBuffer, status: int | None, kept: int) -> str:
    return tail(said.text, kept) + f"\nIt did not finish in {PROBE_SECONDS} s." * (status is None)
