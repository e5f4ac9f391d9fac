"""What a feature adds to the terminal, the board and the API: the user-facing half of `Feature`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from harness.base.settings import Settings
from harness.config.registry import Registry
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.protocol.operations import Operation

Diagnostic = tuple[str, Callable[[], str]]  # a name, and a check that returns a message or raises
# The tenants are None if the store cannot be opened.
ListDiagnostics = Callable[[Settings, Registry, list[Tenant] | None], Iterable[Diagnostic]]


class DoctorWarning(Exception):
    """Raised by a check of `doctor` that passes, but with a risk."""


class HealthAlert(NamedTuple):
    text: str  # for the board
    key: str = ""  # if set, it is notified once, until it clears
    after: float = 0  # seconds for which it must last before that
    public: str = "Something needs an operator. The board has the details."  # for a notification


class TicketPresenter:
    """How one ticket is shown. The defaults suit a change; a feature has a subclass for a flow."""

    has_rounds = True  # and a branch of its own
    # The key and the type of `load_report`'s result, in `show --json` and the API.
    report_field: ClassVar[tuple[str, type] | None] = None

    # In the terminal.
    body_title = "Task"
    shows_library = False  # even with no prompts of its own
    suggests_show = False  # a decision needs `openflows show`, and no diff
    reports_children = False  # so they get no summaries of their own
    action_arguments: ClassVar[Mapping[str, str]] = {"reject": " --notes TEXT", "answer": " TEXT"}

    # On the board.
    overview_template = "ticket/overview.html"
    form_template = "ticket/form.html"
    section: ClassVar[tuple[str, str] | None] = None  # a title and a row's template; or in a lane
    hidden_tabs: ClassVar[Collection[str]] = ()
    link_text = "Contract and evidence"
    label = "Part of"  # in a descendant's link to it
    shows_budget = False
    takes_guidance = True  # some agent of it would read what a person says

    def __init__(self, ticket: Ticket) -> None:
        self.ticket = ticket

    @property
    def runs_after_decision(self) -> bool:
        """Whether `approve` and the like go on to run its next steps, if those need no agent."""
        return self.ticket.flow == "change"

    @property
    def is_preapproved(self) -> bool:
        """Whether a person's approval already stands for what its own tickets will build."""
        return False

    @property
    def unblock_command(self) -> str:
        """The command that it needs if it is blocked and a retry would only block it again."""
        return ""

    @property
    def pictures(self) -> Collection[str]:
        """The blobs that are known to be PNG files, and that the API may serve."""
        return ()

    def resume_command(self, repo: str) -> str:
        return f"run --repo {repo}"

    def load_report(self, store: SharedStore) -> Any:
        return None

    def print_plan(self, report: Any) -> None:
        """What a person is about to be asked to approve."""

    def print_progress(self, report: Any) -> None:
        """How far the work has come, when a command stops following it."""

    def print_report(self, report: Any) -> None:
        """Print the report's part of `openflows show`."""

    def list_facts(self, report: Any) -> list[str]:
        """Return short facts for the heading of its page."""
        return []


class BoardPage(NamedTuple):
    """`load` gets the path's parameters, or else the `tenant` filter, and returns the variables."""

    name: str  # of its template. If its path has no parameters, it is in the menu
    path: str
    load: Callable[[Engine, Mapping[str, str]], dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class FeatureUi:
    presenters: Mapping[str, type[TicketPresenter]] = field(default_factory=dict)  # by flow
    template_folder: Path | None = None
    operations: Sequence[Operation[Any, Any]] = ()
    pages: Sequence[BoardPage] = ()
    start_template: str = ""  # a form for the page that starts work
    demos: Mapping[str, str] = field(default_factory=dict)  # `demo NAME` -> "module:function"
    quiet_steps: Collection[str] = ()  # left out of progress logs and of `show`
    find_alerts: Callable[[SharedStore], Iterable[HealthAlert]] = lambda _: ()
    # Below the table of `openflows status`, given the tickets in it.
    print_status: Callable[[SharedStore, Sequence[Ticket]], None] = lambda *_: None
    # For `openflows doctor`: of this installation, and last of outside services.
    list_diagnostics: ListDiagnostics = lambda *_: ()
    list_service_diagnostics: ListDiagnostics = lambda *_: ()
