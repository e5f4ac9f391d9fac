"""Where a command's operations are performed: in this process, or on a server."""

from contextlib import AbstractContextManager, closing

from harness.base.scopes import Scope
from nexus.cli import env
from nexus.cli.client import Backend


def open_backend(
    scope: Scope = "decide", *, by_agent: bool = False
) -> AbstractContextManager[Backend]:
    """Import only the backend in use, since a remote client does not need the store's code."""
    backend: Backend
    if url := env.get_server_url():
        from nexus.cli.remote import RemoteBackend

        backend = RemoteBackend(url, scope, by_agent=by_agent)
    else:
        settings = env.load_settings()
        from nexus.cli.local import LocalBackend

        backend = LocalBackend(settings, scope, by_agent=by_agent)
    return closing(backend)
