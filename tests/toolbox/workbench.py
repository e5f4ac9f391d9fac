"""Run commands with tools in a real sandbox, beside a small site on its loopback."""

import os
from contextlib import contextmanager
from typing import NamedTuple

from harness.base.settings import Settings
from harness.checks.runner import CheckRunner
from harness.config.registry import build_registry
from harness.config.repo_config import ServiceConfig
from harness.git.mirror import GitIdentity, GitMirror
from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from harness.workspaces.clones import WorkspaceCloneFactory
from harness.workspaces.services import with_services
from tests.programs import program
from tests.repository import Repository

PRODUCT_URL = "http://127.0.0.1:8000"
SITE = ServiceConfig(
    name="site",
    run="python3 -m http.server --protocol HTTP/1.1 --bind 127.0.0.1 8000",
    ready="bash -c ': </dev/tcp/127.0.0.1/8000'",
)


class Ran(NamedTuple):
    status: int | None
    said: str

    def shows(self, status, *phrases):
        assert self.status == status, self.said
        assert "Traceback" not in self.said
        for phrase in phrases:
            assert phrase in self.said, self.said
        return True


def shared_settings(tmp_path_factory):
    """One state folder for all processes of a test run, so that each tool is installed once."""
    base = tmp_path_factory.getbasetemp()
    run = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    return Settings({**os.environ, "OPENFLOWS_HOME": str(run / "tool-state")})


class Workbench:
    def __init__(self, folder, settings, files, own=None):
        """`own` is the operator's registry."""
        program("bwrap")
        self.registry = build_registry(own or {})
        repository = Repository(folder / "repo", files)
        self.commit = repository.git("rev-parse", "HEAD")
        mirror = GitMirror(settings, str(repository.path))
        mirror.fetch(self.commit)
        self.tree = mirror.get_tree(self.commit)
        self.clones = WorkspaceCloneFactory(
            settings, self.registry.workspace, mirror, tools=self.registry.tools
        )

    @contextmanager
    def open(self):
        with self.clones.open(self.commit, "main", GitIdentity.for_role("sentinel")) as self.clone:
            yield self

    def runner(self, config):
        return CheckRunner(self.clones, config)

    def run(self, tool, script, *, services=(SITE,), read_only=True, **env):
        said = OutputBuffer()
        argv = with_services(services, ["/bin/sh", "-c", script])
        env = {"PRODUCT_URL": PRODUCT_URL} | env
        command = SandboxCommand(
            argv, env, stdout=said, timeout=300, read_only=read_only, uses=[tool]
        )
        return Ran(self.clone.run(command), said.text)

    def check(self, tool, name, page="", folder="."):
        """One of the catalogue's ready-made checks."""
        script = f"cd {folder} && {self.registry.tools[tool].checks[name]}"
        return self.run(tool, script, PRODUCT_URL=f"{PRODUCT_URL}/{page}")
