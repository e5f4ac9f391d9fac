"""Text that a model or a person hands in as part of a record."""

from typing import Annotated

from pydantic import AfterValidator, Field

from harness.text import one_line, printable


def _filled(text: str) -> str:
    if not (text := printable(text).strip()):
        raise ValueError("cannot be empty")
    return text


Text = Annotated[str, Field(max_length=8000), AfterValidator(_filled)]
Line = Annotated[
    str, Field(max_length=400), AfterValidator(_filled), AfterValidator(lambda t: one_line(t, 400))
]
