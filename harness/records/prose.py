"""Text that a model or a person hands in as part of a record."""

from typing import Annotated

from pydantic import AfterValidator, Field

from harness.text import one_line, printable


def _require_text(text: str) -> str:
    if not (text := printable(text).strip()):
        raise ValueError("cannot be empty")
    return text


Prose = Annotated[str, Field(max_length=8000), AfterValidator(_require_text)]
ProseLine = Annotated[
    str,
    Field(max_length=400),
    AfterValidator(_require_text),
    AfterValidator(lambda t: one_line(t, 400)),
]
