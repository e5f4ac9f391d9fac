"""What GitHub acts on in people's text: mentions, and words that close issues."""

import html
import re

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable("table")


def prose(markdown):
    """The text as it is shown, without code and comments."""
    shown = re.sub(r"(?s)<!--.*?-->|<(code|pre)\b.*?</\1>", "\0", _MARKDOWN.render(markdown))
    return html.unescape(re.sub(r"<[^>]*>", " ", shown))


def mentioned(text):
    return set(re.findall(r"(?a)(?<![\w`/])@([A-Za-z0-9][A-Za-z0-9-]*)", text))


def closed_by(text, name):
    here = re.escape(name)
    reference = rf"(?:(?:{here})?#|GH-|https?://\S+/{here}/issues/)(\d+)"
    words = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    return {int(number) for number in re.findall(words + reference, text)}
