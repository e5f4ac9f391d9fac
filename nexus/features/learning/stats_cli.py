"""`stats`."""

import csv
import io
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import typer

from harness.base.errors import InputError, OpenFlowsError
from harness.base.text import one_line
from harness.hosts.factory import open_host
from harness.runner.engine import Engine
from harness.tickets.tenant import Tenant
from nexus.cli import env, terminal
from nexus.cli.options import Json, TenantName
from nexus.daemon.startup import open_engine
from nexus.features.learning.stats import (
    DIMENSIONS,
    RevertedCommitIndex,
    StatsRow,
    TicketOutcome,
    group_outcomes,
    load_outcomes,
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
        int | None, typer.Option(metavar="N", min=1, max=36_500, help="Only the latest.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    if as_csv and json:
        raise InputError("Give --csv or --json, not both.")
    with open_engine(env.load_settings()) as engine:
        store = engine.store
        since = store.now() - days * 24 * 3600 if days else 0
        tenants = [store.tenants.get(tenant)] if tenant else store.tenants.all()
        found = [outcome for each in tenants for outcome in _tenant_outcomes(engine, each, since)]
    crossed = [dimension for dimension in DIMENSIONS if dimension in (by or [])]
    groupings = [crossed] if crossed else [[], *([dimension] for dimension in DIMENSIONS)]
    tables = [group_outcomes(found, grouping) for grouping in groupings]
    if json:
        terminal.print_json({"rows": [row.model_dump() for table in tables for row in table]})
    elif as_csv:
        terminal.say(_as_csv([row for table in tables for row in table]))
    elif found:
        cells = (_row_cells(row, headed=not crossed) for table in tables for row in table)
        terminal.print_table([", ".join(crossed).capitalize() or "By", *_HEADINGS], cells)
    else:
        terminal.say("No change has finished yet.")


def _tenant_outcomes(engine: Engine, tenant: Tenant, since: float) -> list[TicketOutcome]:
    reverts = None
    if engine.store.tickets.count_ended(tenant.name, "merged", [since]) != [0]:
        try:
            if not tenant.is_reachable_from(engine.settings.host):
                raise InputError(f"It is on {tenant.host}.")
            reverts = RevertedCommitIndex.from_branch(
                open_host(engine.settings, tenant), tenant.base
            )
        except OpenFlowsError as error:
            terminal.warn(f"What was reverted in {tenant.name} is not known. {error}")
    return load_outcomes(engine, tenant.name, since, reverts)


def _row_cells(row: StatsRow, *, headed: bool) -> list[str]:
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
    writer.writerows(
        [_escape_formula(v) if isinstance(v, str) else v for _, v in row] for row in all_rows
    )
    return text.getvalue().removesuffix("\n")


def _escape_formula(text: str) -> str:
    """A spreadsheet runs a cell that begins with one of a few signs, and may split it at a `;`."""
    formula_start = r"(^|[;,])(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])"
    return re.sub(formula_start, r"\1'", one_line(text, 1000))
