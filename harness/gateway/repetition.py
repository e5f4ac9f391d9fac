"""Notice an agent that makes the same tool calls, with the same results, again and again."""

import json
import re
from collections import deque

from harness.base.record import digest
from harness.base.text import one_line
from harness.gateway.provider_api import Json, ModelProviderApi

MAX_REPEATS = 5
_LONGEST_CYCLE = 3  # such as: edit, test, undo
# What differs between two runs of a command that do the same: times, addresses and Codex's ids.
_NOISE = re.compile(
    r"\b\d+(\.\d+)? ?(ms|s|seconds)\b|0x[0-9a-f]{6,}"
    r"|(Chunk ID|chunk_id|wall_time_seconds)\W+[\w.-]+"
)
# Codex polls a command that takes long.
_STILL_RUNNING = re.compile(r'running with (session|cell) ID|"session_id\W+\d')


class RepetitionDetector:
    """It reads the requests, so it serves every agent CLI and role, with or without hooks."""

    def __init__(self, api: ModelProviderApi) -> None:
        self._api = api
        self._seen: set[str] = set()
        self._turns: deque[str] = deque(maxlen=MAX_REPEATS * _LONGEST_CYCLE)
        self.repeated_call = ""  # once there is a loop

    def observe(self, request: Json) -> None:
        """Each request that has new results is one turn, however many calls it made."""
        try:
            exchanges = list(self._api.list_tool_exchanges(request))
        except (LookupError, TypeError, AttributeError):
            return  # the provider will say what is wrong with it
        # Some servers give every call the same id.
        new = [each for at, each in enumerate(exchanges) if f"{at} {each.id}" not in self._seen]
        self._seen.update(f"{at} {each.id}" for at, each in enumerate(exchanges))
        results = json.dumps([each.result for each in new], sort_keys=True)
        if not new or _STILL_RUNNING.search(results):
            return
        calls = json.dumps([each.call for each in new], sort_keys=True)
        self._turns.append(digest(calls + _NOISE.sub("", results)))
        if any(map(self._ends_in_cycle, range(1, _LONGEST_CYCLE + 1))):
            self.repeated_call = one_line(json.dumps(new[-1].call, ensure_ascii=False))

    def reset(self) -> None:
        self._turns.clear()
        self.repeated_call = ""

    def _ends_in_cycle(self, length: int) -> bool:
        latest = list(self._turns)[-length * MAX_REPEATS :]
        return latest == latest[:length] * MAX_REPEATS
