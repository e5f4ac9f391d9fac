"""Read the text of a task, and check what is chosen for its ticket."""

import math
import re
from typing import NamedTuple

from harness.base.errors import InputError
from harness.base.text import one_line, printable

MAX_TASK_BYTES = 64 * 1024
NEW_TICKET_FLAGS = "--priority, --after, --model and --budget"
_MODEL_NAME = re.compile(r"\w[\w.:/@+\[\]-]{0,199}", re.ASCII)


class TaskText(NamedTuple):
    title: str
    body: str


def parse_task(text: str, place: str = "--task") -> TaskText:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise InputError(f"{place} is larger than the limit of {MAX_TASK_BYTES // 1024} KiB.")
    text = printable(text).removeprefix("\ufeff").strip()
    if not text:
        raise InputError(f"{place} is empty. Say what you want; the first line is the title.")
    first, _, rest = text.partition("\n")
    title = one_line(first)
    return TaskText(title, rest.strip() if title == " ".join(first.split()) else text)


def check_model(model: str | None) -> None:
    if model is not None and not _MODEL_NAME.fullmatch(model):
        raise InputError(
            f"--model is `{one_line(model, 40)}`. Give a model's name as its provider spells "
            "it, with no spaces and at most 200 characters."
        )


def check_budget(budget: float | None) -> None:
    if budget is not None and not 0 < budget < math.inf:
        raise InputError("--budget must be a number of dollars that is more than 0.")
