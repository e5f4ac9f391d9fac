"""What every sandbox holds: the workspace's folders, the kit, and a command's own files."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.sandbox import protocol
from harness.sandbox.protocol import SandboxCommand, WorkspaceLayout
from harness.sandbox.providers import kit
from harness.sandbox.providers.mounts import MountTable

# A root worker's sandboxes run as this user.
UNPRIVILEGED_ID = 61184
# Each is a mount point, which nothing inside can swap for a link before the next command.
WRITABLE = {"repo": protocol.REPO, "home": protocol.HOME, "out": protocol.OUT}


@dataclass(frozen=True)
class SandboxRoot:
    folder: Path
    layout: WorkspaceLayout
    python: str  # inside
    user: int
    group: int
    state: Path  # never shown
    image_environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def sockets(self) -> Path:
        return self.folder / "sockets"

    def create(self) -> None:
        self.sockets.mkdir()
        for name in WRITABLE:
            (self.folder / name).mkdir()
            if os.geteuid() == 0:
                os.chown(self.folder / name, self.user, self.group)
        kit.write(self.folder / "kit", self.python, self.user, self.group)

    def add_mounts(self, table: MountTable, command: SandboxCommand) -> None:
        for path in (self.folder / "kit/etc").iterdir():
            table.bind(f"/etc/{path.name}", path)
        table.bind(protocol.KIT, self.folder / "kit")
        table.bind(protocol.OBJECTS, self.layout.objects)
        for name, inside in WRITABLE.items():
            is_read_only = command.read_only and name == "repo"
            table.bind(inside, self.folder / name, writable=not is_read_only)
        for name in command.sockets:
            table.bind(f"{protocol.SOCKETS}/{name}", self.sockets / name)
        for inside, path in command.tools.items():
            table.bind(inside, path)
        for inside, content in command.files.items():
            path = self.folder / f"file-{hashlib.sha256(content).hexdigest()}"
            if not path.exists():
                path.write_bytes(content)
                path.chmod(0o755)
            table.bind(inside, path)
        table.share(self.layout.mounts, secret=self.state)
        table.redirect(self.layout.origin, self.layout.origin_names, protocol.REPO)

    def build_argv(self, command: SandboxCommand, *, init: bool = False) -> list[str]:
        environment = kit.build_env(self.layout.mounts, command.sockets, self.image_environment)
        variables = (f"{name}={value}" for name, value in {**environment, **command.env}.items())
        launcher = kit.build_launcher_argv(self.python, command.sockets, init=init)
        # bubblewrap's `--new-session` would take its init out of the group that is killed.
        session = [] if init else ["/usr/bin/setsid", "--"]
        return ["/usr/bin/env", "-i", "--", *variables, *session, *launcher, *command.argv]
