"""The same calls with the same results are a loop, in any API."""

import json

import pytest

from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.chat_completions import CHAT_COMPLETIONS
from harness.gateway.openai import OPENAI
from harness.gateway.repetition import MAX_REPEATS, RepetitionDetector


def as_messages(name, command, result):
    given = {"command": command, "description": f"Try {name}"}
    call = {"type": "tool_use", "id": name, "name": "Bash", "input": given}
    return [
        {"role": "assistant", "content": [call]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": name, "content": result}],
        },
        {"role": "system", "content": "A note."},
    ]


def as_responses(name, command, result):
    return [
        {"type": "function_call", "call_id": name, "name": "exec", "arguments": command},
        {"type": "function_call_output", "call_id": name, "output": result},
    ]


def as_chat(_, command, result):
    call = {"id": "the same", "function": {"name": "bash", "arguments": json.dumps(command)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "the same", "content": result},
    ]


def find_loop(turns, api=ANTHROPIC, spell=as_messages):
    """The number of the turn at which it is noticed."""
    detector, items = RepetitionDetector(api), []
    for number, (command, result) in enumerate(turns, start=1):
        items += spell(f"call-{number}", command, result)
        for _ in range(2):  # a request that is sent again is no new turn
            detector.observe({"messages": items, "input": items})
        if detector.repeated_call:
            assert command in detector.repeated_call
            return number
    return None


@pytest.mark.parametrize(
    ("api", "spell"),
    [(ANTHROPIC, as_messages), (OPENAI, as_responses), (CHAT_COMPLETIONS, as_chat)],
)
def test_one_call_again_and_again_is_a_loop_though_its_time_differs(api, spell):
    turns = [("ls", "a"), *(("pytest", f"1 failed in 0.{n}s") for n in range(20))]
    assert find_loop(turns, api, spell) == 1 + MAX_REPEATS


def test_so_is_a_short_cycle():
    assert find_loop([("edit", ""), ("test", "red"), ("undo", "")] * 9) == 3 * MAX_REPEATS


@pytest.mark.parametrize(
    "turns",
    [
        [("progress", f"{n}% done") for n in range(40)],
        [turn for n in range(20) for turn in ((f"edit {n}", "ok"), ("pytest", "1 failed"))],
        [("poll", "Process running with session ID 7")] * 40,
        [("poll", '{"chunk_id":"c56c8d","session_id":7,"output":""}')] * 40,
    ],
    ids=["the result changes", "the edit changes", "still running", "the same in JSON"],
)
def test_work_that_moves_or_waits_is_no_loop(turns):
    assert find_loop(turns) is None


def test_a_request_of_another_shape_is_left_to_the_provider():
    detector = RepetitionDetector(ANTHROPIC)
    for messages in None, "text", [1], [{"content": [{"type": "tool_result"}]}]:
        detector.observe({"messages": messages})
    assert not detector.repeated_call


def test_subagents_that_begin_alike_are_no_loop():
    detector = RepetitionDetector(ANTHROPIC)
    for number in range(2 * MAX_REPEATS):
        detector.observe({"messages": as_messages(f"call-{number}", "git status", "clean")})
    assert not detector.repeated_call
