"""Validate plans, ticket graphs and opinions. Each problem goes back to the agent as a sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from harness.base.errors import InputError
from harness.base.globs import GlobSet
from harness.base.text import format_list
from harness.config.repo_config import CONFIG_FILE, parse_config
from nexus.features.goals import schemas, stage_gate
from nexus.features.goals.schemas import GoalPlan, JudgeOpinion, PlannedTicket
from nexus.features.goals.state import DELIVERY_FILE, STARTUP_CHECK, GoalState

MAX_DEPTH = 2  # how deep plans may nest in a goal
MIN_FINAL_BAR = 7
_BROWSER_KINDS = ("web-page", "full-stack")
_RISKY_SERVICES = re.compile(
    r"\b(pay(ments?|pal|outs?)?|stripe|checkout|billing|refunds?|credit cards?|bank(ing)?|trading"
    r"|brokers?|crypto\w*|wallets?|oauth|sms|twilio|slack|discord|telegram|whatsapp|gmail"
    r"|(sends?|sending) (an? )?e-?mails?)\b",
    re.I,
)


def validate_plan(
    plan: GoalPlan, request: str, tools: Collection[str], *, has_config: bool
) -> list[str]:
    check_names = (STARTUP_CHECK, *(check.name for check in plan.hard_checks))
    return [
        *_validate_stages(plan),
        *_report_duplicates("axes are named", (axis.name for axis in plan.rubric)),
        *_report_duplicates("criteria are called", (criterion.id for criterion in plan.criteria)),
        *_report_duplicates("hard checks are named", check_names),
        *_validate_checks(plan, tools, has_config),
        *validate_sandboxes(plan, request),
    ]


def _validate_stages(plan: GoalPlan) -> Iterator[str]:
    bars = [stage.bar for stage in plan.stages]
    if len(bars) not in (2, 3, 5):
        yield f"A plan has two, three or five stages, not {len(bars)}."
    if bars != sorted(bars) or bars[-1] < MIN_FINAL_BAR:
        yield f"No bar is below an earlier stage's, and the last is {MIN_FINAL_BAR} or more."
    late = [criterion.id for criterion in plan.criteria if criterion.stage > len(bars)]
    if late := late + [check.name for check in plan.hard_checks if check.stage > len(bars)]:
        names = format_list(late)
        yield f"There are {len(bars)} stages, so these would never be in force: {names}."
    if all(criterion.stage > 1 for criterion in plan.criteria):
        yield "Stage 1 needs a criterion: even a skeleton does something."
    if not any(axis.critical for axis in plan.rubric):
        yield "Mark as `critical` the axes without which the product is no use: at least one."


def _validate_checks(plan: GoalPlan, tools: Collection[str], has_config: bool) -> Iterator[str]:
    used = {tool for check in plan.hard_checks for tool in check.tools}
    if plan.kind in (*_BROWSER_KINDS, "api") and not plan.server:
        yield f"A product of the kind `{plan.kind}` needs `server`, or nothing can run it."
    if plan.kind in _BROWSER_KINDS and "browser" not in used:
        yield f"A product of the kind `{plan.kind}` needs a hard check with the tool `browser`."
    if has_config and plan.openflows_toml:
        yield f"The repository has its {CONFIG_FILE}, which stays. Leave out `openflows_toml`."
    elif not has_config:
        try:
            checks = parse_config(plan.openflows_toml, "`openflows_toml`").checks
        except InputError as error:
            yield str(error)
        else:
            used |= {tool for check in checks for tool in check.tools}
            if all(check.report == "none" for check in checks):
                yield "`openflows_toml` needs a check that runs the tests, with its `report`."
    if unknown := sorted(used - set(tools)):
        known = format_list(sorted(tools), 100)
        yield f"There is no tool {format_list(unknown)}. There are: {known}."


def validate_sandboxes(plan: GoalPlan, request: str) -> Iterator[str]:
    if (risky := _RISKY_SERVICES.search(f"{request}\n{plan.summary}")) and not plan.sandboxes:
        yield (
            f'The goal mentions "{risky[0]}", which could touch money or a real account. Say under '
            "`sandboxes` what stands in for it."
        )


def validate_graph(nodes: Sequence[PlannedTicket], depth: int) -> Iterator[str]:
    """`depth` is how many plans lie between the goal and these tickets."""
    keys = {node.key for node in nodes}
    yield from _report_duplicates("tickets have the key", (node.key for node in nodes))
    for node in nodes:
        if unknown := [key for key in node.after if key not in keys]:
            yield f"`{node.key}` comes after {format_list(unknown)}, which is no key in this list."
        if node.is_a_plan and depth >= MAX_DEPTH:
            yield f"`{node.key}` cannot be a plan at this depth. Split it into tickets now."
        if "some/folder/that-nobody.named" in GlobSet(node.files):
            yield f"`{node.key}` claims the whole tree. List its files, or its folders."
        if reserved := [name for name in (CONFIG_FILE, DELIVERY_FILE) if name in node.files]:
            yield f"`{node.key}` claims {format_list(reserved)}, which the platform writes."
    try:
        TopologicalSorter({node.key: node.after for node in nodes}).prepare()
    except CycleError as error:
        yield f"These wait for each other, so none could start: {' -> '.join(error.args[1])}."


def validate_tweak(plan: GoalPlan, tweak: schemas.TweakPlan) -> Iterator[str]:
    known = {criterion.id: criterion.text for criterion in plan.criteria}
    yield from validate_graph(tweak.tickets, MAX_DEPTH)
    yield from _report_duplicates("criteria are called", (each.id for each in tweak.criteria))
    if unknown := [name for name in tweak.drops if name not in known]:
        yield f"`drops` names {format_list(unknown)}, which the product does not have."
    if all(criterion.text in known.values() for criterion in tweak.criteria):
        yield "These criteria hold already. Add one that will hold only after the change."


def _validate_opinion(goal: GoalState, opinion: JudgeOpinion) -> Iterator[str]:
    axes = [axis.name for axis in goal.agreed.rubric]
    if opinion.scores.keys() != set(axes):
        yield f"`scores` needs exactly these axes: {format_list(axes, 8)}."
    elif opinion.accepts:
        for why in stage_gate.check_scores(goal, opinion.scores):
            yield f"You cannot accept. {why}"


def validate_critique(goal: GoalState, opinion: JudgeOpinion) -> Iterator[str]:
    yield from _validate_opinion(goal, opinion)
    if opinion.accepts and (disputed := list(goal.disputes)):
        yield f"A critic refuted {format_list(disputed)}. Observe that before you accept."


def validate_supervision(goal: GoalState, opinion: schemas.SupervisorOpinion) -> Iterator[str]:
    yield from _validate_opinion(goal, opinion)
    yield from validate_graph(opinion.tickets, depth=0)
    if opinion.accepts == bool(opinion.tickets):
        yield "Either accept, or file the tickets that would put it right."
    for name in opinion.cannot_observe:
        tried = goal.evidence.get(name)
        if not tried or tried.holds or not tried.tools:
            yield f"A person is asked about {name} only after `product observe --tool` has failed."
    if opinion.accepts:
        rest = with_human_signoff(goal, opinion.cannot_observe)
        yield from (f"You cannot accept. {why}" for why in stage_gate.check_evidence(rest))


def with_human_signoff(goal: GoalState, criteria: Collection[str], person: str = "") -> GoalState:
    """The goal with these criteria marked as met, on a person's word."""
    signoff = {"status": 0, "command": "", "output": "", "tools": (), "by": person}
    met = {n: seen.replace(**signoff) for n, seen in goal.evidence.items() if n in criteria}
    return goal.replace(evidence=goal.evidence | met)


def _report_duplicates(what: str, names: Iterable[str]) -> Iterator[str]:
    return (f"Two {what} `{name}`." for name, times in Counter(names).items() if times > 1)
