"""Fill the board's templates. Whatever goes into one is text, unless it is made `Markup` here."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from harness.base.text import format_list, pluralise, printable, reveal_invisible
from harness.runner.command import MAX_NOTE_CHARACTERS
from nexus.protocol.requests import MAX_LINE_NOTE_CHARACTERS, MAX_LINE_NOTES
from nexus.protocol.tasks import MAX_TASK_BYTES
from nexus.views.costs import describe_costs
from nexus.views.summaries import advise_on_answer

_TEMPLATE_FOLDER = Path(__file__).with_name("templates")
STATIC = Path(__file__).with_name("static")
# In each page, so that the one which asks for a token needs nothing more from the server.
_STYLE = (STATIC / "board.css").read_text()
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
CONTENT_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'sha256-{_STYLE_HASH}'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

# No HTML, links, images or entities, which could hide words from the person who approves them, and
# no emphasis, which would eat the marks in `__init__.py` and `*.py`.
_MARKDOWN = MarkdownIt("zero").enable(["heading", "list", "fence", "backticks"])


def _render_fence(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    """With the words after its opening backticks, which Markdown would drop."""
    lines = filter(None, [tokens[at].info.strip(), tokens[at].content])
    return Markup("<pre>{}</pre>").format("\n".join(lines))


_MARKDOWN.add_render_rule("fence", _render_fence)


@lru_cache(maxsize=32)
def render_markdown(text: str) -> Markup:
    """Its headings rank below the page's own. Text that is nested too deep to draw stays plain."""
    tokens = _MARKDOWN.parse(text := reveal_invisible(text))
    if any(token.level >= _MARKDOWN.options["maxNesting"] - 1 for token in tokens):
        return Markup("<pre>{}</pre>").format(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = "h3"
        elif token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # the number that was typed
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def render_sentence(text: str) -> Markup:
    """Keeps `code`."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def render_time(seconds: float, style: str = "ago") -> Markup:
    """The script writes it again in the reader's time zone, and keeps it up to date."""
    at = datetime.fromtimestamp(seconds, UTC)
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(at.isoformat(timespec="seconds"), style, f"{at:%Y-%m-%d %H:%M} UTC")


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def _finalize(value: object) -> object:
    return printable(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=FileSystemLoader(_TEMPLATE_FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["style"] = Markup(_STYLE)
_TEMPLATES.globals["advise_on_answer"] = advise_on_answer
_TEMPLATES.globals |= {
    "MAX_NOTE_CHARACTERS": MAX_NOTE_CHARACTERS,
    "MAX_LINE_NOTES": MAX_LINE_NOTES,
    "MAX_LINE_NOTE_CHARACTERS": MAX_LINE_NOTE_CHARACTERS,
    "MAX_TASK_BYTES": MAX_TASK_BYTES,
}
_TEMPLATES.filters |= {
    "markdown": render_markdown,
    "sentence": render_sentence,
    "reveal_invisible": reveal_invisible,
    "moment": render_time,
    "duration": format_duration,
    "cost_notes": describe_costs,
    "counted": pluralise,
    "listing": format_list,
    "usd": "${:,.2f}".format,
    "words": lambda name: name.replace("_", " "),
}
_TEMPLATES.tests["a_web_address"] = lambda url: str(url).startswith(("https://", "http://"))


def add_template_folders(folders: Iterable[Path]) -> None:
    _TEMPLATES.loader = FileSystemLoader([_TEMPLATE_FOLDER, *folders])


def render(template: str, **variables: Any) -> str:
    return _TEMPLATES.get_template(template).render(variables)
