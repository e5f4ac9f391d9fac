"""One workspace provider, with what it needs, behind the same few methods as the others."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.git.mirror import GitIdentity, GitMirror
from harness.sandbox.protocol import WorkspaceLayout
from harness.sandbox.providers import cgroups
from harness.sandbox.providers.factory import create_provider
from harness.workspaces.clones import WorkspaceCloneFactory

PROVIDERS = ("bubblewrap", "docker", "coder")
SERVERS = {"docker": "docker_daemon", "coder": "coder"}  # their fixtures
only = pytest.mark.providers
on_this_host = only("bubblewrap", "docker")


def policy(**choices):
    return build_registry({"workspace": choices}).workspace


def marked(mark):
    """The processes that have this word in their arguments."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [path.name] * (mark.encode() in (path / "cmdline").read_bytes())
    return found


@dataclass(frozen=True)
class Sandbox:
    name: str
    settings: Settings
    server: object = None
    groups: set = field(default_factory=set)  # every cgroup that was ever seen

    @property
    def choice(self):
        return {"provider": self.name}

    def replace(self, **variables):
        return replace(self, settings=Settings({**self.settings.environ, **variables}))

    def served_by(self, server):
        return replace(self.replace(**server.environ), server=server)

    def provider(self, **choices):
        return create_provider(self.settings, policy(**self.choice, **choices))

    def open(self, **choices):
        return self.provider(**choices).open(WorkspaceLayout(self.settings.folder("empty")))

    def clone(self, repo, mounts=(), egress=()):
        mirror, commit = GitMirror(self.settings, str(repo.path)), repo.git("rev-parse", "HEAD")
        mirror.fetch(commit)
        if self.server:
            self.server.share(mounts)
        chosen = policy(**self.choice, mounts=[*map(str, mounts)], egress=egress)
        clones = WorkspaceCloneFactory(self.settings, chosen, mirror)
        return clones.open(commit, "openflows/t-1", GitIdentity.for_role("forge"))

    def house(self, world):
        """Make it the provider of that world."""
        world.configure(workspace=self.choice)
        if self.server:
            self.server.share(world.registry["workspace"]["mounts"])
            world.env |= self.server.environ

    def running(self):
        """Folders, cgroups, containers and machines that nobody has yet begun to destroy."""
        folders = [
            *self.settings.home.glob("workspaces/*"),
            *self.settings.home.glob("containers/*"),
        ]
        self.groups.update(group for folder in folders for group in cgroups.load(folder).values())
        groups = filter(os.path.exists, self.groups)
        return {*map(str, folders), *groups, *(self.server.running() if self.server else ())}

    def remains(self):
        return self.running() | set(map(str, self.settings.home.glob("coder/*")))

    def swept(self):
        self.provider().sweep()
        return self.remains()
