"""`stats`."""

import csv
import io
import re
from collections.abc import Sequence

from harness.errors import BadInput, OpenFlowsError
from harness.hosts.catalog import host_for
from harness.records.tenant import Tenant
from harness.steps.catalog import Platform
from harness.text import one_line
from nexus.cli import opening, terminal
from nexus.engine.start import open_platform
from nexus.views.reverts import Reverts
from nexus.views.stats import DIMENSIONS, Fate, Row, fates, rows

_HEADINGS = (
    "Tickets",
    "Merged",
    "First round approved",
    "Per merge",
    "Refused",
    "Reverted",
    "Overturned",
)


def stats(by: Sequence[str], tenant: str, days: int | None, as_csv: bool, json: bool) -> None:
    if as_csv and json:
        raise BadInput("Give --csv or --json, not both.")
    with open_platform(opening.settings()) as platform:
        store = platform.store
        since = store.now() - days * 24 * 3600 if days else 0
        tenants = [store.tenants.get(tenant)] if tenant else store.tenants.all()
        found = [fate for each in tenants for fate in _fates(platform, each, since)]
    crossed = [dimension for dimension in DIMENSIONS if dimension in by]
    groupings = [crossed] if crossed else [[], *([dimension] for dimension in DIMENSIONS)]
    tables = [rows(found, grouping) for grouping in groupings]
    if json:
        terminal.print_json({"rows": [row.model_dump() for table in tables for row in table]})
    elif as_csv:
        terminal.say(_as_csv([row for table in tables for row in table]))
    elif found:
        cells = (_cells(row, headed=not crossed) for table in tables for row in table)
        terminal.print_table([", ".join(crossed).capitalize() or "By", *_HEADINGS], cells)
    else:
        terminal.say("No change has finished yet.")


def _fates(platform: Platform, tenant: Tenant, since: float) -> list[Fate]:
    reverts = None
    if platform.store.tickets.count_ended(tenant.name, "merged", [since]) != [0]:
        try:
            if not tenant.is_within_reach(platform.settings.host):
                raise BadInput(f"It is on {tenant.host}.")
            reverts = Reverts.on(host_for(platform.settings, tenant), tenant.base)
        except OpenFlowsError as error:
            terminal.say(f"What was reverted in {tenant.name} is not known. {error}", stderr=True)
    return fates(platform, tenant.name, since, reverts)


def _cells(row: Row, *, headed: bool) -> list[str]:
    named = ((dimension, getattr(row, dimension)) for dimension in DIMENSIONS)
    names = [f"{f'{d} ' * headed}{one_line(value, 60)}" for d, value in named if value is not None]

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
    ]


def _as_csv(all_rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(Row.model_fields)
    writer.writerows([_inert(v) if isinstance(v, str) else v for _, v in row] for row in all_rows)
    return text.getvalue().removesuffix("\n")


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that begins with one of a few signs, and may split it at a `;`."""
    return re.sub(
        r"(^|[;,])(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])", r"\1'", one_line(text, 1000)
    )
