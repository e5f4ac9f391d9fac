"""Read the files that people write, and turn what is wrong with one into a single message."""

import difflib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harness.errors import BadInput
from harness.text import one_line

MAX_DOCUMENT_BYTES = 256 * 1024

Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, place: str, limit: int = MAX_DOCUMENT_BYTES) -> str:
    if len(data) > limit:
        raise BadInput(f"{place} is larger than the limit of {limit // 1024} KiB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{place}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


def parse_json(text: str, place: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise BadInput(f"{place}: the key `{one_line(key)}` appears twice in one object.")
            found[key] = value
        return found

    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        where = f"{place}, line {error.lineno}, column {error.colno}"
        raise BadInput(f"{where}: not valid JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise BadInput(f"{place}: not usable JSON ({one_line(str(error), 80)}).") from error
    if not isinstance(value, dict):
        raise BadInput(f"{place}: the top level must be a JSON object.")
    return value


def validate(model: type[Model], data: object, place: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        said = "; ".join(_explain(model, problem) for problem in problems[:3])
        raise BadInput(f"{place}: {said}.") from error


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _explain(model: type[BaseModel], problem: Any) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    key = one_line("".join(parts).lstrip("."))
    if problem["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        objects = [schema, *schema.get("$defs", {}).values()]
        known = {name for entry in objects for name in entry.get("properties", {})}
        word = str(problem["loc"][-1])
        return f"unknown key `{key}`{suggestion(word, known - {word})}"
    if problem["type"] == "missing":
        return f"`{key}` is missing"
    message: str = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
    message = message[0].lower() + message[1:]
    return f"`{key}`: {message}" if key else message
