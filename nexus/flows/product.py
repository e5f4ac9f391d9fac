"""What goals and stories share in running a command against the product."""

from collections.abc import Sequence

from harness.records.config import Service
from harness.text import tail
from harness.workspaces.protocol import Capture
from harness.workspaces.services import listening, with_services

LOOK_SECONDS = 300


def in_bash(run: str) -> list[str]:
    return ["/bin/bash", "-o", "pipefail", "-ec", run]


def with_the_product(
    argv: Sequence[str],
    start: str,
    port: int,
    variables: Sequence[str],
    first: Sequence[Service] = (),
) -> list[str]:
    """`argv`, once the product's server has been started afresh. It may have none to `start`."""
    if start:
        first = [*first, listening("product", start, port)]
        variables = [*variables, f"PRODUCT_URL=http://localhost:{port}", f"PORT={port}"]
    return ["env", *variables, *with_services(first, argv)]


def what_it_said(said: Capture, status: int | None, kept: int) -> str:
    return tail(said.text, kept) + f"\nIt did not finish in {LOOK_SECONDS} s." * (status is None)
