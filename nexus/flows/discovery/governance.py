"""Which gates apply. A mode names the lowest release level at which each does."""

from typing import Literal, NamedTuple, get_args

Level = Literal["prototype", "beta", "production"]
Mode = Literal["lightweight", "standard", "strict", "discovery-reset"]
Outcome = Literal["approve", "approve with conditions", "revise", "send back", "reject"]

RULES, ITERATION, RELEASE, LAUNCH = "rules", "iteration", "release", "launch"
_ALWAYS: tuple[Level, ...] = ("prototype",) * 4


class Checkpoint(NamedTuple):
    asks: str
    adviser: str  # a role, if a model is to give its opinion first
    applies_from: tuple[Level | None, ...]  # for each mode, in order


GATES = {
    RULES: Checkpoint("Should the rules change so?", "", _ALWAYS),
    "evidence": Checkpoint(
        "Does the evidence bear out the verdict?",
        "qa",
        ("production", "prototype", "prototype", "prototype"),
    ),
    "strategy": Checkpoint(
        "Is this the concept to bet on?",
        "product_owner",
        ("production", "beta", "prototype", "prototype"),
    ),
    "scope": Checkpoint(
        "Are these the customer, the limits and the priorities?",
        "architect",
        ("production", "prototype", "prototype", "prototype"),
    ),
    "domain": Checkpoint(
        "Are these the domain's rules and words?",
        "architect",
        (None, "production", "prototype", "production"),
    ),
    "ux": Checkpoint(
        "Would the customer want these stories, looking like this?",
        "ux",
        (None, "beta", "prototype", "beta"),
    ),
    "architecture": Checkpoint(
        "Is this how to build it, and in this order?",
        "devops",
        ("production", "beta", "prototype", "beta"),
    ),
    "security": Checkpoint("Are these the threats, and the defences?", "security", _ALWAYS),
    ITERATION: Checkpoint("Should this iteration start?", "", _ALWAYS),
    RELEASE: Checkpoint("Should its flag be turned on?", "", _ALWAYS),
    LAUNCH: Checkpoint("Are these the numbers to watch?", "", _ALWAYS),
}


def applies(gate: str, level: Level, mode: Mode) -> bool:
    lowest, levels = GATES[gate].applies_from[get_args(Mode).index(mode)], get_args(Level)
    return lowest is not None and levels.index(level) >= levels.index(lowest)


def decided_at(phase: str, level: Level, mode: Mode) -> str:
    """Nothing goes unseen: what a gate that is off would have covered, the next one does."""
    order = list(GATES)
    return next(gate for gate in order[order.index(phase) :] if applies(gate, level, mode))
