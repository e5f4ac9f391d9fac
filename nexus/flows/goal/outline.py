"""A plan in words, for the person who confirms it. Every command that it would run is there."""

from nexus.flows.goal.account import GoalReport


def describe_plan(account: GoalReport) -> dict[str, list[str]]:
    if (plan := account.plan) is None:
        return {}
    sections = {
        f"The plan: {plan.kind}, for at most ${account.budget_usd:.2f}": [
            plan.summary,
            f"It is measured against {', '.join(plan.measures_up_to)}.",
        ],
        "Rubric": [f"{a.name}{' (critical)' * a.critical}: {a.asks}" for a in plan.rubric],
    }
    for number, stage in enumerate(plan.stages, start=1):
        sections[f"Stage {number}: {stage.name}, at {stage.bar} of 10"] = [
            stage.aim,
            *(f"{c.id}: {c.text}" for c in plan.criteria if c.stage == number),
            *(f"Hard check, {c.name}: {c.run}" for c in plan.hard_checks if c.stage == number),
        ]
    server = [f"For the checks, on port {s.port}: {s.run}" for s in [plan.server] if s]
    sections |= {
        "How to start it": [plan.how_to_start, *server],
        "Stays unverified": list(plan.unverified),
        "Planned against a sandbox": [f"{s.service}: {s.stand_in}" for s in plan.sandboxes],
        "openflows.toml": [plan.openflows_toml.strip()],
    }
    return {title: lines for title, lines in sections.items() if any(lines)}
