"""Read and validate files that people write, and report any problem as a single message."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harness.base.errors import InputError
from harness.base.text import one_line

MAX_DOCUMENT_BYTES = 256 * 1024
_MAX_DOTS = 500
# Pydantic's own words for these name Python's types.
_EXPECTED = {
    "tuple_type": "input should be a list",
    "dict_type": "input should hold keys and values",
    "model_type": "input should hold keys and values",
}

Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return decode_text(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode_text(data: bytes, place: str, limit: int = MAX_DOCUMENT_BYTES) -> str:
    if len(data) > limit:
        raise InputError(f"{place} is larger than the limit of {limit // 1024} KiB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


def parse_json(text: str, place: str) -> dict[str, Any]:
    def reject_duplicates(value: Any, path: tuple[str | int, ...]) -> Any:
        if isinstance(value, list):
            return [reject_duplicates(item, (*path, at)) for at, item in enumerate(value)]
        if not isinstance(value, tuple):
            return value
        found: dict[str, Any] = {}
        for key, item in value:
            if key in found:
                raise InputError(f"{place}: the key `{_format_key((*path, key))}` appears twice.")
            found[key] = reject_duplicates(item, (*path, key))
        return found

    try:
        value = reject_duplicates(json.loads(text, object_pairs_hook=tuple), ())
    except json.JSONDecodeError as error:
        where = f"{place}, line {error.lineno}, column {error.colno}"
        found = one_line(text[error.pos :].partition("\n")[0], 20)
        found = f"`{found}`" if found else "the end"
        rules = "JSON has straight double quotes, no comments and no comma before `}` or `]`"
        raise InputError(f"{where}: not valid JSON at {found} ({error.msg}). {rules}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{place}: not usable JSON ({one_line(str(error), 80)}).") from error
    if not isinstance(value, dict):
        raise InputError(f"{place}: the top level must be a JSON object.")
    return value


def parse_toml(text: str, place: str) -> dict[str, Any]:
    # tomllib's memory grows with the square of a key's parts: gigabytes for one long line.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.count(".") > _MAX_DOTS:
            raise InputError(f"{place}, line {number}: more than {_MAX_DOTS} dots. Split the line.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid TOML: {one_line(str(error))}.") from error


def validate_model(model: type[Model], data: object, place: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        # A list is also too short for want of the items that were refused.
        holders = {p["loc"][:depth] for p in problems for depth in range(len(p["loc"]))}
        problems = [p for p in problems if p["type"] != "too_short" or p["loc"] not in holders]
        details = "; ".join(_describe_problem(model, problem) for problem in problems[:3])
        raise InputError(f"{place}: {details}.") from error


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _format_key(path: Iterable[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return one_line("".join(parts).removeprefix(".").removesuffix(".[key]"))


def _describe_problem(model: type[BaseModel], problem: Any) -> str:
    key = _format_key(problem["loc"])
    if problem["type"] == "extra_forbidden":
        word = str(problem["loc"][-1])
        if word in model.model_fields:
            return f"unknown key `{key}` (`{word}` belongs at the top level)"
        schema = model.model_json_schema()
        objects = [schema, *schema.get("$defs", {}).values()]
        known = {name for entry in objects for name in entry.get("properties", {})}
        return f"unknown key `{key}`{did_you_mean(word[:80].lower(), known - {word})}"
    if problem["type"] == "missing":
        return f"`{key}` is missing"
    message: str = _EXPECTED.get(problem["type"], problem["msg"]).removeprefix("Value error, ")
    message = re.sub(r"^Tuple (should have .*) after validation", r"the list \1", message)
    message = one_line(message[:1].lower() + message[1:], 400)
    if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
        message += f", not {one_line(json.dumps(problem['input'], ensure_ascii=False), 60)}"
    return f"`{key}`: {message}" if key else message
