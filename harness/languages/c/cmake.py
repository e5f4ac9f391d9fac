"""Split a CMakeLists.txt into its commands, and tell which of them are there for the tests."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#\[(?P<a>=*)\[.*?(?:\](?P=a)\]|\Z) | \#[^\n]*
      | \[(?P<b>=*)\[.*?(?:\](?P=b)\]|\Z) | [()]
      | (?:"(?:[^"\\]|\\.)*+"? | \\. | [^\s()\#"\\])++""",
    re.X | re.S,
)
_MAX_DEPTH = 50  # of blocks that are judged whole, since each is read again for those around it
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")
ADDS_TESTS = re.compile(r"add_test|\w+_(discover|add)_tests")
_FOR_TESTS = re.compile(rf"{ADDS_TESTS.pattern}|set_tests_properties|enable_testing")
_SAYS_TEST = re.compile(r"(?<![a-zA-Z])[gc]?(unit)?test(s|ing)?(?![a-z])|(?<![A-Z])TEST|Test")


class Command(NamedTuple):
    name: str  # in lower case
    arguments: tuple[str, ...]
    start: int
    end: int


def list_commands(text: str) -> Iterator[Command]:
    words: list[str] = []
    start = depth = 0
    for token in _TOKEN.finditer(text):
        if token[0].startswith("#"):
            continue
        if depth == 0 and token[0] not in "()":
            words, start = [token[0].lower()], token.start()
            continue
        depth = max(depth + {"(": 1, ")": -1}.get(token[0], 0), 0)
        words.append(token[0])
        if depth == 0 and len(words) > 2:
            yield Command(words[0], tuple(words[2:-1]), start, token.end())
            words = []


def list_test_programs(commands: Sequence[Command]) -> list[Command]:
    """List the `add_executable` commands of the programs that are tests."""
    started = {word for c in commands if ADDS_TESTS.fullmatch(c.name) for word in c.arguments}
    return [
        each
        for each in commands
        if each.name == "add_executable" and each.arguments
        # CTest may also start the product itself.
        if _says_test(each.arguments[0])
        or (each.arguments[0] in started and any(map(_says_test, each.arguments[1:])))
        or (each.arguments[0] in started and each.arguments[0].endswith("test"))
    ]


def find_test_commands(commands: Sequence[Command]) -> set[Command]:
    """Find the commands for tests. A block is taken with both its ends, or with neither."""
    programs = {each.arguments[0] for each in list_test_programs(commands)}
    found: set[Command] = set()
    opened: list[int] = []
    for at, command in enumerate(commands):
        if command.name in _OPENERS:
            opened.append(at)
        elif command.name.removeprefix("end") in _OPENERS and opened:
            start = opened.pop()
            if len(opened) < _MAX_DEPTH and _is_for_tests(block := commands[start : at + 1]):
                found.update(block)
        elif not command.name.startswith("else"):
            subject = "".join(command.arguments[: 2 if command.name == "list" else 1])
            is_about_tests = subject in programs or _says_test(subject)
            if _FOR_TESTS.fullmatch(command.name) or (is_about_tests and command.name != "project"):
                found.add(command)
    return found


def _is_for_tests(block: Sequence[Command]) -> bool:
    header = block[0]
    if header.name != "if":
        return any(ADDS_TESTS.fullmatch(each.name) for each in block)
    return "NOT" not in header.arguments and any(map(_says_test, header.arguments))


def _says_test(word: str) -> bool:
    return bool(_SAYS_TEST.search(word)) and "LATEST" not in word
