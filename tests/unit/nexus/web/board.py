"""The web app in the test's own process, with no server. It goes with the `worker` fixture."""

from contextlib import contextmanager

from fastapi.testclient import TestClient

from harness.base.settings import Settings
from nexus.daemon.startup import open_engine
from nexus.web.addresses import login_link, open_listener
from nexus.web.server import build_app
from tests.operations.board import Board


class InProcessBoard(Board):
    def __init__(self, world, client, url, token):
        self.world, self.stranger, self.url, self.token = world, client, url, token
        self.link = login_link(url, token)

    def reaches(self, state, ticket="T-1"):
        """No worker is waiting, so this does the steps that are due."""
        self.world.run(merge=False)
        assert self.get(f"/tickets/{ticket}")["state"] == state


@contextmanager
def board_of(world):
    settings = Settings(world.env)
    http = open_listener(settings, "127.0.0.1:0", ())
    with http.listener, open_engine(settings) as engine:
        app, token = build_app(engine, http), engine.store.tokens.add("ada", days=1)
        with TestClient(app, base_url=http.url, follow_redirects=False) as client:
            yield InProcessBoard(world, client, http.url, token)
