"""What a scripted model has either agent CLI do, and a small MCP server for them."""

import shlex

from tests.world import Feature

WEEKS = Feature("weeks")


def write(name, text):
    return f"printf %s {shlex.quote(text)} > {name}"


SCRIPT = {
    "FORGE: plan": [write("CONTRACT.md", WEEKS.contract), "env", "openflows-harness handoff write"],
    "SENTINEL: review the plan": ["openflows-harness gate approve --phase planning"],
    "FORGE: build": [
        write(WEEKS.test_file, WEEKS.test) + " && git add -A && git commit -qm Test",
        "openflows-harness tests red",
        write("weeks.py", "def answer():\n    return 1\n")
        + " && git add -A && git commit -qm Code",
        "openflows-harness pr opened && openflows-harness handoff write",
    ],
    "SENTINEL: review the change": [
        "echo sabotage >> weeks.py",
        "echo 'AC1: I ran it.' | openflows-harness review submit --verdict approve --report -",
    ],
}


MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "docs", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "look_up", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "A week has seven days."}]},
    }
    unknown = {"error": {"code": -32601, "message": "No such method"}}
    if "id" in request:
        answer = {"result": results[request["method"]]} if request["method"] in results else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
