"""`stats`."""

import csv
import io
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.text import one_line
from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.options import Json, TenantName
from nexus.features.learning.stats_protocol import (
    DIMENSIONS,
    GET_STATS,
    MAX_DAYS,
    StatsRequest,
    StatsRow,
)

_HEADINGS = ["Tickets", "Merged", "First round approved", "Per merge"]
_HEADINGS += ["Refused", "Reverted", "Overturned", "Answered"]


class StatsDimension(StrEnum):
    role = "role"
    model = "model"
    tenant = "tenant"
    size = "size"


def stats(
    by: Annotated[
        list[StatsDimension] | None,
        typer.Option(help="Repeat it to cross them. Default: each by itself."),
    ] = None,
    tenant: TenantName = "",
    days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MAX_DAYS, help="Only the latest.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    if as_csv and json:
        raise InputError("Give --csv or --json, not both.")
    crossed = tuple(dimension for dimension in DIMENSIONS if dimension in (by or []))
    with open_backend() as backend:
        found = backend.call(GET_STATS, StatsRequest(by=crossed, tenant=tenant, days=days))
    for notice in found.notices:
        terminal.warn(notice)
    if json:
        terminal.print_json(found.model_dump(include={"rows"}))
    elif as_csv:
        terminal.say(_as_csv(found.rows))
    elif found.rows:
        cells = (_format_cells(row, headed=not crossed) for row in found.rows)
        terminal.print_table([", ".join(crossed).capitalize() or "By", *_HEADINGS], cells)
    else:
        terminal.say("No change has finished yet.")


def _format_cells(row: StatsRow, *, headed: bool) -> list[str]:
    named = ((dimension, getattr(row, dimension)) for dimension in DIMENSIONS)
    values = {d: one_line(value, 60) for d, value in named if value is not None}
    names = [f"{d} {value}" if headed else value for d, value in values.items()]

    def share(rate: float | None, of: int) -> str:
        return "-" if rate is None else f"{rate:.0%} of {of}"

    return [
        ", ".join(names) or "all",
        str(row.tickets),
        str(row.merged),
        share(row.first_round_rate, row.reviewed),
        "-" if row.cost_per_merge_usd is None else f"${row.cost_per_merge_usd:.2f}",
        str(row.refused),
        "?" if row.reverted is None else str(row.reverted),
        share(row.overturned_rate, row.approved),
        str(row.answered),
    ]


def _as_csv(all_rows: Sequence[StatsRow]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(StatsRow.model_fields)
    for row in all_rows:
        values = (getattr(row, name) for name in StatsRow.model_fields)
        writer.writerow(_escape_formula(v) if isinstance(v, str) else v for v in values)
    return text.getvalue().removesuffix("\n")


def _escape_formula(text: str) -> str:
    """A spreadsheet runs a cell that begins with one of a few signs, and may split it at a `;`."""
    formula_start = r"(^|[;,])(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])"
    return re.sub(formula_start, r"\1'", one_line(text, 1000))
