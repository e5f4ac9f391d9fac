"""Decide whether a round passes its stage, and what follows if not. These functions are pure."""

from collections.abc import Iterator, Mapping

from harness.base.text import format_list, one_line
from nexus.features.goals.state import (
    STARTUP_CHECK,
    GoalState,
    HardCheckResult,
    JudgingRound,
    RoundOutcome,
)


def find_objections(goal: GoalState) -> list[str]:
    """Why the latest round does not pass its stage. Empty if it passes."""
    latest = goal.rounds[-1]
    judges = {"The supervisor": latest.supervisor, "The critic": latest.critic}
    found = [*check_evidence(goal), *check_scores(goal, latest.scores)]
    if goal.disputes and latest.critic:
        disputed = format_list(list(goal.disputes))
        found.append(f"No critic has withdrawn its refutation of {disputed}.")
    for name, opinion in judges.items():
        if opinion and not opinion.accepts:
            found.append(f"{name} does not accept it: {one_line(opinion.notes, 2000)}")
    if not latest.supervisor:
        found.append("The supervisor gave no opinion.")
    elif latest.supervisor.accepts and not latest.critic:  # after a refusal, no critic is asked
        found.append("The critic gave no opinion.")
    return found


def redact_objections(judged: JudgingRound) -> tuple[str, ...]:
    """A round's objections without the output of its failed checks, which are listed first."""
    failures = [f"{_describe_failure(check)}." for check in judged.checks if not check.passes]
    return (*failures, *judged.objections[len(failures) :]) if judged.objections else ()


def _describe_failure(check: HardCheckResult) -> str:
    return "The product does not start" if check.name == STARTUP_CHECK else f"`{check.name}` fails"


def check_evidence(goal: GoalState) -> Iterator[str]:
    """The objections that no judge can overrule."""
    latest = goal.rounds[-1]
    for check in (check for check in latest.checks if not check.passes):
        output = one_line(check.output[-400:], 400) or "it printed nothing"
        yield f"{_describe_failure(check)}: {output}"
    results = {criterion.id: goal.result_of(criterion.id) for criterion in goal.in_force}
    for result, label in ("unmet", "Seen to fail"), ("unobserved", "There is no evidence for"):
        if names := [name for name in results if results[name] == result]:
            yield f"{label}: {format_list(names, 60)}."
    statement = latest.statement
    if goal.is_last_stage and not (statement and statement.is_complete):
        missing = f" It misses: {format_list(statement.missing, 20)}" if statement else ""
        yield f"The builder has not stated that the work is complete.{missing}"


def check_scores(goal: GoalState, scores: Mapping[str, int]) -> Iterator[str]:
    for axis in goal.agreed.rubric:
        needed = axis.needs(goal.aim.bar)
        if scores and scores[axis.name] < needed:
            yield f"{axis.name} scores {scores[axis.name]}, and needs {needed}."


def decide_failed_round(goal: GoalState, max_rounds: int) -> tuple[RoundOutcome, str]:
    """What becomes of a round that did not pass, and why, if it ends the stage."""
    *earlier, latest = goal.rounds_of_stage
    if len(earlier) + 1 >= max_rounds:
        return "stopped", f"It used all {max_rounds} of `limits.stage_rounds`."
    if not earlier or _is_improving(latest, earlier):
        return "corrected", ""
    if all(each.outcome != "rethought" for each in earlier):
        return "rethought", ""
    why = "It stopped improving, although a different approach was tried."
    return "left behind" if latest.is_green and not goal.is_last_stage else "stopped", why


def _is_improving(latest: JudgingRound, earlier: list[JudgingRound]) -> bool:
    """Whether any measure beats its best so far. Falling and recovering is not progress."""

    def measures(each: JudgingRound) -> list[int]:
        # The critic's scores count only if the supervisor accepted: otherwise it may not have run.
        judges = (each.supervisor, each.supervisor and each.supervisor.accepts and each.critic)
        return [each.holding, *(sum(judge.scores.values()) if judge else 0 for judge in judges)]

    best = map(max, zip(*map(measures, earlier), strict=True))
    return any(now > before for now, before in zip(measures(latest), best, strict=True))
