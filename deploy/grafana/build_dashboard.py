"""Write dashboards/openflows.json with Grafana's Foundation SDK. `make dashboard` runs this."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.common import (
    ReduceDataOptions,
    StackingConfig,
    VizLegendOptions,
    VizTooltipOptions,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model

Panel = stat.Panel | bargauge.Panel | timeseries.Panel
Queries = Mapping[str, str]  # a legend -> its expression

_SOURCE = common.DataSourceRef(type_val="prometheus", uid="openflows-prometheus")
_USD, _SECONDS, _SHARE = "currencyUSD", "s", "percentunit"
_SHOWN, _BAR = "$__range", "$__interval"
_HOURLY, _DAILY = "Over the hour before each point.", "Over the day before each point."
_MERGED = '{outcome="merged"}'


def growth(series: str, window: str = _SHOWN, by: str = "") -> str:
    """What a total gained. Every NEXUS reports the same totals, so they are joined, not added.

    `increase()` would extrapolate, to 3.1 merges, and these totals do not reset with a process.
    """
    name = f"openflows_{series}"
    if window == _BAR:  # each bar starts where the last one ended, so no event falls between two
        last, first = f"max without (instance) ({name})", f"{name} offset {window}"
        return f"sum by ({by}) (clamp_min({last} - max without (instance) ({first}), 0))"
    last = f"max without (instance) (last_over_time({name}[{window}]))"
    return f"sum by ({by}) ({last} - min without (instance) (min_over_time({name}[{window}])))"


def ratio(part: str, whole: str) -> str:
    """It has no value while `whole` is zero."""
    return f"({part}) / (({whole}) > 0)"


def quantile(share: float, histogram: str, window: str, by: str = "", only: str = "") -> str:
    buckets = growth(f"{histogram}_bucket{only}", window, f"le, {by}" if by else "le")
    return f"histogram_quantile({share}, {buckets}) >= 0"  # which drops the NaN of an empty one


def merges(window: str = _SHOWN, by: str = "") -> str:
    merged = growth(f"change_duration_seconds_count{_MERGED}", window, by)
    return f"{merged} - {growth('changes_undelivered_total', window, by)}"


def merge_cost(window: str = _SHOWN, by: str = "") -> str:
    """`cost_per_merge_usd` of `openflows stats`."""
    return ratio(growth("change_cost_usd_total", window, by), merges(window, by))


def _color_by(*steps: tuple[float | None, str]) -> dashboard.ThresholdsConfig:
    thresholds = [model.Threshold(value=start, color=color) for start, color in steps]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(thresholds)


def _describe(panel: Panel, title: str, queries: Queries, unit: str, about: str) -> None:
    panel.title(title).unit(unit).datasource(_SOURCE)
    if about:
        panel.description(about)
    for name, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend)
        panel.with_target(query.range() if isinstance(panel, timeseries.Panel) else query.instant())


def figure(
    title: str,
    expression: str,
    unit: str = "none",
    about: str = "",
    colors: Sequence[tuple[float | None, str]] = ((None, "text"),),
    decimals: int | None = None,
) -> stat.Panel:
    panel = stat.Panel().height(4).no_value("None").thresholds(_color_by(*colors))
    panel.graph_mode(common.BigValueGraphMode.NONE)
    panel.reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
    panel.decimals({_USD: 2, _SECONDS: 1}.get(unit, 0) if decimals is None else decimals)
    _describe(panel, title, {title: expression}, unit, about)
    return panel


def ranking(title: str, queries: Queries, unit: str = "none", about: str = "") -> bargauge.Panel:
    """A bar for each value above zero, the largest of each query first."""
    panel = bargauge.Panel().height(8).min(0).thresholds(_color_by((None, "blue")))
    panel.orientation(common.VizOrientation.HORIZONTAL).no_value("None")
    panel.display_mode(common.BarGaugeDisplayMode.BASIC)
    panel.reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
    if label := re.fullmatch(r"{{(\w+)}}", "".join(queries)):  # or a lone bar would have no name
        panel.display_name(f"${{__field.labels.{label[1]}}}")
    ranked = {legend: f"sort_desc(({query}) > 0)" for legend, query in queries.items()}
    _describe(panel, title, ranked, unit, about)
    return panel


def lines(title: str, queries: Queries, unit: str = "none", about: str = "") -> timeseries.Panel:
    legend = VizLegendOptions().show_legend(True).display_mode(common.LegendDisplayMode.LIST)
    panel = timeseries.Panel().height(8).min(0)
    panel.legend(legend.placement(common.LegendPlacement.BOTTOM))
    panel.tooltip(VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
    _describe(panel, title, queries, unit, about)
    return panel


def stack(title: str, queries: Queries, unit: str = "none", about: str = "") -> timeseries.Panel:
    stacking = StackingConfig().mode(common.StackingMode.NORMAL)
    return lines(title, queries, unit, about).stacking(stacking).fill_opacity(25)


def bars(title: str, queries: Queries, unit: str = "none", about: str = "") -> timeseries.Panel:
    panel = stack(title, queries, unit, about).interval("5m").max_data_points(48)
    return panel.draw_style(common.GraphDrawStyle.BARS).fill_opacity(80)


def per_bar(series: str, label: str) -> Queries:
    return {f"{{{{{label}}}}}": growth(series, _BAR, label)}


def _now() -> list[list[Panel]]:
    fine_at_zero = [(None, "green"), (1, "red")]
    return [
        [
            figure(
                "Needs you",
                "sum(max by (tenant) (openflows_inbox_depth))",
                colors=[(None, "text"), (1, "orange")],
            ),
            figure(
                "Budget left today",
                'min(openflows_budget_left_usd{budget="day"} / openflows_budget_usd)',
                _SHARE,
                colors=[(None, "red"), (0.1, "text")],
            ),
            figure("Accounts held", "max(openflows_model_accounts_held)", colors=fine_at_zero),
            figure("Red trunks", "sum(max by (tenant) (openflows_trunk_red))", colors=fine_at_zero),
            figure("Workers running", "sum(max by (state) (openflows_workers))"),
            figure(
                "Leaders",
                "max(openflows_leader) or vector(0)",
                colors=[(None, "red"), (1, "green")],
            ),
        ]
    ]


def _cost() -> list[list[Panel]]:
    as_in_stats = (
        "What the changes that ended cost, merged or not, for each that merged. "
        "`openflows stats` and the board use the same definition."
    )
    rounds = ratio(growth("ticket_rounds_sum"), growth("ticket_rounds_count"))
    spent = {"{{tenant}}: {{role}}": growth("cost_usd_total", _BAR, "tenant, role")}
    left = {"{{budget}} {{tenant}}": "max by (budget, tenant) (openflows_budget_left_usd)"}
    return [
        [
            figure("Cost of a merge", merge_cost(), _USD, as_in_stats),
            figure(
                "Changes merged",
                f"clamp_min({merges()}, 0)",
                about="A goal's tickets count one by one, unless its PR has ended unmerged.",
            ),
            figure("Spent", growth("cost_usd_total"), _USD, "On all work, ended or not."),
            figure("Rounds for each merged ticket", rounds, decimals=1),
        ],
        [
            ranking("Cost of a merge, by tenant", {"{{tenant}}": merge_cost(by="tenant")}, _USD),
            lines(
                "Cost of a merge, over time",
                {"cost": merge_cost("1d")},
                _USD,
                _DAILY,
            ),
        ],
        [
            bars("Spending", spent, _USD),
            bars("Tokens", per_bar("tokens_total", "kind"), "short"),
            lines("Budgets left", left, _USD),
        ],
    ]


def _time() -> list[list[Panel]]:
    def to_merge(share: float, window: str = _SHOWN) -> str:
        return quantile(share, "change_duration_seconds", window, only=_MERGED)

    total, merged = (f"change_duration_seconds_{part}{_MERGED}" for part in ("sum", "count"))
    steps = growth("change_step_seconds_total", by="step")
    waits = growth("change_wait_seconds_total", by="waits_for")
    estimate = "From submission. It is estimated from a histogram's buckets."
    return [
        [
            figure("Time to merge, median", to_merge(0.5), _SECONDS, estimate),
            figure("Time to merge, 90th percentile", to_merge(0.9), _SECONDS, estimate),
            figure("Time to merge, mean", ratio(growth(total), growth(merged)), _SECONDS),
        ],
        [
            ranking(
                "Where the time goes",
                {"waiting: {{waits_for}}": waits, "step: {{step}}": steps},
                _SECONDS,
                "Summed over all changes. A wait is counted at its ticket's next event.",
            ).height(12),
            lines(
                "Time to merge",
                {"median": to_merge(0.5, "1d"), "90th percentile": to_merge(0.9, "1d")},
                _SECONDS,
                _DAILY,
            ).height(12),
        ],
        [
            lines(
                "Steps, 90th percentile",
                {"{{step}}": quantile(0.9, "step_duration_seconds", "1h", "step")},
                _SECONDS,
                _HOURLY,
            ),
            lines(
                "Queues",
                {
                    "{{role}}": "max by (role) (openflows_queue_depth)",
                    "merge queue of {{tenant}}": "max by (tenant) (openflows_merge_queue_depth)",
                },
            ),
            lines(
                "The longest wait for a worker",
                {"{{role}}": "max by (role) (openflows_queue_age_seconds)"},
                _SECONDS,
            ),
        ],
    ]


def _people() -> list[list[Panel]]:
    requests = growth("person_requests_total")
    routine = "Approvals of plans and merges are left out, since your settings ask for those."
    return [
        [
            figure("Times a person was needed", requests),
            figure("For each merge", ratio(requests, merges()), decimals=1),
            figure(
                "For each merge, without approvals",
                ratio(growth('person_requests_total{reason!~"plan|merge"}'), merges()),
                about=routine,
                decimals=1,
            ),
            figure("The longest wait now", "max(openflows_inbox_age_seconds)", _SECONDS),
        ],
        [
            ranking("Why", {"{{reason}}": growth("person_requests_total", by="reason")}),
            bars("Why, over time", per_bar("person_requests_total", "reason")),
        ],
        [
            bars("Verdicts", per_bar("verdicts_total", "verdict")),
            bars("Findings", per_bar('findings_total{severity!="note"}', "code")),
        ],
    ]


def _providers() -> list[list[Panel]]:
    failed = 'model_calls_total{outcome!~"ok|abandoned"}'
    ended = 'model_calls_total{outcome!="abandoned"}'
    share = ratio(growth(failed, "1h", "provider"), growth(ended, "1h", "provider"))
    latency = {
        f"{{{{provider}}}}: {name}": quantile(at, "model_call_duration_seconds", "1h", "provider")
        for name, at in (("median", 0.5), ("90th percentile", 0.9))
    }
    return [
        [
            bars("Calls", per_bar("model_calls_total", "provider"), about="Each try is one."),
            bars(
                "Failed calls",
                {"{{provider}}: {{outcome}}": growth(failed, _BAR, "provider, outcome")},
            ),
        ],
        [
            lines("Share of calls that fail", {"{{provider}}": share}, _SHARE, _HOURLY),
            lines("Time for a whole reply", latency, _SECONDS, _HOURLY),
            lines("Accounts held, over time", {"held": "max(openflows_model_accounts_held)"}),
        ],
    ]


def _fleet() -> list[list[Panel]]:
    # Only the final states have a total of finished tickets.
    live = "openflows_tickets unless on (state) openflows_tickets_finished_total"
    hits = growth('cache_lookups_total{outcome="hit"}', "1h", "cache")
    checks = {
        "median": quantile(0.5, "check_duration_seconds", "1h"),
        "90th percentile": quantile(0.9, "check_duration_seconds", "1h"),
    }
    trouble = {
        "lease expiries": growth("lease_expiries_total", _BAR),
        "{{guard}} guard": growth("guard_refusals_total", _BAR, "guard"),
    }
    return [
        [
            stack(
                "Open tickets", {"{{state}}": f"sum by (state) (max by (tenant, state) ({live}))"}
            ),
            bars("Tickets finished", per_bar("tickets_finished_total", "state")),
            stack("Workers", {"{{state}}": "max by (state) (openflows_workers)"}),
        ],
        [
            bars(
                "Setbacks",
                per_bar("step_setbacks_total", "cause"),
                about="Agents' failures, the platform's faults, and waits for a server.",
            ),
            bars("Lease expiries and guard refusals", trouble),
            lines(
                "The oldest heartbeat", {"age": "max(openflows_heartbeat_age_seconds)"}, _SECONDS
            ),
        ],
        [
            lines("Checks", checks, _SECONDS, _HOURLY),
            lines(
                "Cache hits",
                {"{{cache}}": ratio(hits, growth("cache_lookups_total", "1h", "cache"))},
                _SHARE,
                _HOURLY,
            ),
            lines(
                "Requests that code hosts still allow",
                {"{{tenant}}": "min by (tenant) (openflows_code_host_rate_limit_remaining >= 0)"},
            ),
        ],
    ]


def build_dashboard() -> str:
    sections = {
        "Now": _now(),
        "What does a merge cost?": _cost(),
        "How long does a ticket take, and where does the time go?": _time(),
        "How often is a person needed, and why?": _people(),
        "How are the model providers doing?": _providers(),
        "Is the fleet healthy?": _fleet(),
    }
    board = dashboard.Dashboard("OpenFlows").uid("openflows").readonly().refresh("1m")
    board.time("now-7d", "now").tooltip(model.DashboardCursorSync.CROSSHAIR)
    ids = count(1)
    for title, rows in sections.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for row in rows:
            for panel in row:
                board.with_panel(panel.id(next(ids)).span(24 // len(row)))
    return json.dumps(board.build(), cls=JSONEncoder, indent=2) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "dashboards/openflows.json").write_text(build_dashboard())
