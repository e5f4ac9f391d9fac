"""Find a repository's pull request template, and fill in the sections that can be answered."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from harness.git.mirror import GitMirror

MAX_TEMPLATE_CHARACTERS = 16_000
Topic = Literal["issue", "tests", "risks", "why", "summary"]

_PLACES = (".gitea/", ".forgejo/", ".github/", "", "docs/")
_NAMES = ("pull_request_template.md", "pull_request_template.txt", "pull_request_template")
_FRONT_MATTER = re.compile(r"(?s)\A---\n(?=\w+:).*?\n---\n")
_FOR_A_PERSON = re.compile(
    r"(?i)\b(check ?list|types?|kind|breaking|user.facing|release|changelog|screenshots?|cla)\b"
)
_TOPICS: dict[Topic, re.Pattern[str]] = {
    "issue": re.compile(r"(?i)\b(issues?|tickets?)\b"),
    "tests": re.compile(r"(?i)\b(test(s|ed|ing)?|verif\w+|validat\w+)\b"),
    "risks": re.compile(r"(?i)\brisks?\b"),
    "summary": re.compile(r"(?i)\b(summary|descri\w+|overview|what|changes|purpose)\b"),
    "why": re.compile(r"(?i)\b(why|motivation|cause|context|background|rationale)\b"),
}
_TICKED = re.compile(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[[xX]\]")
# Such as "Fixes # (issue)", or an example, "Closes #123", which would close that issue.
_ISSUE_BLANK = re.compile(r"(?im)^[ \t*_-]*(?:close|fix|resolve)(?:s|es|d|ed)?[ \t:*_]*#.*$")
_PROMPT = re.compile(r"(?i)[\W_]*(please|briefly)? ?(describe|explain|include a|provide|summari)")
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*:?")


class FilledTemplate(NamedTuple):
    text: str
    answered: set[Topic]


def load_pr_template(mirror: GitMirror, tip: str) -> str:
    """Return the base's default template, or "" if it has none that can be used."""
    paths = {path.lower(): path for path in mirror.list_files(tip) if path.count("/") < 2}
    wanted = (place + name for place in _PLACES for name in _NAMES)
    path = next((paths[name] for name in wanted if name in paths), None)
    content = (mirror.read(tip, path) if path else None) or b""
    text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))
    return _FRONT_MATTER.sub("", text).strip() if len(text) <= MAX_TEMPLATE_CHARACTERS else ""


def fill_pr_template(template: str, answers: Mapping[Topic, str]) -> FilledTemplate:
    """Put each answer under the first heading that asks for it. No box is left ticked."""
    from markdown_it import MarkdownIt  # slow to import, and most commands open no PR

    source = _TICKED.sub(r"\1[ ]", template).split("\n")
    tokens = MarkdownIt("commonmark").parse("\n".join([*source, "", "end"]))
    if tokens[-1].type != "paragraph_close":
        # It ends inside a comment or a code block, where escaped text would not be safe.
        return FilledTemplate("", set())
    blocks, answered, is_answered = [], set[Topic](), False
    for token in [token for token in tokens if token.level == 0 and token.map][:-1]:
        assert token.map is not None
        block = "\n".join(source[token.map[0] : token.map[1]]).rstrip()
        is_prose = token.type in ("paragraph_open", "bullet_list_open")
        first, _, rest = block.partition("\n")
        if token.type == "heading_open" or (is_prose and _BOLD_LINE.fullmatch(first)):
            heading, block = (first, rest) if is_prose else (block, "")
            topic = _find_topic(heading, [t for t in _TOPICS if t not in answered and answers[t]])
            is_answered = topic is not None
            blocks += [heading, answers[topic]] if topic else [heading]
            answered |= {topic} if topic else set()
        if is_prose and is_answered and _PROMPT.match(block) and "[ ]" not in block:
            continue
        if is_prose and _ISSUE_BLANK.search(block):
            block = _ISSUE_BLANK.sub("", block).strip("\n")
            if answers["issue"] and "issue" not in answered:
                blocks.append(answers["issue"])
                answered.add("issue")
        blocks.append(block)
    return FilledTemplate("\n\n".join(filter(None, blocks)), answered)


def _find_topic(heading: str, open_topics: list[Topic]) -> Topic | None:
    if _FOR_A_PERSON.search(heading) or "<!--" in heading.rpartition("-->")[2]:
        return None
    topic = next((topic for topic, words in _TOPICS.items() if words.search(heading)), None)
    return topic if topic in open_topics else None
