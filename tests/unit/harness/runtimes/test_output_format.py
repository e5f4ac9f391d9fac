"""What a CLI's failures look like in an attempt's log."""

import json

from harness.runtimes.catalog import RUNTIMES


def test_claude_codes_own_failure_is_told_with_its_cause():
    event = {"type": "result", "subtype": "error_during_execution", "is_error": True}
    told = RUNTIMES["claude-code"].format_line(json.dumps(event | {"errors": ["No conversation."]}))
    assert told == "error: No conversation."


def test_an_mcp_call_that_fails_under_codex_is_told_with_its_cause():
    call = {"type": "mcp_tool_call", "server": "docs", "tool": "look_up", "result": None}
    event = {"type": "item.completed", "item": call | {"error": {"message": "timed out"}}}
    assert RUNTIMES["codex"].format_line(json.dumps(event)) == "[docs] look_up\n  timed out"
