"""Creates the sandbox provider that the registry names."""

import pkgutil

from harness.base.settings import Settings
from harness.config.registry import WorkspacePolicy
from harness.sandbox.protocol import SandboxProvider

# By name, so that no command pays for importing a provider that it does not use.
_PROVIDERS = {
    "bubblewrap": "bubblewrap:BubblewrapSandboxProvider",
    "docker": "docker:DockerSandboxProvider",
    "coder": "coder:CoderSandboxProvider",
}


def create_provider(settings: Settings, policy: WorkspacePolicy) -> SandboxProvider:
    kind = pkgutil.resolve_name(f"{__package__}.{_PROVIDERS[policy.provider]}")
    provider: SandboxProvider = kind(settings, policy)
    return provider
