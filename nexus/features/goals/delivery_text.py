"""Render DELIVERY.md and the contract of a goal's PR, from stored records only."""

import re
from collections.abc import Iterable, Sequence

from harness.base.markup import md_block, md_cell, md_code, md_inline
from harness.base.text import pluralise
from nexus.features.goals.report import GoalCriterionStatus, GoalProgressReport
from nexus.features.goals.schemas import GoalPlan
from nexus.features.goals.state import GoalState

_MAX_FILES = 200


def render_delivery(report: GoalProgressReport, shortfall: str) -> str:
    plan, merged = report.plan, [each for each in report.graph if each.state == "merged"]
    assert plan is not None
    judged = f" The last judging was of `{report.rounds[-1].commit[:10]}`." if report.rounds else ""
    axes = [axis.name for axis in plan.rubric]
    scores = (
        [r.number, r.stage, r.bar, *(r.scores.get(axis, "") for axis in axes), r.carried, r.outcome]
        for r in report.rounds
    )
    criteria = (
        [f"{c.id}: {md_cell(c.text)}", c.result, _format_observer(c)] for c in report.criteria
    )
    checks = ", ".join(
        f"{md_code(c.name)} {'passes' if c.passes else 'fails'}" for c in report.checks
    )
    unmerged = _format_bullets(
        f"{each.id}, {md_inline(each.title)}, was not merged. {md_inline(each.reason, 300)}"
        for each in report.graph
        if each.state in ("failed", "cancelled", "answered")
    )
    parts = [
        f"# {md_inline(report.title)}",
        f"**Incomplete.** {md_inline(shortfall, 2000)}" if shortfall else "**Delivered.**",
        f"OpenFlows wrote this from its own records.{judged}",
        "## What exists",
        f"The plan was for: {md_inline(plan.summary, 4000)}",
        _format_bullets(f"{each.id}: {md_inline(each.title)}" for each in merged)
        or "No ticket was merged.",
        *([f"Tried along the way:\n\n{unmerged}"] if unmerged else []),
        "## How to start it",
        md_block(plan.how_to_start, 8000),
        "## What is missing",
        _format_bullets(_list_missing(report, plan)) or "Nothing that the plan asked for.",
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
        f"${report.cost_usd:.2f} of ${report.budget_usd:.2f}, for "
        f"{pluralise(len(merged), 'merged ticket')} in {pluralise(len(report.rounds), 'round')}. "
        f"{format_time_split(report)}",
        "## The commands behind the evidence",
        *_list_commands(report, plan),
    ]
    return "\n\n".join(parts) + "\n"


def format_time_split(report: GoalProgressReport) -> str:
    def duration(seconds: float) -> str:
        return f"{seconds / 60:.0f} min" if seconds >= 100 else f"{seconds:.0f} s"

    parts = ", ".join(f"{part} {duration(took)}" for part, took in report.seconds.items())
    return f"Time in steps: {parts}."


def _format_observer(criterion: GoalCriterionStatus) -> str:
    return md_cell(criterion.by) + (" (carried over)" if criterion.carried else "")


def _list_missing(report: GoalProgressReport, plan: GoalPlan) -> Iterable[str]:
    passed = max((each.stage for each in report.rounds if each.outcome == "accepted"), default=0)
    for number, stage in enumerate(plan.stages[passed:], start=passed + 1):
        yield f"Stage {number}, {md_inline(stage.name)}, was not accepted: {md_inline(stage.aim)}"
    for each in report.rounds:
        if each.outcome == "left behind":
            yield f"Stage {each.stage} stopped improving, and was left behind."
    if passed < len(plan.stages):
        yield from (md_inline(text) for each in report.rounds[-1:] for text in each.objections)
    for criterion in report.criteria:
        if criterion.result != "met":
            yield f"{criterion.id} is {criterion.result}: {md_inline(criterion.text)}"
    yield from (f"Not verified: {md_inline(text)}" for text in plan.unverified)
    for fake in plan.sandboxes:
        yield f"Never tried with the real {md_inline(fake.service)}: {md_inline(fake.stand_in)}"
    yield from (f"No longer required: {md_inline(text)}" for text in report.dropped)


def _list_commands(report: GoalProgressReport, plan: GoalPlan) -> Iterable[str]:
    commands = [("The server", plan.server.run)] if plan.server else []
    commands += [(f"The hard check {md_code(check.name)}", check.run) for check in plan.hard_checks]
    commands += [(each.id, each.command) for each in report.criteria if each.command]
    return (f"{name}:\n\n{md_block(command.strip(), 8000, 'sh')}" for name, command in commands)


def _format_bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def render_contract(goal: GoalState, paths: Sequence[str]) -> str:
    """The contract of a goal's PR. Criteria are quoted as code, so none is parsed as a section."""
    claimed = paths if len(paths) <= _MAX_FILES else [path.partition("/")[0] for path in paths]
    plain = (re.sub(r"[^\w./-]", "?", path, flags=re.ASCII) for path in claimed)
    criteria = _format_bullets(f"{c.id}: {md_code(c.text)}" for c in goal.agreed.criteria)
    sections = [
        f"# Goal\nBring in what the goal's tickets built. {goal.delivery_file} accounts for it.",
        "Kind: feature",
        f"## Acceptance criteria\n{criteria}",
        "## Security requirements\nThose of each ticket's own contract, which was reviewed.",
        "## Files\n" + _format_bullets(f"`{path}`" for path in dict.fromkeys(plain)),
        f"## Risks\n{goal.delivery_file} lists what is missing, and what was not verified.",
    ]
    return "\n\n".join(sections)
