"""A repository's own servers, such as its test database, inside the sandbox of one command."""

import shlex
from collections.abc import Sequence

from harness.config.repo_config import ServiceConfig

READY_SECONDS = 60
NOT_READY = 125

_START = """
log=$(mktemp)
/bin/sh -c {run} </dev/null >"$log" 2>&1 &
deadline=$(($(date +%s) + {seconds})) pid=$!
until /bin/sh -c {ready} </dev/null >/dev/null 2>&1; do
    # A script that has put its server in the background and ended well is still on its way.
    if [ "$(date +%s)" -gt "$deadline" ] || ! {{ kill -0 "$pid" 2>/dev/null || wait "$pid"; }}; then
        printf 'The service %s did not get ready:\\n' {name} >&2; tail -n 20 "$log" >&2
        exit {status}
    fi
    sleep 0.05
done
"""


def define_tcp_service(name: str, run: str, port: int) -> ServiceConfig:
    return ServiceConfig(name=name, run=run, ready=f"bash -c 'exec 3<>/dev/tcp/localhost/{port}'")


def with_services(services: Sequence[ServiceConfig], argv: Sequence[str]) -> Sequence[str]:
    """Wrap `argv` so that it runs once each service is ready. They end with the sandbox."""
    if not services:
        return argv
    script = ""
    for service in services:
        quoted = {key: shlex.quote(value) for key, value in service.model_dump().items()}
        script += _START.format(**quoted, seconds=READY_SECONDS, status=NOT_READY)
    return ["/bin/sh", "-c", script + 'exec "$@"', "sh", *argv]
