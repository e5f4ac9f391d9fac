"""The core's operations. The terminal and MCP call these, and each is a route of the API."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from harness.base.record import Record
from harness.base.scopes import Scope
from nexus.protocol.requests import (
    ActionRequest,
    DetailsRequest,
    DiffRequest,
    GateRequest,
    HistoryRequest,
    LogRequest,
    NoRequest,
    ProgressRequest,
    SubmitRequest,
    TenantRequest,
    TextRequest,
    TicketQuery,
    TicketRef,
)
from nexus.protocol.responses import (
    ActionResponse,
    GateResponse,
    JournalResponse,
    LogResponse,
    ProgressResponse,
    Response,
    SubmitResponse,
    TenantResponse,
    TextResponse,
    TicketPage,
    TicketsResponse,
    TicketSummary,
)

API_ROOT = "/api/v1"
# With this, a client gives up some of its token's scope, as MCP does.
SCOPE_HEADER = "OpenFlows-Scope"
# With this, a client says that it is an agent of the token's holder, and gets a name of its own.
AGENT_HEADER = "OpenFlows-Agent"

Asked = TypeVar("Asked", bound=Record)
Given = TypeVar("Given", bound=Response)


@dataclass(frozen=True)
class Operation(Generic[Asked, Given]):
    route: str  # a method, and a path under API_ROOT
    scope: Scope  # the least that it needs. Its function may ask for more
    request: type[Asked]
    response: type[Given]  # as much of it as a client needs to know
    function: str  # `module:attribute` under `nexus`, loaded only where it is performed

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]

    @property
    def path_fields(self) -> list[str]:
        return [name for name in self.request.model_fields if f"{{{name}}}" in self.path]


def name_agent_of(person: str) -> str:
    """No token or login has such a name, so an agent's tickets are never taken for a person's."""
    return f"{person} (MCP)"


class Client(Protocol):
    """Performs operations, in this process or on a server."""

    def call(self, operation: Operation[Asked, Given], request: Asked) -> Given: ...


LIST_TICKETS = Operation(
    "GET /tickets", "read", TicketQuery, TicketPage, "operations.reading:list_tickets"
)
LIST_INBOX = Operation(
    "GET /inbox", "read", NoRequest, TicketsResponse, "operations.reading:list_inbox"
)
GET_TICKET = Operation(
    "GET /tickets/{id}", "read", DetailsRequest, TicketSummary, "operations.reading:get_ticket"
)
GET_DIFF = Operation(
    "GET /tickets/{id}/diff", "read", DiffRequest, Response, "operations.reading:get_diff"
)
GET_JOURNAL = Operation(
    "GET /tickets/{id}/journal",
    "read",
    TicketRef,
    JournalResponse,
    "operations.reading:get_journal",
)
GET_LATEST_EVENTS = Operation(
    "GET /journal", "read", NoRequest, JournalResponse, "operations.reading:get_latest_events"
)
GET_LOG = Operation(
    "GET /tickets/{id}/log", "read", LogRequest, LogResponse, "operations.reading:get_log"
)
GET_GATE = Operation(
    "GET /tickets/{id}/gate", "read", GateRequest, GateResponse, "operations.reading:get_gate"
)
FIND_TENANT = Operation(
    "GET /tenant", "read", TenantRequest, TenantResponse, "operations.tenants:find_tenant"
)
GET_FLEET = Operation("GET /fleet", "read", NoRequest, Response, "operations.fleet:get_fleet")
GET_HISTORY = Operation(
    "GET /history", "read", HistoryRequest, Response, "operations.fleet:get_history"
)
FOLLOW = Operation(
    "POST /progress", "read", ProgressRequest, ProgressResponse, "operations.progress:follow"
)
RENDER = Operation("POST /text", "read", TextRequest, TextResponse, "cli.screens:render")
SUBMIT = Operation(
    "POST /tickets", "submit", SubmitRequest, SubmitResponse, "operations.submit:submit"
)
ACT = Operation(
    "POST /tickets/{id}/{action}", "submit", ActionRequest, ActionResponse, "operations.actions:act"
)
PAUSE_ALL = Operation(
    "POST /fleet/pause", "decide", NoRequest, Response, "operations.fleet:pause_all"
)
RESUME_ALL = Operation(
    "POST /fleet/resume", "decide", NoRequest, Response, "operations.fleet:resume_all"
)

OPERATIONS = [each for each in list(globals().values()) if isinstance(each, Operation)]
