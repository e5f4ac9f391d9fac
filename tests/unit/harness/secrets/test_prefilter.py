"""The pre-filter is held to the rules of the installed scanner, which ship with no examples."""

import functools
import json
import random
import re
import string
import subprocess
from re import _constants as ops
from re import _parser

import pytest

from harness.secrets.scanner import find_kingfisher, may_contain_secret
from tests.world import Feature

EXAMPLES_PER_RULE = 40
CLASSES = {
    ops.CATEGORY_DIGIT: string.digits,
    ops.CATEGORY_SPACE: " \t\n",
    ops.CATEGORY_WORD: string.ascii_letters + string.digits + "_",
    ops.CATEGORY_NOT_SPACE: string.ascii_letters + string.digits + string.punctuation,
}
ANYTHING = frozenset(CLASSES[ops.CATEGORY_NOT_SPACE] + CLASSES[ops.CATEGORY_SPACE])


def shipped_patterns():
    """A hidden rule is only ever reported as a part of a visible one."""
    words = [find_kingfisher(), "rules", "list", "--no-update-check", "--quiet", "--format=json"]
    rules = json.loads(subprocess.run(words, env={}, capture_output=True, check=True).stdout)
    return {rule["id"]: as_python(rule["pattern"]) for rule in rules if rule["visible"]}


def as_python(pattern):
    """Case does not matter to the filter, and Python takes that flag only at the start."""
    pattern = re.sub(r"\(\?P?<\w+>", "(", pattern.replace("(?i)", ""))
    return pattern.replace("[:alnum:]", "a-zA-Z0-9").replace(r"\z", r"\Z")


@functools.cache
def members(items):
    found = set()
    for op, value in items:
        if op is ops.LITERAL:
            found.add(chr(value))
        elif op is ops.RANGE:
            found.update(map(chr, range(value[0], value[1] + 1)))
        elif op is ops.CATEGORY:
            found.update(CLASSES[value])
    found = sorted(ANYTHING - found if items[0][0] is ops.NEGATE else found)
    return [character for character in found if not character.isalnum()] or found


def example(tree, pick):
    """As hard to notice as the pattern allows: short, and with few letters and digits."""
    text = ""
    for op, value in tree:
        if op is ops.LITERAL:
            text += chr(value)
        elif op in (ops.ANY, ops.NOT_LITERAL):
            text += " "
        elif op is ops.IN:
            text += pick.choice(members(tuple(value)))
        elif op is ops.BRANCH:
            text += example(pick.choice(value[1]), pick)
        elif op is ops.SUBPATTERN:
            text += example(value[-1], pick)
        elif op in (ops.MIN_REPEAT, ops.MAX_REPEAT):
            least, most, inner = value
            times = min(least + (pick.random() < 0.2), most)
            text += "".join(example(inner, pick) for _ in range(times))
        else:
            assert op is ops.AT, op
    return text


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_it_passes_examples_of_every_rule_that_the_scanner_ships():
    patterns, pick, missed = shipped_patterns(), random.Random(0), {}
    for rule, pattern in patterns.items():
        tree = _parser.parse(pattern)
        for text in (example(tree, pick) for _ in range(EXAMPLES_PER_RULE)):
            if not may_contain_secret(text.encode()):
                missed[rule] = text

    assert len(patterns) > 400
    assert missed == {}


def test_it_spares_the_scanner_plain_code_and_prose():
    feature = Feature("weeks")
    texts = [feature.contract, feature.test, "Round the total, and add a test für größere Summen"]
    assert not any(may_contain_secret(text.encode()) for text in texts)
