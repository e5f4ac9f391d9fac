"""What OpenFlows itself puts into a sandbox: its two small programs, a user, an environment."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.sandbox import protocol
from harness.sandbox.protocol import EGRESS_SOCKET, HOME, KIT, LOOPBACK_PORTS, SOCKETS

_CLIENT = Path(__file__).parents[2] / "channel/client.py"
_LAUNCHER = Path(__file__).with_name("launcher.py")
CA_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
# Java ignores the usual variables, and since 3.9 Maven ignores Java's settings unless it is told.
_JAVA_PROXY = (
    " ".join(
        f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={LOOPBACK_PORTS[EGRESS_SOCKET]}"
        for scheme in ("http", "https")
    )
    + " -Daether.connector.http.useSystemProperties=true"
)


def write(folder: Path, python: str, user: int, group: int) -> None:
    files = {
        "bin/openflows-harness": f"#!{python} -IS\n{_CLIENT.read_text()}",
        "python": f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n',
        "launcher.py": _LAUNCHER.read_text(),
        "etc/passwd": f"root:x:0:0::/root:/bin/sh\nagent:x:{user}:{group}::{HOME}:/bin/bash\n",
        "etc/group": f"root:x:0:\nagent:x:{group}:\n",
        "etc/hosts": "127.0.0.1 localhost openflows\n::1 localhost\n",
    }
    for path in folder, folder / "bin", folder / "etc":
        path.mkdir()
        path.chmod(0o755)
    for name, text in files.items():
        (path := folder / name).write_text(text)
        path.chmod(0o755)


def build_env(
    mounts: Sequence[str], sockets: Sequence[str], image: Mapping[str, str]
) -> dict[str, str]:
    """Build all that a command inherits. Nothing in it comes from the worker's environment.

    There is no TERM. With `dumb`, Node's readline edits no line, and tests of prompts fail.
    """
    path = [f"{KIT}/bin", *filter(None, map(_find_bin_folder, mounts))]
    path += filter(None, image.get("PATH", "").split(":"))
    variables = {
        **image,
        "PATH": ":".join(dict.fromkeys([*path, "/usr/local/bin", "/usr/bin", "/bin"])),
        "HOME": HOME,
        "USER": "agent",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
    }
    if EGRESS_SOCKET in sockets:
        proxy = f"http://127.0.0.1:{LOOPBACK_PORTS[EGRESS_SOCKET]}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "localhost,127.0.0.1,::1"}
        variables |= proxies | {name.upper(): value for name, value in proxies.items()}
        variables["MAVEN_OPTS"] = f"{image.get('MAVEN_OPTS', '')} {_JAVA_PROXY}".strip()
        # Package managers bring their own certificates, which lack a company's.
        for bundle in filter(os.path.exists, CA_BUNDLES):
            variables |= dict.fromkeys(CA_VARIABLES, bundle)
    return variables


def build_launcher_argv(python: str, sockets: Sequence[str], *, init: bool) -> list[str]:
    """Build the prefix that starts a command through the launcher, if it needs that."""
    jobs = ["init"] if init else []
    jobs += [f"{LOOPBACK_PORTS[n]}={SOCKETS}/{n}" for n in sockets if n in LOOPBACK_PORTS]
    if protocol.HARNESS_SOCKET in sockets:
        jobs.append("heartbeat")
    return [python, "-I", "-S", f"{KIT}/launcher.py", *jobs, "--"] if jobs else []


def _find_bin_folder(mount: str) -> str | None:
    """Return the folder of a mounted toolchain that belongs on PATH."""
    path = Path(mount)
    if path.is_file():
        return str(path.parent)
    if (path / "bin").is_dir():
        return str(path / "bin")
    return mount if path.name == "bin" else None
