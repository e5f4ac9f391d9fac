"""The providers, by their names in the registry."""

import pkgutil

from harness.records.registry import WorkspacePolicy
from harness.settings import Settings
from harness.workspaces.protocol import SandboxProvider

# By name, so that no command pays for importing a provider that it does not use.
_PROVIDERS = {
    "bubblewrap": "bubblewrap:Bubblewrap",
    "docker": "docker:Docker",
    "coder": "coder:Coder",
}


def create_provider(settings: Settings, policy: WorkspacePolicy) -> SandboxProvider:
    kind = pkgutil.resolve_name(f"{__package__}.{_PROVIDERS[policy.provider]}")
    provider: SandboxProvider = kind(settings, policy)
    return provider
