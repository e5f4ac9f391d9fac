"""How a goal is shown, in the terminal and on the board: its plan, graph and scores."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from rich.text import Text

from harness.base.text import format_list, one_line, pluralise
from harness.store.shared import SharedStore
from harness.tickets.ticket import Ticket
from nexus.cli import terminal
from nexus.features.goals.delivery_text import format_time_split
from nexus.features.goals.graph_layout import lay_out_graphs
from nexus.features.goals.protocol import OPERATIONS
from nexus.features.goals.report import GoalProgressReport, build_goal_report, describe_plan
from nexus.features.goals.state import GOAL, TWEAK, GoalState, is_goal
from nexus.ui import FeatureUi, TicketPresenter

_ROWS_IN_STATUS = 20


class GoalPresenter(TicketPresenter):
    report_field = "account", GoalProgressReport
    suggests_show = True
    overview_template, section = "goal.html", ("Goals", "goal_row.html")
    hidden_tabs, link_text, label = ("diff",), "Plan and evidence", "Goal"
    lay_out_graphs, describe_plan = staticmethod(lay_out_graphs), staticmethod(describe_plan)

    @property
    def state(self) -> GoalState:
        return GoalState.of(self.ticket)

    @property
    def is_preapproved(self) -> bool:
        return self.state.merges or self.state.auto or bool(self.state.approver)

    @property
    def pictures(self) -> Collection[str]:
        return self.state.pictures

    def load_report(self, store: SharedStore) -> GoalProgressReport:
        return build_goal_report(store, self.ticket)

    def print_report(self, report: GoalProgressReport) -> None:
        self.print_plan(report)
        self.print_progress(report)

    def print_plan(self, report: GoalProgressReport) -> None:
        for title, lines in describe_plan(report).items():
            terminal.print_section(title, "\n".join(lines))

    def print_progress(self, report: GoalProgressReport) -> None:
        if report.graph:
            terminal.print_heading("Tickets")
            _print_graph_and_rounds(report)
        if report.rounds:
            latest = report.rounds[-1]
            checks = (f"{'passes' if c.passes else 'FAILS '}  {c.name}" for c in report.checks)
            terminal.print_section(f"Hard checks at {latest.commit[:10]}", "\n".join(checks))
            lines = (
                f"{c.result:<10}  {c.id}: {c.text}{' (carried over)' if c.carried else ''}"
                for c in report.criteria
            )
            terminal.print_section("Criteria", "\n".join(lines))
            terminal.print_section("The supervisor's notes", latest.supervisor)
            terminal.print_section("The critic's notes", latest.critic)
            terminal.print_section("Why the gate stayed shut", "\n".join(latest.objections))

    def list_facts(self, report: GoalProgressReport) -> list[str]:
        return [f"on `{report.branch}`"] if report.branch else []


def _print_status(store: SharedStore, tickets: Sequence[Ticket]) -> None:
    """Outline each open goal, and the latest one."""
    goals = [ticket for ticket in tickets if is_goal(ticket) and ticket.children]
    for goal in (goal for goal in goals if not goal.finished or goal is goals[-1]):
        name, report = goal.id, build_goal_report(store, goal)
        stages = len(report.plan.stages) if report.plan else 0
        terminal.print_heading(f"{name}, stage {report.stage} of {stages}")
        if earlier := len(report.graph[:-_ROWS_IN_STATUS]):
            terminal.say(f"  {pluralise(earlier, 'earlier ticket')}: see `openflows show {name}`.")
        _print_graph_and_rounds(report.replace(graph=report.graph[-_ROWS_IN_STATUS:]))


def _print_graph_and_rounds(report: GoalProgressReport) -> None:
    terminal.print_blocks(_draw_graph(report), indent=2)
    if report.rounds and report.plan:
        axes = [axis.name for axis in report.plan.rubric]
        rows = (
            [
                *map(str, (r.number, r.stage, r.bar, *(r.scores.get(a, "") for a in axes))),
                *(str(r.carried), r.outcome or "being judged"),
            ]
            for r in report.rounds
        )
        headings = ["Round", "Stage", "Bar", *axes, "Carried over", "Outcome"]
        terminal.print_blocks([Text(), terminal.table(headings, rows)], indent=2)
    spent = f"${report.cost_usd:.2f} of ${report.budget_usd:.2f}."
    terminal.say(f"\n  {spent} {format_time_split(report)}")


def _draw_graph(report: GoalProgressReport) -> Iterator[Text]:
    for cause, members in groupby(report.graph, lambda member: member.caused_by):
        yield Text(cause, style="dim")
        for each in members:
            after = f"  after {format_list(each.waits_for)}" if each.waits_for else ""
            title = f" {one_line(each.title)}{' (a plan)' if each.is_a_plan else ''}"
            name = f"{'   ' * each.depth}{'└─' if each.waits_for else '●─'} {each.id:<5} "
            yield Text.assemble(name, terminal.state_label(each.state, 12), title, (after, "dim"))
            if each.state in ("failed", "blocked", "answered"):
                yield Text(f"{' ' * len(name)}{one_line(each.reason)}", style="dim")


UI = FeatureUi(
    demos={"goal": f"{__package__}.demo:run_goal_demo"},
    operations=OPERATIONS,
    start_template="goal_start.html",
    presenters={GOAL: GoalPresenter, TWEAK: GoalPresenter},
    template_folder=Path(__file__).with_name("templates"),
    print_status=_print_status,
)
