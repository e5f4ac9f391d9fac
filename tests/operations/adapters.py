"""Each way to reach the operations, behind the same few calls."""

import re
from contextlib import ExitStack

from nexus.protocol.requests import DECISIONS
from tests.operations.board import API
from tests.operations.mcp_client import ToolError, connect
from tests.world import Result


class Refused(Exception):
    pass


class Adapter:
    def close(self):
        pass


class Command(Adapter):
    """On the server's host."""

    def __init__(self, board):
        self.board, self.world = board, board.world

    def type(self, *words):
        return self.world.openflows(*words)

    def _ask(self, *words):
        result = self.type(*words, "--json")
        if not result.out:
            assert result.status == 2, result
            raise Refused(result.err)
        return result.json

    def submit(self, task):
        return self._ask("submit", "--tenant=repo", f"--task={task}")["tickets"][0]

    def search(self, text):
        return self._ask("status", f"--search={text}")["tickets"]

    def inbox(self):
        return self._ask("inbox")["tickets"]

    def show(self, ticket):
        return self._ask("show", ticket)

    def journal(self, ticket):
        return self._ask("journal", ticket)["entries"]

    def act(self, action, ticket, text=""):
        if action in ("pause", "resume"):  # which print no JSON
            if (result := self.type(action, ticket)).status == 2:
                raise Refused(result.err)
            return self.show(ticket)
        words = [f"--notes={text}"] if action in ("approve", "reject") else [text] * bool(text)
        return self._ask(action, ticket, *words)["tickets"][0]


class Laptop(Command):
    """With nothing but the command, the server's address and a token."""

    def __init__(self, board, token=None):
        super().__init__(board)
        self.home = self.world.root / "laptop"
        self.home.mkdir(exist_ok=True)
        self.env = {"PATH": "/nonexistent", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.env |= {"OPENFLOWS_URL": board.url, "OPENFLOWS_TOKEN": token or board.token}

    def start(self, *words, cwd=None):
        own, self.world.env = self.world.env, self.env
        try:
            return self.world.start(*words, cwd=cwd or self.home)
        finally:
            self.world.env = own

    def type(self, *words, cwd=None) -> Result:
        return self.world.finish(self.start(*words, cwd=cwd))


class Http(Adapter):
    def __init__(self, board):
        self.board = board

    def _ask(self, method, path, **request):
        reply = self.board.ask(method, API + path, **request)
        if reply.is_client_error:
            raise Refused(reply.json()["detail"])
        return reply.raise_for_status().json()

    def submit(self, task):
        return self._ask("POST", "/tickets", json={"tenant": "repo", "task": task})

    def search(self, text):
        return self._ask("GET", "/tickets", params={"q": text})["tickets"]

    def inbox(self):
        return self._ask("GET", "/inbox")["tickets"]

    def show(self, ticket):
        return self._ask("GET", f"/tickets/{ticket}")

    def journal(self, ticket):
        return self._ask("GET", f"/tickets/{ticket}/journal")["entries"]

    def act(self, action, ticket, text=""):
        seen = {"version": self.show(ticket)["version"]} if action in DECISIONS else {}
        body = {"notes": text, **seen}
        return self._ask("POST", f"/tickets/{ticket}/{action}", json=body)


class Mcp(Adapter):
    """An agent whose operator lets it decide. It gets text, and these are the facts in that."""

    def __init__(self, board):
        self.board, self._open = board, ExitStack()
        self.agent = self._open.enter_context(connect(board.world, "--scope=decide"))

    def close(self):
        self._open.close()

    def _ask(self, tool, **arguments):
        try:
            return self.agent.call(tool, **arguments)
        except ToolError as error:
            raise Refused(str(error)) from None

    def _read_tickets(self, tool, **arguments):
        text = self._ask(tool, **arguments)
        paused = re.search(r"Paused by (.*)\.", text)
        return [
            {"id": name, "state": state, "reason": reason, "paused_by": paused and paused[1]}
            for name, state, reason in re.findall(r"(?m)^(T-\d+) (\w+) .*(?:\n  (.*))?", text)
        ]

    def submit(self, task):
        return self._read_tickets("submit", task=task)[0]

    def search(self, text):
        return self._read_tickets("status", search=text)

    def inbox(self):
        return self._read_tickets("inbox")

    def show(self, ticket):
        shown = self._read_tickets("show", id=ticket)[0]
        return shown | {"conclusion": {"notes": shown["reason"].partition("claim): ")[2]}}

    def journal(self, ticket):
        lines = re.findall(r" T-\d+ (\w+) \[.*?\] (.*)", self._ask("journal", id=ticket))
        return [{"kind": kind, "text": text} for kind, text in lines]

    def act(self, action, ticket, text=""):
        given = {"notes" if action in ("approve", "reject") else "text": text} if text else {}
        if action in DECISIONS:
            given["version"] = int(re.findall(r"Version (\d+)", self._ask("show", id=ticket))[-1])
        return self._read_tickets(action, id=ticket, **given)[0]


ADAPTERS = [Command, Laptop, Http, Mcp]
