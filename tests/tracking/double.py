"""A Linear in memory. It runs each request, with its variables, against Linear's schema."""

import itertools
import json
import os
import re
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from uuid import UUID

import graphql

from tests.programs import require
from tests.unit.harness.gateway.servers import web_server

KEY = "lin_api_dummy"
PAGE = 3
DERIVED = Path(__file__).parents[2] / ".tools/linear/schema.graphql"
STATES = {
    "Backlog": "backlog",
    "Todo": "unstarted",
    "Next": "unstarted",
    "In Progress": "started",
    "In Review": "started",
    "Done": "completed",
    "Canceled": "canceled",
}


def user(name, email, **fields):
    return {"actor": {"name": name, "email": email, "app": False, "isMe": False} | fields}


ADA = user("Ada", "ada@example.com", isMe=True)  # who owns the key


@cache
def schema():
    path = Path(os.environ.get("OPENFLOWS_LIVE_LINEAR_SCHEMA") or DERIVED)
    require(path.exists(), "Linear's schema, from `make tools`")
    return graphql.build_schema(path.read_text(), assume_valid=True)


@cache
def document(query):
    parsed = graphql.parse(query)
    assert not graphql.validate(schema(), parsed), query
    return parsed


def refusal(message, kind="invalid input"):
    return graphql.GraphQLError(message, extensions={"type": kind})


def paged(rows):
    def page(_, first, after=None):
        start = int(after or 0)
        end = start + min(first, PAGE)
        more = {"hasNextPage": end < len(rows), "endCursor": str(end)}
        return {"nodes": rows[::-1][start:end], "pageInfo": more}

    return page


def listed(table):
    def nodes(_, filter, first, includeArchived=False):
        rows = (table[name] for name in filter["id"]["in"] if name in table)
        return {"nodes": [r for r in rows if includeArchived or not r.get("archivedAt")][:first]}

    return nodes


class LinearDouble:
    """A state's id is its name. Its public methods are what people do, and see."""

    def __init__(self):
        self.projects, self.issues, self.requests = {}, {}, []
        self.before = lambda name: None  # may return a reply: (status, headers, body)
        self.loses_reply = lambda name: False
        self.environ = {"LINEAR_API_KEY": KEY}
        self._clock, self._taken, self._lock = itertools.count(), set(), threading.Lock()

    def card(self, story):
        [card] = (c for c in [*self.issues.values()] if c["title"].startswith(f"{story}:"))
        return card

    def states(self):
        return {c["title"].partition(":")[0]: c["state"]["id"] for c in [*self.issues.values()]}

    def said(self, story):
        return [comment["body"] for comment in self.card(story)["said"]]

    def headings(self, story):
        return [re.match(r"\*\*(.*?)\.\*\*", body)[1] for body in self.said(story)]

    def move(self, story, state, by=ADA):
        """By None, as in a card's first three minutes, it leaves no history."""
        self._move(self.card(story), state, by)

    def _move(self, card, state, by):
        card["state"], now = {"id": state}, f"{next(self._clock):09}"
        if by is not None:
            entry = {"id": now, "createdAt": now, "updatedAt": now, "toStateId": state}
            card["moves"].append(entry | by)

    def answer(self, key, request):
        name = request["query"].split()[1].partition("(")[0]
        self.requests.append(name)
        if reply := self.before(name):
            return reply
        if key != KEY:
            return 400, {}, {"errors": [refusal(f"Bad {key}", "authentication error").formatted]}
        with self._lock:
            parsed, variables = document(request["query"]), request["variables"]
            done = graphql.execute_sync(schema(), parsed, self._root(), variable_values=variables)
        return None if self.loses_reply(name) else (200, {}, done.formatted)

    def _root(self):
        states = [
            {"id": name, "name": name, "type": kind, "position": at}
            for at, (name, kind) in enumerate(STATES.items())
        ]
        team = {"id": "eng", "name": "Engineering", "states": {"nodes": states[::-1]}}
        kinds = "backlog", "planned", "started", "completed", "canceled"
        return {
            "teams": lambda _, filter, first: {
                "nodes": [team] * (filter["key"]["eqIgnoreCase"].upper() == "ENG")
            },
            "organization": {
                "projectStatuses": [{"id": k, "type": k, "position": 0} for k in kinds]
            },
            "projects": listed(self.projects),
            "issues": listed(self.issues),
            "issue": lambda _, id: self.issues[id],
            "projectCreate": lambda _, input: self._project(self._new(input), input),
            "projectUpdate": lambda _, id, input: self._project(id, input),
            "issueCreate": self._create,
            "issueUpdate": lambda _, id, input: self._update(self.issues[id], input, ADA),
            "issueUnarchive": lambda _, id: {"success": bool(self.issues[id].pop("archivedAt"))},
            "commentCreate": self._comment,
        }

    def _new(self, fields):
        assert UUID(fields["id"]).version == 4
        if fields["id"] in self._taken:
            raise refusal(f"Entity with id {fields['id']} already exists.")
        self._taken.add(fields["id"])
        return fields["id"]

    def _project(self, name, fields):
        self.projects[name] = fields | {"id": name, "status": {"type": fields["statusId"]}}
        return {"success": True}

    def _create(self, _, input):
        card = {"id": self._new(input), "moves": [], "said": []}
        card |= {"history": paged(card["moves"]), "comments": paged(card["said"])}
        done = self._update(card, input, None)
        self.issues[card["id"]] = card
        return done

    def _update(self, card, fields, by):
        assert fields["stateId"] != "Todo", "the product itself made a card ready"
        if {"id": fields["stateId"]} != card.get("state"):
            self._move(card, fields["stateId"], by)
        # Linear keeps a document, and spells its Markdown in its own way.
        text = re.sub(r"^- ", "* ", fields["description"], flags=re.M).replace("\\!", "!")
        card |= {"title": fields["title"], "description": text or None}
        card |= {n: {"id": fields[f"{n}Id"]} for n in ("team", "project") if f"{n}Id" in fields}
        return {"success": True, "issue": card}

    def _comment(self, _, input):
        self.issues[input["issueId"]]["said"].append(input | {"id": self._new(input)})
        return {"success": True}


@contextmanager
def linear_double():
    double = LinearDouble()
    schema()

    def answer(request):
        if reply := double.answer(request.headers["authorization"], json.loads(request.body)):
            status, headers, body = reply
            request.reply(status, json.dumps(body).encode(), **headers)

    with web_server() as server:
        server.answer = answer
        double.environ["LINEAR_API_URL"] = f"http://127.0.0.1:{server.port}/graphql"
        yield double
