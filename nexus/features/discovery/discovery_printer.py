"""A discovery, in a terminal."""

from itertools import groupby

from nexus.cli import terminal
from nexus.features.discovery.state.report import DiscoveryReport, DiscoverySummary


def print_progress(summary: DiscoverySummary) -> None:
    terminal.say(f"\nLevel {summary.level}, mode {summary.mode}.")
    gates, rows = {gate.name: gate for gate in summary.gates}, []
    for name, papers in groupby(summary.artifacts, lambda paper: paper.gate):
        listed = (f"{p.name}{f' ({p.status})' * (p.status != 'confirmed')}" for p in papers)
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


def print_open_gate(account: DiscoveryReport) -> None:
    """All that a person is asked to approve."""
    summary = account.summary()
    for gate in (gate for gate in summary.gates if gate.name == account.open_gate):
        for paper in (paper for paper in summary.artifacts if paper.name in gate.covers):
            remarks = "".join(f"\n{r.level.capitalize()}: {r}" for r in paper.remarks)
            title = f"{paper.name}, by {paper.origin}, for {paper.path}"
            terminal.print_section(title, f"{paper.text}{remarks}")
        if advice := gate.advice:
            title = f"A model's advice, as {advice.role}. It decides nothing."
            terminal.print_section(title, f"{advice.outcome.capitalize()}. {advice.reasons}")
