"""Stands in for a GitHub Enterprise server, with real git behind it.

Requests and replies are checked against GitHub's own specifications. Its behaviour follows
GitHub's documentation and its users' reports, and has not been compared with the real thing.
"""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.github_double.server import Handler
from tests.github_double.site import GitHubSite
from tests.github_double.spec import FOLDER
from tests.programs import program, require


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def github_site(folder, *, tls=False):
    program("git")
    require((FOLDER / "schema.graphql").exists(), "GitHub's specifications, from `make tools`")
    with Server(("127.0.0.1", 0), Handler) as server:
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        site = server.site = GitHubSite(Path(folder).absolute(), url)
        if tls:
            site.environ["SSL_CERT_FILE"] = _secure(server, site.hub.folder)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
            assert not site.violations, "\n".join(site.violations)


def _secure(server, folder):
    """The path of a certificate that is its own authority."""
    key, certificate = folder / "tls.key", folder / "tls.crt"
    words = "req -x509 -nodes -newkey rsa:2048 -subj /CN=double -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *words.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return str(certificate)
