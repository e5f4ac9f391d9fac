"""Print the report of one benchmark run."""

from harness.base.text import pluralise
from nexus.cli import terminal
from nexus.features.learning.benchmark.runs import BenchmarkReport


def print_report(report: BenchmarkReport) -> None:
    kind = "scripted agents" if report.scripted else "real models"
    terminal.print_heading(f"{report.id}: {report.solved} of {len(report.cases)} solved, by {kind}")
    rows = []
    for case in report.cases:
        outcome, cost = terminal.state_label(case.outcome), f"${case.cost_usd:.2f}"
        rows.append((case.case, case.ticket, outcome, cost, f"{case.seconds:.0f} s", case.why))
    terminal.print_table(["Case", "Ticket", "Outcome", "Cost", "Time", "Why"], rows)
    terminal.say(
        f"Library {report.library[:10] or 'as shipped'}; {format_models(report.models)}.\n"
        f"{pluralise(report.false_approvals, 'false approval')}, ${report.cost_usd:.2f}, "
        f"{report.seconds:.0f} s in steps, {pluralise(report.tickets, 'ticket')}.\n"
        f"Weakest point: {report.weakest}"
    )


def format_models(models: dict[str, str]) -> str:
    return "; ".join(f"{role}: {model}" for role, model in models.items())
