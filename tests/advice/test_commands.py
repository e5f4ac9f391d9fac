"""Commands that stop at once, and name another."""

import ast
import re

import pytest
import typer

from nexus import app
from nexus.cli.main import build_cli
from tests.advice.reader import commands_in, type_in
from tests.advice.sources import PAGE, ROOT, modules

ASKS = "h status set blocked --reason 'Which weeks?'"


def test_every_command_that_a_message_names_exists_and_has_those_flags():
    root, named = typer.main.get_command(build_cli(app.COMMANDS)), 0
    for path, tree in modules().items():
        for node in ast.walk(tree):
            if not isinstance(node, ast.JoinedStr | ast.Constant):
                continue
            for line in re.findall(r"(?:`|: )openflows ([a-z][^`|\\]*)", ast.unparse(node)):
                command, words, named = root, line.rstrip("'\"").split(), named + 1
                place = f"{path.relative_to(ROOT)}:{node.lineno}"
                while words and hasattr(command, "commands") and words[0].isalpha():
                    assert words[0] in command.commands, place
                    command = command.commands[words.pop(0)]
                known = {"--help", *(flag for option in command.params for flag in option.opts)}
                assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= known, place
    assert named > 50


def a_question(world):
    world.play("weeks", plan=ASKS)
    world.run("weeks")


def a_decision(world):
    world.play("weeks")
    world.run("weeks", merge=False)


# What comes first, the command, what it says, and T-1's state once the command it names is typed.
REFUSALS = [
    (a_question, "approve T-1", "with nothing to approve", "planning"),
    (a_question, "answer T-1 ", "The answer is empty", "planning"),
    (a_decision, "retry T-1", "waits for a decision", "merged"),
    (a_question, "show T-9", "There is no ticket", "blocked"),
    (a_question, "submit --tenant=nobody --task=x", "There is no tenant", "blocked"),
]


@pytest.mark.parametrize(("first", "typed", "says", "then"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_names_a_command_that_works(world, worker, first, typed, says, then):
    first(world)
    refused = world.openflows(*typed.split(" "))
    assert refused.complains(2, says)
    assert says in PAGE.read_text()

    assert type_in(world, commands_in(refused.err)[0]).status == 0
    assert world.states() == [then]


def test_an_answer_at_the_merge_is_built_by_forge_and_nothing_merges_unchanged(world, worker):
    a_decision(world)
    world.repo.write({"weeks.py": "mine"})
    assert world.openflows("approve", "T-1", "--json").states == ["blocked"]
    world.repo.write({"weeks.py": None})

    assert world.openflows("answer", "T-1", "Use ISO weeks.", "--json").states == ["revising"]

    assert "The revision changed nothing" in world.run().ticket["reason"]
    assert "Use ISO weeks." in world.show()["prompts"][-1]["text"]
    assert world.repo.subjects() == ["Start"]
