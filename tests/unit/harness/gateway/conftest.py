from contextlib import ExitStack, closing

import pytest

from harness.base.sockets import serve_unix_socket
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.forwarding import CallForwarder
from harness.gateway.provider_client import ProviderClient
from harness.gateway.upstream import ModelUpstream
from tests.unit.harness.gateway.rig import SECRET, WHOLE, Meter, Served
from tests.unit.harness.gateway.servers import web_server


@pytest.fixture
def provider():
    with web_server() as server:
        server.answer = lambda request: request.reply(200, WHOLE)
        yield server


@pytest.fixture
def make_gateway(provider, tmp_path):
    def make(
        variable="ANTHROPIC_API_KEY",
        secret=SECRET,
        port=provider.port,
        prefix="",
        host="127.0.0.1",
        *,
        api=ANTHROPIC,
        custom=None,
        retry_seconds=0,
        ceiling=None,
    ):
        environ = {variable: secret, api.url_variable: f"http://{host}:{port}{prefix}"}
        client = ProviderClient(ModelUpstream.find(api, environ, custom))
        waits, counted = [], []
        forwarder = CallForwarder(client, Meter(), retry_seconds)
        forwarder.report_outage = lambda outage, delay, lost: waits.append(delay)
        forwarder.add_samples = counted.extend
        gateway = Served(forwarder, ceiling=ceiling)
        gateway.path, gateway.waits = tmp_path / "model.sock", waits
        gateway.counted = counted
        stack.enter_context(closing(client))
        stack.enter_context(serve_unix_socket(gateway.path, gateway.handle))
        stack.enter_context(closing(forwarder))
        return gateway

    with ExitStack() as stack:
        yield make


@pytest.fixture
def gateway(make_gateway):
    return make_gateway()
