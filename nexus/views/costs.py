"""What a reader should know beside a ticket's costs."""

from collections.abc import Sequence

from harness.base.text import format_list
from harness.store.ledger import StepUsage


def describe_costs(steps: Sequence[StepUsage]) -> list[str]:
    notes = []
    if models := sorted({model for step in steps for model in step.answered_by}):
        notes.append(f"Answered by {format_list(models)}.")
    if usd := sum(step.estimated_usd for step in steps):
        notes.append(f"${usd:.2f} is estimated, since the provider gave no usable token counts.")
    if unpriced := sorted({model for step in steps for model in step.unpriced}):
        notes.append(describe_unpriced(unpriced))
    return notes


def describe_unpriced(models: list[str]) -> str:
    return (
        f"No price is known for {format_list(models)}, so that of `*` is charged. "
        "Add one to `prices` in the registry."
    )
