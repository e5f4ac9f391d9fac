"""What GitHub acts on in people's text: mentions, and words that close issues."""

import html
import re

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable("table")


def prose(markdown):
    """The text as it is shown, without code and comments."""
    shown = re.sub(r"(?s)<!--.*?-->|<(code|pre)\b.*?</\1>", "\0", _MARKDOWN.render(markdown))
    return html.unescape(re.sub(r"<[^>]*>", " ", shown))


def rendered(markdown, server):
    """As HTML. An upload gets a signed link, and any other picture goes through a proxy."""

    def source(found):
        if found[2].startswith(f"{server}/user-attachments/assets/"):
            return f'{found[1]}"{found[2]}?jwt=signed&amp;v=4"'
        return f'{found[1]}"{server}/_camo/{found[2].encode().hex()}"'

    shown = re.sub(r"(?s)<!--.*?-->", "", _MARKDOWN.render(markdown))
    return re.sub(r'(<img\b[^>]*?\ssrc=)"([^"]*)"', source, shown)


def mentioned(text):
    return set(re.findall(r"(?a)(?<![\w`/])@([A-Za-z0-9][A-Za-z0-9-]*)", text))


def closed_by(text, name):
    here = re.escape(name)
    reference = rf"(?:(?:{here})?#|GH-|https?://\S+/{here}/issues/)(\d+)"
    words = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    return {int(number) for number in re.findall(words + reference, text)}
