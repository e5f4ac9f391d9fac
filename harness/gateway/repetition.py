"""Notice an agent that makes the same tool calls, with the same results, again and again."""

import json
import re
from collections import defaultdict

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
_STILL_RUNNING = re.compile(r'running with (session|cell) ID|"chunk_id.{0,80}"session_id')


class RepetitionDetector:
    """It reads the requests, so it serves every agent CLI and role, with or without hooks."""

    def __init__(self, api: ModelProviderApi) -> None:
        self._api = api
        self._seen: set[str] = set()
        # Subagents have conversations of their own. Each is known by its first call.
        self._turns: dict[str, list[str]] = defaultdict(list)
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
        turns = self._turns[exchanges[0].id]
        turns.append(digest(calls + _NOISE.sub("", results)))
        if any(_ends_in_cycle(turns, length) for length in range(1, _LONGEST_CYCLE + 1)):
            self.repeated_call = one_line(json.dumps(new[-1].call, ensure_ascii=False))

    def reset(self) -> None:
        self._turns.clear()
        self.repeated_call = ""


def _ends_in_cycle(turns: list[str], length: int) -> bool:
    latest = turns[-length * MAX_REPEATS :]
    return latest == latest[:length] * MAX_REPEATS
