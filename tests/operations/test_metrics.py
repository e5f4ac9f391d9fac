"""What Prometheus sees is what happened."""

import math
import re
from collections import Counter

import pytest

from harness.base import metrics
from tests.operations import overnight
from tests.operations.board import serving
from tests.operations.dashboard import QUERIES, query_of
from tests.operations.prometheus import DEPLOY, promtool, scraping
from tests.world import wait_until


def test_every_metric_is_there_from_an_empty_start(world):
    with serving(world, workers=0) as board:
        text, samples = board.stranger.get("/metrics").text, board.samples()

    assert not promtool("check", "metrics", stdin=text)
    families = re.findall(r"^# TYPE (\S+)", text, re.M)
    names = {sample.name for sample in samples}
    assert all(f.startswith("openflows_") and {f, f"{f}_count"} & names for f in families)
    counted = [measure.name for measure in metrics.ALL]
    assert {f"openflows_{name}" for name in counted} <= {f.removesuffix("_total") for f in families}
    used = re.findall(
        r"openflows_\w+", " ".join([*QUERIES, (DEPLOY / "prometheus/alerts.yml").read_text()])
    )
    assert set(used) <= names


def test_each_alert_has_a_case_that_passes_and_says_what_to_do():
    rules, cases = (DEPLOY / f"prometheus/alerts{kind}.yml" for kind in ("", ".test"))
    alerts = re.findall(r"alert: (\w+)", rules.read_text())

    assert not promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert not promtool("test", "rules", cases)
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == set(alerts)
    assert rules.read_text().count("description:") == len(alerts) == 8


@pytest.mark.live
def test_a_scraped_night_matches_its_journal_and_fills_every_panel(world, tmp_path):
    with (
        overnight.prepared(world) as board,
        serving(world, workers=0) as standby,
        scraping(tmp_path, board, standby) as query,
    ):
        zeros = 'count(openflows_model_calls_total{provider!="", outcome="ok"})'
        wait_until(lambda: query(zeros) == {"": 2}, "a zero for the provider, before any call")
        overnight.work(board)
        tickets = [world.show(f"T-{number}") for number in range(1, 9)]
        journal = [entry for ticket in tickets for entry in world.journal(ticket["id"])]
        kinds = Counter(entry["kind"] for entry in journal)
        judged = [(e["kind"], e["data"]["judgement"]) for e in journal if "judgement" in e["data"]]
        verdicts = [
            j["verdict"] for kind, j in judged if kind == "reviewed" or j["verdict"] == "reject"
        ]
        steps = [step for ticket in tickets for step in ticket["steps"]]
        calls = sum(step["turns"] for step in steps)
        logged = (line for ticket in tickets for line in world.log(ticket["id"]).splitlines())
        # Mutants share a workspace, so their runs are neither timed with set-up nor cached.
        runs = sum("Running `tests`" in line and "mutant" not in line for line in logged)

        def total(name, by=""):
            return query(f"sum by ({by}) (max without (instance) (openflows_{name})) > 0")

        # One attempt was killed, and two are still running.
        ended = {"": kinds["claimed"] - 3}
        wait_until(lambda: total("step_duration_seconds_count") == ended, "the last scrape")
        states = Counter(ticket["state"] for ticket in tickets)
        wait_until(lambda: total("tickets", "state") == states, "that of the other server too")
        assert total("tickets_finished_total", "state") == {"merged": 3, "cancelled": 1}
        assert (
            total("verdicts_total", "verdict") == Counter(verdicts) == {"approve": 4, "reject": 2}
        )
        assert total('findings_total{severity="reject"}', "code") == {"test-fails": 2}
        assert total("ticket_rounds_sum") == {"": sum(ticket["round"] for ticket in tickets[:3])}
        assert total("lease_expiries_total") == {"": kinds["faulted"]} == {"": 1}
        assert total("step_setbacks_total", "cause") == {"platform": 1}
        assert total("guard_refusals_total", "guard") == {"shell": 1}
        assert total("check_duration_seconds_count") == {"": runs}
        assert total('cache_lookups_total{cache="result"}', "outcome")["miss"] == runs
        assert total("workers", "state") == {"busy": 2, "idle": 2}
        assert total("inbox_depth", "tenant") == {"shop": 2}
        assert total("tokens_total", "kind") == {
            "input": calls * 30_000,
            "output": calls * 9_000,
            "cache_read": calls * 400_000,
        }
        cost = sum(ticket["cost_usd"] for ticket in tickets)
        assert total("cost_usd_total")[""] == pytest.approx(cost) == calls * overnight.CALL_USD
        assert sum(
            p["cost_usd"] for p in board.get("/history?by=hour")["periods"]
        ) == pytest.approx(cost)
        today = board.get("/history")["periods"][-1]["cost_usd"]
        assert board.metric("budget_left_usd") == pytest.approx(50 - today)
        assert 0 < board.metric("heartbeat_age_seconds") < 20
        assert 0 < board.metric("code_host_rate_limit_remaining", tenant="blog") < 5000
        assert query('ALERTS{alertstate="firing"}') == {}

        def shown(expression):
            return query(expression.replace("$__range", "1h").replace("$__interval", "5s"))

        for expression in QUERIES:
            assert any(not math.isnan(value) for value in shown(expression).values()), expression
        [row] = world.openflows("stats", "--by=tenant", "--tenant=shop", "--json").json["rows"]
        assert shown(query_of("Cost of a merge")) == {"": pytest.approx(row["cost_per_merge_usd"])}
        assert shown(query_of("Changes merged")) == {"": row["merged"]} == {"": 3}
        assert shown(query_of("Why")) == {"merge": 4, "question": 1}
        lives = [ticket["updated"] - ticket["created"] for ticket in tickets]
        assert shown(query_of("Time to merge, mean")) == {"": pytest.approx(sum(lives[:3]) / 3)}
        waits, work = (shown(query_of("Where the time goes", target)) for target in (0, 1))
        assert {"worker", "person", "merge_queue"} <= waits.keys()
        assert sum(waits.values()) + sum(work.values()) == pytest.approx(sum(lives))
        assert total("model_calls_total", "outcome") == {"ok": calls}
        assert total("model_call_duration_seconds_count") == {"": calls}
        assert not promtool("check", "metrics", stdin=board.stranger.get("/metrics").text)
        text = board.ask("GET", "/metrics").text
        assert not promtool("check", "metrics", stdin=text)
        assert all(re.fullmatch(r"[a-z0-9_.:-]*|\+Inf", v) for v in re.findall(r'="(.*?)"', text))

        def counts(server):
            totals = (s for s in server.samples() if s.name.endswith("_total"))
            return [s for s in totals if s.name != "openflows_change_step_seconds_total"]

        before, worked = counts(board), board.metric("change_step_seconds_total")
        log = board.stop()
        assert counts(standby) == before
        assert standby.metric("change_step_seconds_total") > worked  # two steps were interrupted

    about_tickets = [line for line in log if "ticket" in line]
    assert {"time", "level", "tenant", "ticket", "attempt", "message"} <= set.intersection(
        *map(set, about_tickets)
    )
    started = [(e["ticket"], e["data"]["fence"]) for e in journal if e["kind"] == "claimed"]
    logged = [(e["ticket"], e["attempt"]) for e in about_tickets if e.get("kind") == "claimed"]
    assert sorted(logged) == sorted(started)
    for secret in overnight.MODEL_KEY, world.env["GITHUB_TOKEN"], board.token:
        assert secret not in str(log)
