"""Render the library's templates into prompts. An undefined variable is an error.

The benchmark runs a proposed library before any person has read it, so a template can read its
variables and nothing else on the worker.
"""

import re
import secrets
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2
from jinja2.runtime import LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel

from harness.base.errors import NeedsOperatorError
from harness.base.text import code_fence, one_line
from harness.prompts.snapshot import PromptLibrarySnapshot, is_template, shipped_prompts

MAX_PROMPT_CHARACTERS = 8_000_000
# What is above this line of a template is the same for every ticket, so a provider can cache it.
_DIVIDER = re.compile(r"(?m)^<!-- ticket -->[ \t]*$")


@dataclass(frozen=True)
class PromptTemplate:
    """A file of the library, and the type of each variable that it is given. Lint reads those."""

    path: str
    variables: Mapping[str, object] = field(default_factory=dict)
    is_optional: bool = False  # libraries that an earlier release began lack it, and must pass lint


class RenderedTemplate(NamedTuple):
    text: str
    sources: tuple[str, ...]  # the library's files that went into it
    stable_length: int = 0  # of the text above the template's `<!-- ticket -->` line


class PromptEnvironment(ImmutableSandboxedEnvironment):
    # Or Jinja would work out `9 ** 9 ** 9` even while lint compiles it.
    intercepted_binops = frozenset(["*", "**"])

    def __init__(self, loader: jinja2.BaseLoader | None = None) -> None:
        super().__init__(
            loader=loader,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self.globals.clear()
        self.filters |= {"fenced": code_fence, "json": _as_json}

    def is_safe_callable(self, function: object) -> bool:
        """Forbid calling a record's methods, since some of them open files."""
        # Jinja wraps `str.format` in a safe one.
        owner = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        is_plain = isinstance(owner, str | dict | LoopContext) or isinstance(function, Macro)
        return is_plain or isinstance(function, jinja2.Undefined)  # which names what is missing


def _as_json(record: BaseModel) -> str:
    return record.model_dump_json(indent=1)


def failure_prefix(commit: str) -> str:
    """The start of a ticket's reason when one of this library's templates failed."""
    return f"The library {commit[:10] or 'as shipped'} fails at"


def render_template(
    library: PromptLibrarySnapshot, template: PromptTemplate, variables: Mapping[str, object]
) -> RenderedTemplate:
    assert variables.keys() == template.variables.keys(), f"{template.path} declares others"
    sources: dict[str, None] = {}
    divider = secrets.token_hex(16)  # so that no variable's text can pass for the line

    def load(path: str) -> tuple[str, str, None] | None:
        # A library from before an upgrade lacks the files of the steps that came with it.
        for holder in library, shipped_prompts():
            if is_template(path) and path in holder.files:
                sources[path if holder is library else f"{path} (shipped)"] = None
                return _DIVIDER.sub(divider, holder.text(path)), path, None
        return None

    parts, room = [], MAX_PROMPT_CHARACTERS
    try:
        jinja = PromptEnvironment(jinja2.FunctionLoader(load))
        for part in jinja.get_template(template.path).generate(variables):
            parts.append(part)
            if (room := room - len(part)) < 0:
                raise ValueError(f"it is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    except Exception as error:  # a template can raise any
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{f.filename}, line {f.lineno}" for f in frames if f.filename.endswith(".md")]
        raise NeedsOperatorError(
            f"{failure_prefix(library.commit)} "
            f"{places[-1] if places else template.path}: {one_line(str(error), 300)}. Mend it; "
            "`retry --fresh` then moves this ticket to the library that is in force."
        ) from error
    above, *below = re.split(f"{divider}\n?", "".join(parts))
    return RenderedTemplate("".join([above, *below]), tuple(sources), len(above) if below else 0)
