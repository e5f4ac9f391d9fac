"""The table of tools, and how each is described to a model."""

import tomllib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from mcp import types

from harness import shipped
from harness.base.record import Record
from harness.base.scopes import Scope, narrower
from nexus.cli.client import Backend
from nexus.mcp import arguments, tickets
from nexus.protocol.requests import DECISIONS, TicketAction, TicketRef

_ACTIONS: dict[TicketAction, type[Record]] = {
    "say": arguments.TextArguments,
    "ask": arguments.TextArguments,
    "pause": TicketRef,
    "resume": TicketRef,
    "cancel": TicketRef,
    "approve": arguments.GateArguments,
    "reject": arguments.GateArguments,
    "answer": arguments.AnswerArguments,
    "retry": arguments.RetryArguments,
}
_IRREVERSIBLE = ("cancel", "approve", "reject")
_NOISE = ("title", "pattern", "maxLength")  # in a schema, these cost tokens and guide no model


class Tool(NamedTuple):
    scope: Scope  # from which on it is listed. The operations decide what is allowed
    arguments: type[Record]
    function: Callable[[Backend, Any], str] | None  # None for `review`, which needs no backend

    def is_offered_with(self, scope: Scope) -> bool:
        return narrower(scope, self.scope) == self.scope


TOOLS: dict[str, Tool] = {
    "status": Tool("read", arguments.StatusArguments, tickets.status),
    "inbox": Tool("read", arguments.Paged, tickets.inbox),
    "show": Tool("read", arguments.PagedTicket, tickets.show),
    "diff": Tool("read", arguments.DiffArguments, tickets.diff),
    "logs": Tool("read", arguments.PagedTicket, tickets.logs),
    "journal": Tool("read", arguments.JournalArguments, tickets.journal),
    "wait": Tool("read", arguments.WaitArguments, tickets.wait),
    "submit": Tool("submit", arguments.SubmitArguments, tickets.submit),
    "review": Tool("submit", arguments.ReviewArguments, None),
    **{
        str(name): Tool(
            "decide" if name in DECISIONS else "submit", takes, partial(tickets.act, name)
        )
        for name, takes in _ACTIONS.items()
    },
}


@cache
def load_words() -> dict[str, Any]:
    return tomllib.loads(shipped.MCP_WORDS.read_text(encoding="utf-8"))


def describe_tools(scope: Scope) -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=load_words()["tools"][name]["description"],
            input_schema=_build_schema(name, scope),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.scope == "read", destructive_hint=name in _IRREVERSIBLE
            ),
        )
        for name, tool in TOOLS.items()
        if tool.is_offered_with(scope)
    ]


def _build_schema(name: str, scope: Scope) -> dict[str, Any]:
    schema, words = TOOLS[name].arguments.model_json_schema(), load_words()
    descriptions = words["arguments"] | words["tools"][name].get("arguments", {})
    fields = schema["properties"]
    if scope != "decide":
        fields.pop("merge", None)
    for field, about in fields.items():
        about |= about.pop("anyOf", [{}])[0]  # to leave it out says the same as null
        for key in _NOISE if about.get("default") else (*_NOISE, "default"):
            about.pop(key, None)
        if field in descriptions:
            about["description"] = descriptions[field]
    return {key: value for key, value in schema.items() if key not in _NOISE}
