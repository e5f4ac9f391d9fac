"""DELIVERY.md, and the contract of a goal's PR. The platform writes both, from what it stored."""

import re
from collections.abc import Iterable, Sequence

from harness.markup import block, cell, code, inline
from harness.text import count
from nexus.flows.goal.account import Account
from nexus.flows.goal.answers import Plan
from nexus.flows.goal.facts import Goal

_MOST_FILES = 200


def as_markdown(account: Account, shortfall: str) -> str:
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
        [f"{c.id}: {cell(c.text)}", c.result, cell(c.by) + " (carried over)" * c.carried]
        for c in account.criteria
    )
    checks = ", ".join(
        f"{code(c.name)} {'passes' if c.passes else 'fails'}" for c in account.checks
    )
    lost = _list(
        f"{each.id}, {inline(each.title)}, was not merged. {inline(each.reason, 300)}"
        for each in account.graph
        if each.state in ("failed", "cancelled")
    )
    parts = [
        f"# {inline(account.title)}",
        f"**Incomplete.** {inline(shortfall, 2000)}" if shortfall else "**Delivered.**",
        f"OpenFlows wrote this from its own records.{judged}",
        "## What exists",
        f"The plan was for: {inline(plan.summary, 4000)}",
        _list(f"{each.id}: {inline(each.title)}" for each in merged) or "No ticket was merged.",
        *([f"Tried along the way:\n\n{lost}"] if lost else []),
        "## How to start it",
        block(plan.how_to_start, 8000),
        "## What is missing",
        _list(_missing(account)) or "Nothing that the plan asked for.",
        "## Evidence",
        f"Hard checks: {checks or 'none was run'}.",
        _table(["Criterion", "Result", "Seen by"], criteria),
        "## Scores",
        "Out of 10, and the lower of two models' opinions where both gave one. They measured it "
        f"against {inline(', '.join(plan.measures_up_to))}, from memory.",
        _table(["Round", "Stage", "Bar", *map(cell, axes), "Carried over", "Outcome"], scores),
        "## Cost",
        f"${account.cost_usd:.2f} of ${account.budget_usd:.2f}, for "
        f"{count(len(merged), 'merged ticket')} in {count(len(account.rounds), 'round')}. "
        f"{time_split(account)}",
        "## The commands behind the evidence",
        *_commands(account, plan),
    ]
    return "\n\n".join(parts) + "\n"


def time_split(account: Account) -> str:
    def clock(seconds: float) -> str:
        return f"{seconds / 60:.0f} min" if seconds >= 100 else f"{seconds:.0f} s"

    parts = ", ".join(f"{part} {clock(took)}" for part, took in account.seconds.items())
    return f"Time in steps: {parts}."


def _missing(account: Account) -> Iterable[str]:
    plan = account.plan
    assert plan is not None
    passed = max((each.stage for each in account.rounds if each.outcome == "accepted"), default=0)
    for number, stage in enumerate(plan.stages[passed:], start=passed + 1):
        yield f"Stage {number}, {inline(stage.name)}, was not accepted: {inline(stage.aim)}"
    for each in (each for each in account.rounds if each.outcome == "left behind"):
        yield f"Stage {each.stage} stopped improving, and was left behind."
    if passed < len(plan.stages):
        yield from (inline(text) for each in account.rounds[-1:] for text in each.objections)
    for criterion in (each for each in account.criteria if each.result != "met"):
        yield f"{criterion.id} is {criterion.result}: {inline(criterion.text)}"
    yield from (f"Not verified: {inline(text)}" for text in plan.unverified)
    for sandbox in plan.sandboxes:
        yield f"Never tried with the real {inline(sandbox.service)}: {inline(sandbox.stand_in)}"
    yield from (f"No longer required: {inline(text)}" for text in account.dropped)


def _commands(account: Account, plan: Plan) -> Iterable[str]:
    named = [
        *(("The server", server.run) for server in [plan.server] if server),
        *((f"The hard check {code(check.name)}", check.run) for check in plan.hard_checks),
        *((each.id, each.command) for each in account.criteria if each.command),
    ]
    return (f"{name}:\n\n{block(command.strip(), 8000, 'sh')}" for name, command in named)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def as_contract(goal: Goal, paths: Sequence[str]) -> str:
    """The criteria go in as code, so that no wording of theirs reads as part of a contract."""
    claimed = paths if len(paths) <= _MOST_FILES else [path.partition("/")[0] for path in paths]
    plain = (re.sub(r"[^\w./-]", "?", path, flags=re.ASCII) for path in claimed)
    return "\n\n".join(
        [
            "# Goal\nBring in what the goal's tickets built. "
            f"{goal.delivery_file} accounts for it.",
            "Kind: feature",
            "## Acceptance criteria\n"
            + _list(f"{c.id}: {code(c.text)}" for c in goal.agreed.criteria),
            "## Security requirements\nThose of each ticket's own contract, which was reviewed.",
            "## Files\n" + _list(f"`{path}`" for path in dict.fromkeys(plain)),
            f"## Risks\n{goal.delivery_file} lists what is missing, and what was not verified.",
        ]
    )
