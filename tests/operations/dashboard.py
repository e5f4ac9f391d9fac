"""The shipped dashboard, and its queries."""

import json

from tests.operations.prometheus import DEPLOY

FILE = DEPLOY / "grafana/dashboards/openflows.json"
DASHBOARD = json.loads(FILE.read_text())
QUERIES = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", ())]


def query_of(title, target=0):
    [panel] = [panel for panel in DASHBOARD["panels"] if panel["title"] == title]
    return panel["targets"][target]["expr"]
