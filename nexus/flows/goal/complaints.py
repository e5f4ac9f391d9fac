"""What code can tell is wrong with a plan, a graph or an opinion. It goes back to its author."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from harness.errors import BadInput
from harness.records.config import CONFIG_FILE, parse_config
from harness.records.globs import Globs
from harness.text import listing
from nexus.flows.goal import gate
from nexus.flows.goal.answers import Node, Opinion, Plan, Supervision, Tweak
from nexus.flows.goal.facts import DELIVERY_FILE, START, Goal

MOST_DEPTH = 2  # of plans within a goal
LEAST_FINAL_BAR = 7
_SEEN_IN_A_BROWSER = ("web-page", "full-stack")
_STAKES = re.compile(
    r"\b(pay(ments?|pal|outs?)?|stripe|checkout|billing|refunds?|credit cards?|bank(ing)?|trading"
    r"|brokers?|crypto\w*|wallets?|oauth|sms|twilio|slack|discord|telegram|whatsapp|gmail"
    r"|(sends?|sending) (an? )?e-?mails?)\b",
    re.I,
)


def about_the_plan(
    plan: Plan, asked: str, tools: Collection[str], *, has_config: bool
) -> list[str]:
    return [
        *_about_the_stages(plan),
        *_twice("axes are named", (axis.name for axis in plan.rubric)),
        *_twice("criteria are called", (criterion.id for criterion in plan.criteria)),
        *_twice("hard checks are named", (START, *(check.name for check in plan.hard_checks))),
        *_about_the_checks(plan, tools, has_config),
        *about_the_stakes(plan, asked),
    ]


def _about_the_stages(plan: Plan) -> Iterator[str]:
    bars = [stage.bar for stage in plan.stages]
    if len(bars) not in (2, 3, 5):
        yield f"A plan has two, three or five stages, not {len(bars)}."
    if bars != sorted(bars) or bars[-1] < LEAST_FINAL_BAR:
        yield f"No bar is below an earlier stage's, and the last is {LEAST_FINAL_BAR} or more."
    late = [criterion.id for criterion in plan.criteria if criterion.stage > len(bars)]
    if late := late + [check.name for check in plan.hard_checks if check.stage > len(bars)]:
        yield f"There are {len(bars)} stages, so these would never be in force: {listing(late)}."
    if all(criterion.stage > 1 for criterion in plan.criteria):
        yield "Stage 1 needs a criterion: even a skeleton does something."
    if not any(axis.critical for axis in plan.rubric):
        yield "Mark as `critical` the axes without which the product is no use: at least one."


def _about_the_checks(plan: Plan, tools: Collection[str], has_config: bool) -> Iterator[str]:
    used = {tool for check in plan.hard_checks for tool in check.tools}
    if plan.kind in (*_SEEN_IN_A_BROWSER, "api") and not plan.server:
        yield f"A product of the kind `{plan.kind}` needs `server`, or nothing can run it."
    if plan.kind in _SEEN_IN_A_BROWSER and "browser" not in used:
        yield f"A product of the kind `{plan.kind}` needs a hard check with the tool `browser`."
    if has_config and plan.openflows_toml:
        yield f"The repository has its {CONFIG_FILE}, which stays. Leave out `openflows_toml`."
    elif not has_config:
        try:
            checks = parse_config(plan.openflows_toml, "`openflows_toml`").checks
        except BadInput as error:
            yield str(error)
        else:
            used |= {tool for check in checks for tool in check.tools}
            if all(check.report == "none" for check in checks):
                yield "`openflows_toml` needs a check that runs the tests, with its `report`."
    if unknown := sorted(used - set(tools)):
        yield f"There is no tool {listing(unknown)}. There are: {listing(sorted(tools), 100)}."


def about_the_stakes(plan: Plan, asked: str) -> Iterator[str]:
    if (stake := _STAKES.search(f"{asked}\n{plan.summary}")) and not plan.sandboxes:
        yield (
            f'The goal mentions "{stake[0]}", which could touch money or a real account. Say under '
            "`sandboxes` what stands in for it."
        )


def about_the_graph(nodes: Sequence[Node], depth: int) -> Iterator[str]:
    """`depth` is how many plans lie between the goal and these tickets."""
    keys = {node.key for node in nodes}
    yield from _twice("tickets have the key", (node.key for node in nodes))
    for node in nodes:
        if unknown := [key for key in node.after if key not in keys]:
            yield f"`{node.key}` comes after {listing(unknown)}, which is no key in this list."
        if node.is_a_plan and depth >= MOST_DEPTH:
            yield f"`{node.key}` cannot be a plan at this depth. Split it into tickets now."
        if "some/folder/that-nobody.named" in Globs(node.files):
            yield f"`{node.key}` claims the whole tree. List its files, or its folders."
        if theirs := [name for name in (CONFIG_FILE, DELIVERY_FILE) if name in node.files]:
            yield f"`{node.key}` claims {listing(theirs)}, which the platform writes."
    try:
        TopologicalSorter({node.key: node.after for node in nodes}).prepare()
    except CycleError as error:
        yield f"These wait for each other, so none could start: {' -> '.join(error.args[1])}."


def about_the_tweak(plan: Plan, tweak: Tweak) -> Iterator[str]:
    known = {criterion.id: criterion.text for criterion in plan.criteria}
    yield from about_the_graph(tweak.tickets, MOST_DEPTH)
    yield from _twice("criteria are called", (criterion.id for criterion in tweak.criteria))
    if unknown := [name for name in tweak.drops if name not in known]:
        yield f"`drops` names {listing(unknown)}, which the product does not have."
    if all(criterion.text in known.values() for criterion in tweak.criteria):
        yield "These criteria hold already. Add one that will hold only after the change."


def _about_the_opinion(goal: Goal, opinion: Opinion) -> Iterator[str]:
    axes = [axis.name for axis in goal.agreed.rubric]
    if opinion.scores.keys() != set(axes):
        yield f"`scores` needs exactly these axes: {listing(axes, 8)}."
    elif opinion.accepts:
        yield from (f"You cannot accept. {why}" for why in gate.on_the_scores(goal, opinion.scores))


def about_the_critique(goal: Goal, opinion: Opinion) -> Iterator[str]:
    yield from _about_the_opinion(goal, opinion)
    if opinion.accepts and goal.disputes:
        yield f"A critic refuted {listing(list(goal.disputes))}. Observe that before you accept."


def about_the_supervision(goal: Goal, said: Supervision) -> Iterator[str]:
    yield from _about_the_opinion(goal, said)
    yield from about_the_graph(said.tickets, depth=0)
    if said.accepts == bool(said.tickets):
        yield "Either accept, or file the tickets that would put it right."
    for name in said.cannot_observe:
        tried = goal.evidence.get(name)
        if not tried or tried.holds or not tried.tools:
            yield f"A person is asked about {name} only after `product observe --tool` has failed."
    if said.accepts:
        rest = left_to_a_person(goal, said.cannot_observe)
        yield from (f"You cannot accept. {why}" for why in gate.on_the_evidence(rest))


def left_to_a_person(goal: Goal, criteria: Collection[str], person: str = "") -> Goal:
    """The goal as it stands once a person has vouched for these."""
    vouched = {"status": 0, "command": "", "output": "", "tools": (), "by": person}
    theirs = {name: seen.but(**vouched) for name, seen in goal.evidence.items() if name in criteria}
    return goal.but(evidence=goal.evidence | theirs)


def _twice(what: str, names: Iterable[str]) -> Iterator[str]:
    return (f"Two {what} `{name}`." for name, times in Counter(names).items() if times > 1)
