"""Workspaces under bubblewrap: three private folders, and fresh namespaces for every command."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.errors import Fault
from harness.locks import locked
from harness.records.base import digest
from harness.settings import Settings
from harness.text import one_line
from harness.workspaces import kit
from harness.workspaces.process import supervise
from harness.workspaces.protocol import (
    HOME,
    KIT,
    OBJECTS,
    OUT,
    REPO,
    SOCKETS,
    Capture,
    Command,
    Layout,
    Workspace,
)
from harness.workspaces.view import View

# Started by root, a user namespace would map back to root, so root drops to this user instead.
UNPRIVILEGED_ID = 61184
# Each is a mount point, which nothing inside can swap for a link before the next command.
_WRITABLE = {"repo": REPO, "home": HOME, "out": OUT}
_SYSTEM = ("bin", "sbin", "lib", "lib32", "lib64", "libx32")
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "fonts", "mime.types"),
    *("os-release", "debian_version", "protocols", "services", "python3*", "java-*", "perl"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust/extracted"),
)
_SETTINGS_THAT_FORBID = {
    "kernel/apparmor_restrict_unprivileged_userns": (
        "1",
        "AppArmor forbids user namespaces, as on Ubuntu 24.04. Allow them for bubblewrap alone: "
        "put `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` below the line "
        "`abi <abi/4.0>,` in /etc/apparmor.d/bwrap, then run `sudo systemctl reload apparmor`.",
    ),
    "kernel/unprivileged_userns_clone": (
        "0",
        "Run `sudo sysctl kernel.unprivileged_userns_clone=1`.",
    ),
    "user/max_user_namespaces": ("0", "Run `sudo sysctl user.max_user_namespaces=10000`."),
}


class Bubblewrap:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def check(self, mounts: Sequence[str]) -> None:
        said = Capture()
        with self.open(Layout(self._settings.folder("empty"), mounts)) as workspace:
            if workspace.run(Command(["git", "--version"], stdout=said, timeout=30)) == 0:
                return
            starts = workspace.run(Command(["true"], timeout=30)) == 0
        if starts:
            raise Fault(
                f"git does not run in a sandbox ({one_line(said.text)}). Run "
                "`sudo apt-get install git`, or list its folder under `workspace.mounts`."
            )
        raise Fault(f"No sandbox can be started ({one_line(said.text)}). {namespace_fix()}")

    @contextmanager
    def open(self, layout: Layout) -> Iterator[Workspace]:
        program = _find_program()
        root = self._settings.folder("workspaces")
        with ExitStack() as stack:
            with locked(root, fcntl.LOCK_SH):  # a sweep must not see it before it has an owner
                folder = Path(tempfile.mkdtemp(dir=root, prefix="w-"))
                stack.enter_context(locked(folder))
            stack.callback(_destroy, folder)
            yield _Workspace(program, folder, layout, self._settings.home)

    def sweep(self) -> None:
        root = self._settings.folder("workspaces")
        with ExitStack() as stack:
            orphans = []
            with locked(root):
                for folder in root.iterdir():
                    with suppress(BlockingIOError, FileNotFoundError):
                        stack.enter_context(locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                        orphans.append(folder)
            for folder in orphans:
                _destroy(folder)


def namespace_fix(sysctl: Path = Path("/proc/sys")) -> str:
    for name, (forbidding, fix) in _SETTINGS_THAT_FORBID.items():
        with suppress(OSError):
            if (sysctl / name).read_text().strip() == forbidding:
                return fix
    return (
        "The kernel refuses new namespaces, as it does in a chroot and in a container with default "
        "settings. Run OpenFlows on the host itself or in a virtual machine."
    )


def _find_program() -> str:
    if found := shutil.which("bwrap"):
        return found
    raise Fault("bubblewrap is not installed. Run `sudo apt-get install bubblewrap`.")


def _destroy(folder: Path) -> None:
    """coreutils follow no link and mind no depth, whatever an agent left behind."""
    remove = ["/bin/rm", "-rf", "--", str(folder)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["/bin/chmod", "-R", "u+rwX", "--", str(folder)], capture_output=True)
        subprocess.run(remove, capture_output=True)


class _Workspace:
    def __init__(self, program: str, folder: Path, layout: Layout, state: Path) -> None:
        self._program, self._folder, self._layout, self._state = program, folder, layout, state
        self._as_root = os.geteuid() == 0
        self._id = UNPRIVILEGED_ID if self._as_root else 1000
        self._python, python_mounts = _python()
        self._mounts = [*layout.mounts, *python_mounts]
        self.sockets = folder / "sockets"
        self.sockets.mkdir()
        for name in _WRITABLE:
            (folder / name).mkdir()
            if self._as_root:
                os.chown(folder / name, self._id, self._id)
        kit.write(folder / "kit", self._python, self._id)

    def run(self, command: Command) -> int | None:
        # The environment is set only after root is dropped: LD_PRELOAD must not reach setpriv.
        environment = kit.environment(self._mounts, command.sockets) | dict(command.env)
        argv = [
            self._program,
            *("--die-with-parent", "--hostname", "openflows"),
            *self._namespaces(),
            *self._view(command).arguments(),
            *("--chdir", REPO, "--"),
            *self._dropping_root(),
            *("/usr/bin/env", "-i", "--", *(f"{k}={v}" for k, v in environment.items())),
            # Not `--new-session`, which takes the sandbox's init out of the group that is killed.
            *("/usr/bin/setsid", "--"),
            *kit.launcher(self._python, command.sockets),
            *command.argv,
        ]
        try:
            return supervise(argv, command)
        except OSError as error:
            if error.filename != self._program:
                raise
            fix = "Run `sudo apt-get install --reinstall bubblewrap`."
            if error.errno == errno.E2BIG:
                fix = "Shorten the command or its `env`."
            raise Fault(f"Cannot start {self._program}: {error.strerror}. {fix}") from error

    def _namespaces(self) -> list[str]:
        shared = ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        if self._as_root:
            return [*shared, "--unshare-cgroup-try"]
        user = ["--unshare-user", "--uid", str(self._id), "--gid", str(self._id)]
        return [*shared, "--unshare-cgroup-try", *user, "--cap-drop", "ALL"]

    def _dropping_root(self) -> list[str]:
        if not self._as_root:
            return []
        return [
            *("/usr/bin/setpriv", f"--reuid={self._id}", f"--regid={self._id}", "--clear-groups"),
            *("--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"),
        ]

    def _view(self, command: Command) -> View:
        view = View()
        view.bind("/usr", Path("/usr"))
        view.hide("/usr/local")  # the operator's own software, unless it is listed
        for path in (Path("/", name) for name in _SYSTEM):
            if path.is_symlink():
                view.link(str(path), str(path.readlink()))
            elif path.exists():
                view.bind(str(path), path)
        for path in (path for pattern in _ETC for path in Path("/etc").glob(pattern)):
            if path.exists():
                view.bind(str(path), path)
        for path in (self._folder / "kit/etc").iterdir():
            view.bind(f"/etc/{path.name}", path)
        view.bind(KIT, self._folder / "kit")
        view.bind(OBJECTS, self._layout.objects)
        for name, inside in _WRITABLE.items():
            view.bind(
                inside, self._folder / name, writable=not (command.read_only and name == "repo")
            )
        for name in command.sockets:
            view.bind(f"{SOCKETS}/{name}", self.sockets / name)
        for inside, path in command.tools.items():
            view.bind(inside, path)
        for inside, content in command.files.items():
            path = self._folder / f"file-{digest(content)}"
            if not path.exists():
                path.write_bytes(content)
                path.chmod(0o755)
            view.bind(inside, path)
        view.share(self._mounts, secret=self._state)
        view.redirect(self._layout.origin, self._layout.origin_names, REPO)
        return view


def _python() -> tuple[str, list[str]]:
    """An interpreter for the harness's client, and what must be mounted for it to run."""
    system = Path("/usr/bin/python3")
    if system.exists() and system.resolve().is_relative_to("/usr/bin"):
        return str(system), []
    own = Path(sys.executable).resolve()
    return str(own), [str(own.parent.parent)]
