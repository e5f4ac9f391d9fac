"""The providers, by their names in the registry."""

import pkgutil

from harness.records.registry import WorkspacePolicy
from harness.settings import Settings
from harness.workspaces.protocol import Provider

# By name, so that no command pays for importing a provider that it does not use.
_PROVIDERS = {
    "bubblewrap": "bubblewrap:Bubblewrap",
    "docker": "docker:Docker",
    "coder": "coder:Coder",
}


def provider_for(settings: Settings, policy: WorkspacePolicy) -> Provider:
    kind = pkgutil.resolve_name(f"{__package__}.{_PROVIDERS[policy.provider]}")
    provider: Provider = kind(settings, policy)
    return provider
