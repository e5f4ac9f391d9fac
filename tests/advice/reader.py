"""Someone who does just what the output says."""

import re
import shlex

from tests.product import TITLE

FILLED_IN = {"TEXT": "Count in ISO weeks.", "USD": "50", "GOAL": TITLE}


def next_commands(output):
    """Those of the last `Next:` line."""
    lines = re.findall(r"Next: (.*)", output)
    return lines[-1].split("  |  ") if lines else []


def commands_in(output):
    """Each in the closing summary that is quoted, or follows a colon or a bar."""
    summary = output.rpartition("\n\n")[2]
    found = re.findall(r"`(openflows [^`]*)`|[:|] +(openflows .*?)(?=  \||$)", summary, re.M)
    return [quoted or bare for quoted, bare in found]


def type_in(world, command, cwd=None):
    """Only a word in capitals is changed."""
    program, *words = (FILLED_IN.get(word, word) for word in shlex.split(command))
    assert program == "openflows"
    result = world.openflows(*words, cwd=cwd or world.repo.path)
    assert result.status != 2, (command, result)
    return result


def follow(world, command, cwd=None):
    """And then `run` or `discover`, if it says that no worker is running."""
    result = type_in(world, command, cwd)
    if "No worker is running" in result.out:
        return type_in(world, next_commands(result.out)[0], cwd)
    return result
