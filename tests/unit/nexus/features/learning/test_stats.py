"""`stats`."""

import csv
import shutil

import pytest

from harness.base.settings import Settings
from harness.tickets.change import ChangeState
from harness.tickets.ticket import PendingStep
from nexus.daemon.startup import open_engine
from tests.learning.cast import stored
from tests.world import Feature

pytestmark = pytest.mark.usefixtures("worker")


def stats(world, *options):
    return world.openflows("stats", *options, "--json").json["rows"]


def test_it_counts_what_became_of_real_tickets(world):
    late = Feature("late")
    for name in "kept", "reverted", "refused", "dropped":
        world.play(name)
    world.play("late", build=late.red + late.code(2) + late.hand_over)
    world.play("asks", plan="h status set blocked --reason Why")
    world.run("kept", "reverted", "late")
    world.repo.git("revert", "--no-edit", world.repo.git("rev-parse", ":/^reverted"))
    world.run("refused", "dropped", "asks", merge=False)
    world.openflows("reject", "T-4", "--notes=Not so.")
    for name in "T-4", "T-5", "T-6":
        world.openflows("cancel", name)

    total, *others = stats(world)

    assert total == {
        **dict.fromkeys(["role", "model", "tenant", "size"]),
        "tickets": 6,
        "merged": 3,
        "answered": 0,
        "cost_usd": 0,
        "cost_per_merge_usd": 0,
        "reviewed": 5,
        "first_round_approved": 4,
        "first_round_rate": 0.8,
        "approved": 5,
        "refused": 2,
        "reverted": 1,
        "overturned_rate": 0.6,
    }
    named = [(r["role"] or r["model"] or r["tenant"] or r["size"], r["tickets"]) for r in others]
    assert named == [("forge", 6), ("sonnet", 6), ("repo", 6), ("small", 5), ("unbuilt", 1)]
    assert "80% of 5" in world.openflows("stats").out

    shutil.rmtree(world.repo.path)
    unknown = world.openflows("stats", "--json")
    assert unknown.json["rows"][0]["reverted"] is None
    assert "What was reverted in repo is not known" in unknown.err


def spend(world, *tickets):
    world.openflows("tenant", "add", "repo", "--name=acme")
    with open_engine(Settings(world.env)) as engine:
        for state, lines, steps in tickets:
            ticket = stored(engine, state, ChangeState(lines=lines))
            for fence, (step, model, usd) in enumerate(steps):
                work = PendingStep(step=step, role="", fence=fence)
                engine.store.ledger.record_model(ticket, work, model)
                engine.store.ledger.charge(ticket, work, usd)


def test_a_merge_costs_what_was_spent_on_failures_too_and_each_role_has_its_share(world):
    spend(
        world,
        ("merged", 50, [("plan", "opus", 1), ("build", "sonnet", 2), ("review", "sonnet", 4)]),
        ("cancelled", 301, [("plan", "opus", 8)]),
        ("merged", 51, [("plan", "opus", 16)]),
    )

    def per_merge(*by):
        rows = stats(world, *(f"--by={each}" for each in by))
        return {tuple(row[each] for each in by): row["cost_per_merge_usd"] for row in rows}

    assert per_merge("tenant") == {("acme",): 15.5}
    assert per_merge("model") == {("opus",): 12.5, ("sonnet",): 6}
    assert per_merge("size") == {("small",): 7, ("medium",): 16, ("large",): None}
    assert per_merge("role", "model") == {
        ("forge", "opus"): 12.5,
        ("forge", "sonnet"): 2,
        ("sentinel", "sonnet"): 4,
    }


def test_no_text_becomes_a_formula(world):
    models = [
        "=1+1",
        "+1",
        "-1",
        "@A1",
        "\t=1",
        "\r\n=1",
        "a;=1",
        'a","=1',
        "\uff1d1",
        "plain-name",
    ]
    spend(world, ("merged", 1, [("plan", model, 1) for model in models]))

    printed = world.openflows("stats", "--by=model", "--csv").out

    rows = list(csv.DictReader(printed.splitlines()))
    assert (len(rows), rows[0]["cost_usd"]) == (len(models), "1.0")
    assert {"'=1+1", "plain-name"} <= {row["model"] for row in rows}
    for delimiter in ",;":
        cells = (
            cell for row in csv.reader(printed.splitlines(), delimiter=delimiter) for cell in row
        )
        assert not any(cell.lstrip('\t "').startswith(tuple("=+-@\uff1d")) for cell in cells)
