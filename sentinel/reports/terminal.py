"""Render a review for a terminal or a pipe."""

import re
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from harness.base.text import one_line, printable, tail
from sentinel.amendments import FROZEN_TEST_CHANGED
from sentinel.reports import content
from sentinel.review import Review

_STYLES = {"approve": "green", "needs_human": "yellow", "reject": "red"}
_RESULTS = {"met": "green", "unobserved": "yellow", "unmet": "red"}
_MAX_DETAILED = 3  # findings that show their output
_ERROR_LINE = re.compile(r"(?m)^[\w.]*(?:Error|Exception)(?: \[\w+\])?: .*")


def render_blocks(review: Review) -> Iterator[RenderableType]:
    headline = (f"{content.HEADLINES[review.verdict]}.", f"bold {_STYLES[review.verdict]}")
    deciding = tuple(each.message for each in review.findings if each.severity != "note")
    is_listed_below = review.reason.startswith(deciding)
    yield Text.assemble(headline, "" if is_listed_below else f" {printable(review.reason)}")
    for title, findings in content.group_findings(review).items():
        yield _render_heading(title)
        for number, finding in enumerate(findings):
            where = f"{content.format_location(finding)} " if finding.path else ""
            line = Text.assemble(printable(finding.message), (f"  {where}[{finding.code}]", "dim"))
            yield Padding(line, (0, 0, 0, 2), expand=False)
            if content.is_opinion(finding):
                yield _indent(content.OPINION, 6, "dim")
            if finding.command:
                yield _indent(f"$ {finding.command}", 6)
            if finding.code == FROZEN_TEST_CHANGED and finding.detail:
                yield Padding(Text(printable(finding.detail)), (0, 0, 0, 6), expand=False)
            elif finding.detail and finding.severity != "note" and number < _MAX_DETAILED:
                last = _shorten_output(finding.detail)
                yield Padding(Text(last, style="dim"), (0, 0, 0, 6), expand=False)
    if rows := content.format_criteria(review):
        yield Text()
        table = Table(box=None, pad_edge=False, header_style="bold")
        for column in content.CRITERIA_COLUMNS:
            table.add_column(column, overflow="fold")
        for criterion, evidence, result in rows:
            colour = _RESULTS[result.split()[0]]
            table.add_row(Text(criterion), Text(evidence), Text(result, colour))
        yield table
    if review.checks:
        yield _render_heading("Checks")
        for check in review.checks:
            yield Padding(Text(printable(content.format_check(check))), (0, 0, 0, 2), expand=False)
    yield from _render_runs(review)
    if review.critic:
        yield _render_heading("The critic's report")
        yield Padding(Text(printable(review.critic)), (0, 0, 0, 2), expand=False)
    if content.ran_nothing(review):
        yield _indent(content.RAN_NOTHING, 2, "dim")
    yield Text(f"\n{content.format_footer(review)}", style="dim")


def _shorten_output(output: str) -> str:
    """Keep its end, and the last error's message, which Node and Java print above the stack."""
    end = "\n".join(tail(output, 600).splitlines()[-8:])
    errors = _ERROR_LINE.findall(printable(output))
    return (
        f"{one_line(errors[-1], 200)}\n…\n{end}"
        if errors and errors[-1].strip() not in end
        else end
    )


def _render_runs(review: Review) -> Iterator[RenderableType]:
    if runs := content.list_runs(review):
        yield _render_heading(content.RUNS_TITLE)
    for run in runs:
        yield _indent(run.title, 2)
        yield _indent(f"$ {run.command}\n{run.result}", 6)
        for side, output in run.outputs.items():
            # All that is stored, since a posted review sends its reader here for the output.
            yield _indent(f"{side}:\n{output.rstrip()}", 6, "dim")


def _indent(text: str, columns: int, style: str = "") -> Padding:
    return Padding(Text(printable(text), style=style), (0, 0, 0, columns), expand=False)


def _render_heading(title: str) -> Text:
    return Text(f"\n{title}", style="bold")
