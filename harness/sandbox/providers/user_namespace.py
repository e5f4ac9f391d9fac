"""Lets root start a sandbox where AppArmor denies every capability to what bubblewrap starts.

Ubuntu 25.04 and later do that, so `setpriv` cannot leave root inside the sandbox. bubblewrap itself
may, but it changes to another real user only in a user namespace that it is given.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness.base.errors import PlatformError

_APPARMOR = Path("/sys/module/apparmor/parameters/enabled")
# Every id is itself, except that root shows as `nobody`. If the namespace had an id 0, bubblewrap
# would lose its capabilities on leaving it, before it has mounted anything.
_ID_MAP = "65534 0 1\n1 1 65533\n65535 65535 4294901760\n"


@cache
def is_needed(bwrap: str, drop_root: tuple[str, ...]) -> bool:
    """Whether AppArmor refuses `drop_root`, a command of `setpriv`, under bubblewrap."""
    try:
        if _APPARMOR.read_text().strip() != "Y":
            return False
        argv = [bwrap, "--ro-bind", "/", "/", "--", *drop_root, "/bin/true"]
        done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    return done.stderr.startswith(b"setpriv:")


def build_wrapper(gate: int) -> list[str]:
    """Build the command that starts bubblewrap, once the pipe `gate` has been closed.

    bubblewrap may not signal a sandbox of another user, so `--die-with-parent` would leave it
    running. As the first process of a namespace of its own, it takes the sandbox with it.
    """
    return [
        *("/usr/bin/setpriv", "--clear-groups", "--pdeathsig=KILL", "--"),
        *("/bin/sh", "-c", f'read _ </dev/fd/{gate}; exec "$@"', "sh"),
        *("/usr/bin/unshare", "--pid", "--kill-child", "--mount-proc", "--"),
    ]


@contextmanager
def create() -> Iterator[int]:
    """Yield a descriptor for bubblewrap's `--userns`."""
    argv, pipe = ["/usr/bin/unshare", "--user", "/bin/sh", "-c", "echo; read _"], subprocess.PIPE
    with subprocess.Popen(argv, env={}, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as owner:
        assert owner.stdout
        try:
            if refusal := owner.stdout.readline().strip():
                raise OSError(refusal.decode(errors="replace"))
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{owner.pid}/{name}").write_text(_ID_MAP)
            descriptor = os.open(f"/proc/{owner.pid}/ns/user", os.O_RDONLY)
        except OSError as error:
            raise PlatformError(
                "AppArmor lets root start a sandbox only in a user namespace, and none can be made "
                f"({error}). Run OpenFlows as an ordinary user."
            ) from error
        finally:
            owner.kill()
    try:
        yield descriptor
    finally:
        os.close(descriptor)
