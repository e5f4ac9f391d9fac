"""Would this Redis lose what it has acknowledged?"""

from contextlib import suppress

import redis

from harness.store.client import RedisConnection


def find_durability_risks(link: RedisConnection) -> list[str]:
    """A hosted Redis may refuse INFO or CONFIG. What it does not tell is not held against it."""
    client, facts = link.client, dict[str, object]()
    with suppress(redis.ResponseError):
        facts |= client.info("memory") | client.info("persistence")
        facts |= client.config_get("appendfsync") | client.config_get("aof-load-truncated")
    found = []
    if (policy := facts.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(
            f"Redis evicts keys when it is full ({policy}), which loses tickets. "
            "Set `maxmemory-policy noeviction`."
        )
    if not facts.get("aof_enabled", True):
        found.append(
            "Redis keeps no append-only file, so a restart loses what it was told since its last "
            "snapshot. Set `appendonly yes` and `appendfsync always`."
        )
    elif (fsync := facts.get("appendfsync", "always")) != "always":
        found.append(
            f"Redis has `appendfsync {fsync}`, so a power cut can lose writes that it has "
            "acknowledged. Set `appendfsync always`."
        )
    if facts.get("aof_enabled", True) and facts.get("aof-load-truncated", "no") != "no":
        found.append(
            "Redis would start on an append-only file that was cut short, which can bring back a "
            "cancelled ticket. Set `aof-load-truncated no`."
        )
    return found
