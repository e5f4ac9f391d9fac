"""A running `serve`, reached over HTTP as a person or a script would."""

import json
import re
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.world import wait_until

API = "/api/v1"


class Board:
    def __init__(self, world, process):
        self.world, self.process = world, process
        self.link = re.search(r"http\S+token=\w+", line := process.stderr.readline())
        assert self.link, line
        self.link = self.link[0]
        self.url, _, self.token = self.link.partition("/?token=")
        self.stranger = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.result = None

    def ask(self, method, path, token=None, headers=None, **request):
        login = {"Authorization": f"Bearer {token or self.token}"}
        return self.stranger.request(method, path, headers=login | (headers or {}), **request)

    def get(self, path):
        reply = self.ask("GET", API + path)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def decide(self, ticket, action, token=None, **order):
        order.setdefault("version", self.get(f"/tickets/{ticket}")["version"])
        return self.ask("POST", f"{API}/tickets/{ticket}/{action}", token, json=order)

    def submit(self, *titles, repo="repo"):
        tasks = (f"--task={title}" for title in titles)
        result = self.world.openflows("submit", f"--repo={repo}", *tasks, "--json")
        return [ticket["id"] for ticket in result.json["tickets"]]

    def reaches(self, state, *tickets):
        for ticket in tickets or ["T-1"]:
            try:
                wait_until(lambda t=ticket: self.get(f"/tickets/{t}")["state"] == state, state)
            except AssertionError as error:
                said = self.world.openflows("journal", ticket).out
                raise AssertionError(f"{ticket}: {error}\n{said}") from None

    def samples(self):
        families = text_string_to_metric_families(self.ask("GET", "/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        found = [s for s in self.samples() if s.name == f"openflows_{name}"]
        values = [s.value for s in found if labels.items() <= s.labels.items()]
        assert values, (name, labels, found)
        return sum(values)

    def stop(self):
        """At once. Returns its log."""
        if not self.result:
            self.stranger.close()
            self.process.terminate()
            self.process.send_signal(2)
            self.result = self.world.finish(self.process)
            assert not re.search("Traceback|Warning", self.result.err), self.result.err
        lines = (self.result.out + self.result.err).splitlines()
        assert all(line.startswith("{") for line in lines), self.result
        return list(map(json.loads, lines))


@contextmanager
def serving(world, *options, workers=2):
    listen = [] if any("--listen" in option for option in options) else ["--listen=127.0.0.1:0"]
    board = Board(world, world.start("serve", f"--workers={workers}", *listen, *options))
    try:
        yield board
    finally:
        board.stop()


def needs_query(path):
    """The query without which this route cannot answer."""
    return {"gate": "?phase=merge", "tenant": "?repo=repo"}.get(path.rpartition("/")[2], "")
