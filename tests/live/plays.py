"""What a scripted model has either agent CLI do, and a small MCP server for them."""

import json
import re
import shlex

from nexus.demo.scripted_model import ScriptedModel, since_step_began
from tests.world import Feature, wait_until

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

USAGE = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 100}


class ResponsesModel(ScriptedModel):
    """The same scripts, over the Responses API."""

    def __init__(self, script, usage=USAGE):
        super().__init__(script, usage)

    def answer(self, request):
        conversation = json.dumps(since_step_began(request["input"]))
        heading = re.search(r"# ([A-Z]+: [a-z ]+)", conversation)
        turns = self.script.get(heading[1] if heading else "", ())
        turn = len(re.findall(r'"type": "\w+_call_output"', conversation))
        text = {"type": "output_text", "text": "Done."}
        item = {"type": "message", "role": "assistant", "content": [text]}
        if turn < len(turns):
            item = {"call_id": f"call_{turn}"} | as_call(turns[turn], request)
        total = self.usage["input_tokens"] + self.usage["output_tokens"]
        response = {"id": "response", "usage": self.usage | {"total_tokens": total}}
        events = [
            {"type": "response.created", "response": {"id": "response"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]
        return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def as_call(asked, request):
    if not isinstance(asked, str):
        return asked
    arguments = json.dumps({"cmd": asked, "yield_time_ms": 30_000})
    if any(tool.get("name") == "exec_command" for tool in request.get("tools") or ()):
        return {"type": "function_call", "name": "exec_command", "arguments": arguments}
    # Newer models call their tools from JavaScript.
    code = f'// @exec: {{"yield_time_ms": 60000}}\ntext(await tools.exec_command({arguments}))'
    return {"type": "custom_tool_call", "name": "exec", "input": code}


def says_while_it_works(world, model):
    """Once during a tool that calls no harness command, and once as it hands over."""
    holds = {name: world.hold(name) for name in ("first", "last")}

    def wait(name):
        return f"echo at-{name}; while [ -e {holds[name]} ]; do sleep 0.2; done"

    *work, hand_over = SCRIPT["FORGE: build"]
    again = f"echo handing over again; {hand_over}"
    model.script["FORGE: build"] = [wait("first"), *work, f"{wait('last')}; {hand_over}", again]
    run = world.start(*world.run_words("weeks"))
    wait_until(world.states, "the ticket")
    for name, hold in holds.items():
        wait_until(lambda name=name: f"at-{name}" in str(world.show()["activity"]), name, 200)
        assert world.openflows("say", "T-1", f"The {name} word.").status == 0
        asked = len(model.requests)
        hold.unlink()
        wait_until(lambda asked=asked: len(model.requests) > asked, "the next turn")
        assert json.dumps(model.requests[asked][1]).count(f"says: The {name} word.") == 1

    ticket = world.finish(run).ticket
    assert (ticket["state"], ticket["round"]) == ("merged", 1)
