"""A goal in the terminal: its plan, its graph and its scores."""

from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from harness.base.text import format_list, one_line, pluralise
from nexus.cli import terminal
from nexus.features.goals.delivery_text import format_time_split
from nexus.features.goals.report import GoalReport, describe_plan

_ROWS_IN_STATUS = 20


def print_plan(account: GoalReport) -> None:
    for title, lines in describe_plan(account).items():
        terminal.print_section(title, "\n".join(lines))


def print_outline(name: str, account: GoalReport) -> None:
    """For `status`, among other tickets."""
    stages = len(account.plan.stages) if account.plan else 0
    _print_heading(f"{name}, stage {account.stage} of {stages}")
    if earlier := len(account.graph[:-_ROWS_IN_STATUS]):
        terminal.say(f"  {pluralise(earlier, 'earlier ticket')}: see `openflows show {name}`.")
    _print_graph_and_rounds(account.replace(graph=account.graph[-_ROWS_IN_STATUS:]))


def print_progress(account: GoalReport) -> None:
    if account.graph:
        _print_heading("Tickets")
        _print_graph_and_rounds(account)
    if account.rounds:
        latest = account.rounds[-1]
        checks = (f"{'passes' if c.passes else 'FAILS '}  {c.name}" for c in account.checks)
        terminal.print_section(f"Hard checks at {latest.commit[:10]}", "\n".join(checks))
        lines = (
            f"{c.result:<10}  {c.id}: {c.text}{' (carried over)' * c.carried}"
            for c in account.criteria
        )
        terminal.print_section("Criteria", "\n".join(lines))
        terminal.print_section("The supervisor's notes", latest.supervisor)
        terminal.print_section("The critic's notes", latest.critic)
        terminal.print_section("Why the gate stayed shut", "\n".join(latest.objections))


def _print_heading(title: str) -> None:
    terminal.console().print(Text(f"\n{title}", style="bold"))


def _print_graph_and_rounds(account: GoalReport) -> None:
    terminal.print_blocks(_graph_lines(account), indent=2)
    if account.rounds and account.plan:
        axes = [axis.name for axis in account.plan.rubric]
        rows = (
            [
                *map(str, (r.number, r.stage, r.bar, *(r.scores.get(a, "") for a in axes))),
                *(str(r.carried), r.outcome or "being judged"),
            ]
            for r in account.rounds
        )
        headings = ["Round", "Stage", "Bar", *axes, "Carried over", "Outcome"]
        terminal.print_blocks([Text(), terminal.table(headings, rows)], indent=2)
    spent = f"${account.cost_usd:.2f} of ${account.budget_usd:.2f}."
    terminal.say(f"\n  {spent} {format_time_split(account)}")


def _graph_lines(account: GoalReport) -> Iterator[Text]:
    for cause, members in groupby(account.graph, lambda member: member.caused_by):
        yield Text(cause, style="dim")
        for each in members:
            after = f"  after {format_list(each.waits_for)}" * bool(each.waits_for)
            title = f" {one_line(each.title)}{' (a plan)' * each.is_a_plan}"
            name = f"{'   ' * each.depth}{'└─' if each.waits_for else '●─'} {each.id:<5} "
            yield Text.assemble(name, terminal.state_label(each.state, 12), title, (after, "dim"))
            if each.state in ("failed", "blocked"):
                yield Text(f"{' ' * len(name)}{one_line(each.reason)}", style="dim")
