"""Compose what an agent reads. The words are in templates; an undefined variable is an error."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from harness import shipped
from harness.text import fenced


def render(template: Path, variables: Mapping[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, shipped.TEMPLATES]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment.get_template(template.name).render(variables)
