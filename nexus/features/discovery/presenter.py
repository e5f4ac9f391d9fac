"""How a discovery and its releases are shown, and the `doctor` checks of its tracker."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from harness.base.errors import NotFoundError
from harness.base.settings import Settings
from harness.base.text import printable
from harness.config.registry import Registry
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BLOCKED
from nexus.cli import terminal
from nexus.features.discovery.flow import RAISE_BUDGET_COMMAND
from nexus.features.discovery.graph_layout import lay_out_by_story
from nexus.features.discovery.linear.sync_loop import check_connection
from nexus.features.discovery.next_work import FIND_NEXT_WORK
from nexus.features.discovery.state.records import DISCOVERY, DiscoveryState
from nexus.features.discovery.state.report import DiscoveryReport, DiscoverySummary
from nexus.features.discovery.state.tickets import RELEASE_FLOW
from nexus.features.discovery.stories.release import ReleaseState
from nexus.ui import BoardPage, Diagnostic, DoctorWarning, FeatureUi, TicketPresenter


class DiscoveryPresenter(TicketPresenter):
    report_field = "discovery", DiscoverySummary
    has_rounds, reports_children, shows_budget = False, True, True
    overview_template, form_template = "discovery.html", "discovery_form.html"
    section = "Discoveries", "discovery_row.html"
    hidden_tabs, link_text, label = ("diff",), "Artifacts and gates", "Discovery"
    lay_out_by_story = staticmethod(lay_out_by_story)

    @property
    def state(self) -> DiscoveryState:
        return DiscoveryState.of(self.ticket)

    @property
    def is_preapproved(self) -> bool:
        return bool(self.state.approves_merges)

    @property
    def unblock_command(self) -> str:
        is_over = self.ticket.state == BLOCKED and self.ticket.reason.endswith(RAISE_BUDGET_COMMAND)
        return RAISE_BUDGET_COMMAND if is_over else ""

    def resume_command(self, repo: str) -> str:
        return f"discover --repo {repo}"

    def load_report(self, store: SharedStore) -> DiscoverySummary:
        self.artifacts = DiscoveryReport(store, self.ticket)  # for the page and the open gate
        return self.artifacts.summary()

    def print_report(self, report: DiscoverySummary) -> None:
        print_progress(report)
        print_open_gate(self.artifacts)

    def list_facts(self, report: DiscoverySummary) -> list[str]:
        return [f"{self.state.level} level", f"{self.state.mode} mode"]


class ReleasePresenter(TicketPresenter):
    has_rounds, runs_after_decision = False, True
    overview_template, form_template = "release.html", "release_form.html"
    hidden_tabs, link_text = ("diff", "prompts"), "The release"
    takes_guidance = False

    @property
    def state(self) -> ReleaseState:
        return ReleaseState.of(self.ticket)


def print_progress(summary: DiscoverySummary) -> None:
    terminal.say(f"\nLevel {summary.level}, mode {summary.mode}.")
    gates, rows = {gate.name: gate for gate in summary.gates}, []
    for name, artifacts in groupby(summary.artifacts, lambda artifact: artifact.gate):
        listed = (
            a.name if a.status == "confirmed" else f"{a.name} ({a.status})" for a in artifacts
        )
        rows.append((name, gates[name].status.replace("_", " "), ", ".join(listed)))
    terminal.print_table(["Gate", "Status", "Artifacts"], rows)
    if summary.iterations:
        terminal.say()
        stories = (
            (each.id, story.id, terminal.state_label(story.stage), story.ticket or "", story.title)
            for each in summary.iterations
            for story in each.stories
        )
        terminal.print_table(["Iteration", "Story", "Stage", "Ticket", "Title"], stories)


def print_open_gate(report: DiscoveryReport) -> None:
    """Print everything that a person is asked to approve."""
    summary = report.summary()
    for gate in (gate for gate in summary.gates if gate.name == report.open_gate):
        for artifact in (
            artifact for artifact in summary.artifacts if artifact.name in gate.covers
        ):
            remarks = "".join(f"\n{r.level.capitalize()}: {r}" for r in artifact.remarks)
            title = f"{artifact.name}, by {artifact.origin}, for {artifact.path}"
            terminal.print_section(title, f"{artifact.text}{remarks}")
        if advice := gate.advice:
            title = f"A model's advice, as {advice.role}. It decides nothing."
            terminal.print_section(title, f"{advice.outcome.capitalize()}. {advice.reasons}")


def _load_artifact_page(engine: Engine, path: Mapping[str, str]) -> dict[str, Any]:
    ticket, name = engine.store.tickets.get(path["name"]), path["artifact"]
    if ticket.flow != DISCOVERY or name not in DiscoveryState.of(ticket).artifacts:
        raise NotFoundError(f"{ticket.id} has no such artifact.")
    report = DiscoveryReport(engine.store, ticket)
    artifacts = report.summary().artifacts
    return {
        "ticket": ticket,
        "all": artifacts,
        "artifact": next(each for each in artifacts if each.name == name),
        "users": [each.name for each in artifacts if name in each.rests_on],
        "text": report.read_text(name),
    }


def _list_diagnostics(
    settings: Settings, registry: Registry, tenants: list[Tenant] | None
) -> Iterator[Diagnostic]:
    def check(name: str) -> str:
        found = check_connection(settings.environ, registry.linear[name])
        if all(tenant.name != name for tenant in tenants or ()):
            unknown = "No tenant has this name yet; see `openflows tenant list`."
            raise DoctorWarning(f"{unknown} It is for {found}")
        return found

    return ((f"linear {printable(name)}", partial(check, name)) for name in registry.linear)


UI = FeatureUi(
    presenters={DISCOVERY: DiscoveryPresenter, RELEASE_FLOW: ReleasePresenter},
    template_folder=Path(__file__).with_name("templates"),
    pages=[BoardPage("artifact", "/tickets/{name}/artifacts/{artifact}", _load_artifact_page)],
    demos={"discovery": f"{__package__}.demo:run_discovery_demo"},
    quiet_steps=[FIND_NEXT_WORK.name],
    list_service_diagnostics=_list_diagnostics,
)
