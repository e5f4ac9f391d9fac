"""The scripted model, over the Chat Completions API."""

import json

from nexus.demo.scripted_model import ScriptedModel
from tests.faulty_model import Faults


class ChatModel(ScriptedModel):
    def answer(self, request):
        messages = [
            {"type": "tool_result"} if message["role"] == "tool" else message
            for message in request["messages"]
            if message["role"] != "system"
        ]
        reply = self._reply_to(request | {"messages": messages})
        [block] = reply["content"]
        said, ending = {"role": "assistant", "content": block.get("text")}, "stop"
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            call = {"index": 0, "id": block["id"], "type": "function", "function": function}
            said["tool_calls"], ending = [call], "tool_calls"
        read, written = self.usage["input_tokens"], self.usage["output_tokens"]
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        about = {"id": reply["id"], "created": 1, "model": request["model"]}
        if not request.get("stream"):
            choices = [{"index": 0, "message": said, "finish_reason": ending}]
            return json.dumps(
                about | {"object": "chat.completion", "choices": choices, "usage": usage}
            )
        chunks = [
            {"choices": [{"index": 0, "delta": said}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
            {"choices": [], "usage": usage},
        ]
        about["object"] = "chat.completion.chunk"
        events = [*(json.dumps(about | chunk) for chunk in chunks), "[DONE]"]
        return "".join(f"data: {event}\n\n" for event in events)


class FaultyChatModel(Faults, ChatModel):
    pass
