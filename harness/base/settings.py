"""Settings from the environment: where state lives, and which Redis to use."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import platformdirs

from harness.base.errors import PlatformError


@dataclass(frozen=True)
class Settings:
    # Holds credentials, so it is never printed and never handed to a child process.
    environ: Mapping[str, str] = field(repr=False)

    @cached_property
    def home(self) -> Path:
        named = self.environ.get("OPENFLOWS_HOME") or platformdirs.user_data_dir("openflows")
        return Path(named).expanduser().resolve()

    @property
    def named_registry(self) -> Path | None:
        named = self.environ.get("OPENFLOWS_REGISTRY")
        return Path(named).expanduser().absolute() if named else None

    @property
    def registry(self) -> Path:
        return self.named_registry or self.home / "registry.json"

    @property
    def library(self) -> Path:
        return (self.home / "library").resolve()

    @property
    def redis_url(self) -> str:
        return self.environ.get("OPENFLOWS_REDIS_URL", "")

    @property
    def host(self) -> str:
        """This machine's name. Empty with the private Redis, so that a renamed machine works."""
        return socket.gethostname() if self.redis_url else ""

    def folder(self, name: str) -> Path:
        """Create a private subfolder of the state folder, and return it."""
        path = self.home / name
        try:
            self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.mkdir(exist_ok=True, mode=0o700)
        except OSError as error:
            raise PlatformError(
                f"Cannot use the state folder {self.home}: {error.strerror}. "
                "Set OPENFLOWS_HOME to a folder that you can write."
            ) from error
        return path
