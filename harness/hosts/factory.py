"""Opens a tenant's code host. Adapters load on first use, since PyGithub is slow to import."""

import importlib
from collections.abc import Mapping

from harness.base.settings import Settings
from harness.hosts.address import RepoAddress, parse_address
from harness.hosts.api import HostApi
from harness.hosts.local import LocalCodeHost
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.tickets.tenant import Tenant


def create_api(address: RepoAddress, environ: Mapping[str, str]) -> HostApi:
    if address.kind == "gitea":
        from harness.hosts.gitea.api import GiteaApi

        return GiteaApi(address, environ)
    from harness.hosts.github.api import GitHubApi

    return GitHubApi(address, environ)


def load_adapters() -> None:
    """Import the adapters before forking, so that no job has to."""
    importlib.import_module("harness.hosts.gitea.api")
    importlib.import_module("harness.hosts.github.api")


def open_remote_host(settings: Settings, url: str, fork: str = "") -> RemoteCodeHost:
    address = parse_address(url, settings.environ)
    return RemoteCodeHost(settings, address, create_api(address, settings.environ), fork)


def open_host(settings: Settings, tenant: Tenant) -> CodeHost:
    if tenant.is_hosted:
        return open_remote_host(settings, tenant.path, tenant.fork)
    return LocalCodeHost(settings, tenant.path, tenant.name)
