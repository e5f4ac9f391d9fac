"""The dashboard is what Grafana's SDK builds, and its figures are right in Prometheus."""

import json
import re

import pytest

from tests.operations.dashboard import DASHBOARD, FILE, QUERIES, query_of
from tests.operations.prometheus import DEPLOY, promtool

# A day of hourly scrapes, from totals that did not start at zero.
DAY = {
    'change_cost_usd_total{tenant="shop"}': "100+1x24",
    'change_cost_usd_total{tenant="blog"}': "7x11 13x12",
    'change_duration_seconds_count{tenant="shop", outcome="merged"}': "50x11 58x12",
    'change_duration_seconds_count{tenant="shop", outcome="unmerged"}': "0+1x24",
    'change_duration_seconds_count{tenant="blog", outcome="merged"}': "3x24",
    'change_duration_seconds_sum{tenant="shop", outcome="merged"}': "900x11 5700x12",
    'change_duration_seconds_bucket{tenant="shop", outcome="merged", le="300"}': "40x11 42x12",
    'change_duration_seconds_bucket{tenant="shop", outcome="merged", le="900"}': "50x11 58x12",
    'change_duration_seconds_bucket{tenant="shop", outcome="merged", le="+Inf"}': "50x11 58x12",
    'changes_undelivered_total{tenant="shop"}': "1x19 3x4",
    'changes_undelivered_total{tenant="blog"}': "0x24",
    'person_requests_total{reason="merge"}': "5x11 14x12",
    'person_requests_total{reason="question"}': "0x11 3x12",
    'person_requests_total{reason="ci"}': "2x24",
    'tickets{tenant="shop", state="building"}': "2x24",
    'tickets{tenant="shop", state="answered"}': "9x24",
    'tickets_finished_total{tenant="shop", state="answered"}': "9x24",
}
FIGURES = {
    "Changes merged": {"": 8 - 2},
    "Cost of a merge": {"": (24 + 6) / 6},
    "Cost of a merge, by tenant": {'tenant="shop"': 24 / 6},  # the blog merged nothing
    "Time to merge, median": {"": 500},
    "Time to merge, mean": {"": 600},
    "For each merge": {"": 12 / 6},
    "For each merge, without approvals": {"": 3 / 6},
    "Why": {'reason="merge"': 9, 'reason="question"': 3},
    "Open tickets": {'state="building"': 2},
}


# The SDK prefers a newer schema, which is still experimental in the Grafana that Compose pins.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2:DeprecationWarning")
def test_the_file_is_what_grafanas_sdk_builds():
    from deploy.grafana.build_dashboard import build_dashboard

    assert FILE.read_text() == build_dashboard(), "Run `make dashboard`."


def test_it_uses_the_provisioned_source_and_its_panels_do_not_overlap():
    source = re.search(r"uid: (\S+)", (DEPLOY / "grafana/datasources/prometheus.yml").read_text())
    panels = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
    cells = [
        (x, y)
        for at in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for x in range(at["x"], at["x"] + at["w"])
        for y in range(at["y"], at["y"] + at["h"])
    ]

    assert {panel["datasource"]["uid"] for panel in panels} == {source[1]}
    assert all(panel["targets"] for panel in panels)
    assert len(cells) == len(set(cells)) == 24 * (max(y for _, y in cells) + 1)


def test_the_figures_are_exact_when_a_second_nexus_joins_and_every_query_parses(tmp_path):
    series = [
        {"series": f"openflows_{name}".replace("{", '{instance="a", '), "values": values}
        for name, values in DAY.items()
    ]
    late = 'openflows_change_cost_usd_total{instance="b", tenant="shop"}'
    series.append({"series": late, "values": "_x20 120+1x4"})

    def case(expression, values):
        samples = [{"labels": f"{{{labels}}}", "value": n} for labels, n in values.items()]
        expression = expression.replace("$__range", "25h").replace("$__interval", "1h")
        return {"expr": expression, "eval_time": "24h", "exp_samples": samples}

    cases = [case(query_of(title), values) for title, values in FIGURES.items()]
    cases += [case(f"({query}) unless on () vector(1)", {}) for query in QUERIES]
    test = {"interval": "1h", "input_series": series, "promql_expr_test": cases}
    (tmp_path / "day.json").write_text(json.dumps({"evaluation_interval": "1h", "tests": [test]}))

    assert not promtool("test", "rules", tmp_path / "day.json")
