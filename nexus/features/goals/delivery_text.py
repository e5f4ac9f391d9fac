"""DELIVERY.md, and the contract of a goal's PR. The platform writes both, from what it stored."""

import re
from collections.abc import Iterable, Sequence

from harness.base.markup import md_block, md_cell, md_code, md_inline
from harness.base.text import pluralise
from nexus.features.goals.report import GoalReport
from nexus.features.goals.schemas import GoalPlan
from nexus.features.goals.state import GoalState

_MAX_FILES = 200


def render_delivery(account: GoalReport, shortfall: str) -> str:
    plan, merged = account.plan, [each for each in account.graph if each.state == "merged"]
    assert plan is not None
    judged = (
        f" The last judging was of `{account.rounds[-1].commit[:10]}`." if account.rounds else ""
    )
    axes = [axis.name for axis in plan.rubric]
    scores = (
        [r.number, r.stage, r.bar, *(r.scores.get(axis, "") for axis in axes), r.carried, r.outcome]
        for r in account.rounds
    )
    criteria = (
        [f"{c.id}: {md_cell(c.text)}", c.result, md_cell(c.by) + " (carried over)" * c.carried]
        for c in account.criteria
    )
    checks = ", ".join(
        f"{md_code(c.name)} {'passes' if c.passes else 'fails'}" for c in account.checks
    )
    lost = _format_list(
        f"{each.id}, {md_inline(each.title)}, was not merged. {md_inline(each.reason, 300)}"
        for each in account.graph
        if each.state in ("failed", "cancelled")
    )
    parts = [
        f"# {md_inline(account.title)}",
        f"**Incomplete.** {md_inline(shortfall, 2000)}" if shortfall else "**Delivered.**",
        f"OpenFlows wrote this from its own records.{judged}",
        "## What exists",
        f"The plan was for: {md_inline(plan.summary, 4000)}",
        _format_list(f"{each.id}: {md_inline(each.title)}" for each in merged)
        or "No ticket was merged.",
        *([f"Tried along the way:\n\n{lost}"] if lost else []),
        "## How to start it",
        md_block(plan.how_to_start, 8000),
        "## What is missing",
        _format_list(_list_missing(account)) or "Nothing that the plan asked for.",
        "## Evidence",
        f"Hard checks: {checks or 'none was run'}.",
        _format_table(["Criterion", "Result", "Seen by"], criteria),
        "## Scores",
        "Out of 10, and the lower of two models' opinions where both gave one. They measured it "
        f"against {md_inline(', '.join(plan.measures_up_to))}, from memory.",
        _format_table(
            ["Round", "Stage", "Bar", *map(md_cell, axes), "Carried over", "Outcome"], scores
        ),
        "## Cost",
        f"${account.cost_usd:.2f} of ${account.budget_usd:.2f}, for "
        f"{pluralise(len(merged), 'merged ticket')} in {pluralise(len(account.rounds), 'round')}. "
        f"{format_time_split(account)}",
        "## The commands behind the evidence",
        *_list_commands(account, plan),
    ]
    return "\n\n".join(parts) + "\n"


def format_time_split(account: GoalReport) -> str:
    def clock(seconds: float) -> str:
        return f"{seconds / 60:.0f} min" if seconds >= 100 else f"{seconds:.0f} s"

    parts = ", ".join(f"{part} {clock(took)}" for part, took in account.seconds.items())
    return f"Time in steps: {parts}."


def _list_missing(account: GoalReport) -> Iterable[str]:
    plan = account.plan
    assert plan is not None
    passed = max((each.stage for each in account.rounds if each.outcome == "accepted"), default=0)
    for number, stage in enumerate(plan.stages[passed:], start=passed + 1):
        yield f"Stage {number}, {md_inline(stage.name)}, was not accepted: {md_inline(stage.aim)}"
    for each in (each for each in account.rounds if each.outcome == "left behind"):
        yield f"Stage {each.stage} stopped improving, and was left behind."
    if passed < len(plan.stages):
        yield from (md_inline(text) for each in account.rounds[-1:] for text in each.objections)
    for criterion in (each for each in account.criteria if each.result != "met"):
        yield f"{criterion.id} is {criterion.result}: {md_inline(criterion.text)}"
    yield from (f"Not verified: {md_inline(text)}" for text in plan.unverified)
    for sandbox in plan.sandboxes:
        yield f"Never tried with the real {md_inline(sandbox.service)}: {md_inline(sandbox.stand_in)}"
    yield from (f"No longer required: {md_inline(text)}" for text in account.dropped)


def _list_commands(account: GoalReport, plan: GoalPlan) -> Iterable[str]:
    named = [
        *(("The server", server.run) for server in [plan.server] if server),
        *((f"The hard check {md_code(check.name)}", check.run) for check in plan.hard_checks),
        *((each.id, each.command) for each in account.criteria if each.command),
    ]
    return (f"{name}:\n\n{md_block(command.strip(), 8000, 'sh')}" for name, command in named)


def _format_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def render_contract(goal: GoalState, paths: Sequence[str]) -> str:
    """The criteria go in as code, so that no wording of theirs reads as part of a contract."""
    claimed = paths if len(paths) <= _MAX_FILES else [path.partition("/")[0] for path in paths]
    plain = (re.sub(r"[^\w./-]", "?", path, flags=re.ASCII) for path in claimed)
    return "\n\n".join(
        [
            "# Goal\nBring in what the goal's tickets built. "
            f"{goal.delivery_file} accounts for it.",
            "Kind: feature",
            "## Acceptance criteria\n"
            + _format_list(f"{c.id}: {md_code(c.text)}" for c in goal.agreed.criteria),
            "## Security requirements\nThose of each ticket's own contract, which was reviewed.",
            "## Files\n" + _format_list(f"`{path}`" for path in dict.fromkeys(plain)),
            f"## Risks\n{goal.delivery_file} lists what is missing, and what was not verified.",
        ]
    )
