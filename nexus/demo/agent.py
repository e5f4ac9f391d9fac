"""The smallest agent there is, so that the demo needs no agent CLI. It runs inside the sandbox.

It sends its prompt through the gateway, runs the shell commands that come back, and stops when
the model does.
"""

import json
import os
import subprocess
import sys
import urllib.request
from typing import Any

BASH = {"name": "Bash", "input_schema": {"type": "object", "required": ["command"]}}


def call_model(messages: "list[dict[str, Any]]") -> Any:
    body = {"model": os.environ["OPENFLOWS_MODEL"], "max_tokens": 4096, "tools": [BASH]}
    request = urllib.request.Request(
        os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages",
        json.dumps({**body, "messages": messages}).encode(),
        {"content-type": "application/json", "anthropic-version": "2023-06-01"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["content"]


def main() -> None:
    messages: list[dict[str, Any]] = [{"role": "user", "content": sys.stdin.read()}]
    while True:
        blocks, results = call_model(messages), []
        for block in blocks:
            if block["type"] != "tool_use":
                print(block["text"], flush=True)
                continue
            command = block["input"]["command"]
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            output = done.stdout + done.stderr
            print(f"$ {command}\n{output}", flush=True)
            results.append({"type": "tool_result", "tool_use_id": block["id"], "content": output})
        if not results:
            return
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


if __name__ == "__main__":
    main()
