"""A flow, a role and a step that OpenFlows has never heard of, made of data alone."""

import json
import sys
from pathlib import Path

from tests.world import put

PROGRAM = Path(__file__).with_name("glossary_flow.py")


def test_a_new_flow_with_a_new_role_runs_on_the_same_machinery(world):
    world.library().commit({"glossary/define.md": "# LEXICOGRAPHER\nDefine: {{ ticket.title }}\n"})
    world.configure(lexicographer=world.actor)
    define = f"""
        grep -q 'Define: lease'
        echo '{{"term": "lease"}}' | h result submit - || true
        echo '{{"term": "lease", "meaning": "a lease"}}' | h result submit - || true
        echo '{{"term": "lease", "meaning": "the right to write"}}' > /tmp/result.json
        {put({"rates.py": ""})} save Stray
        h result submit /tmp/result.json || git reset -q --hard HEAD~
        {put({"docs/lease.md": "the right to write"})} save Define
        h result submit /tmp/result.json
    """
    world.play("lease", define=define)
    own_command, world.command = world.command, [sys.executable, str(PROGRAM)]

    result = world.openflows(world.repo.path, "lease")

    assert result.json["states"] == ["defined", "published"], result.err
    assert json.loads(result.json["result"]) == {"term": "lease", "meaning": "the right to write"}
    world.command = own_command
    log = world.log()
    assert "`meaning` is missing" in log
    assert "1. The meaning must not use the term." in log
    assert "This step may change only docs/**. Undo: rates.py." in log
    assert world.states() == ["published"]
