"""What `serve` and `worker` write."""

import json
import os
import pty
import subprocess

from tests.operations.board import serving
from tests.world import OPENFLOWS, wait_until

SECRETS = {
    "GITEA_TOKEN": "a-planted-token",
    "LLM_LOGIN": "a-planted-login",
    "HTTPS_PROXY": "http://me:a-planted%2Fpassword@127.0.0.1:1",
}


def test_a_workers_lines_name_their_attempt_and_hold_no_secret(world):
    world.env |= SECRETS
    upstream = {"url": "http://127.0.0.1:1", "key_variable": "LLM_LOGIN"}
    world.configure(forge={"steps": {"build": {"upstream": upstream}}}, limits={"attempts": 1})
    world.play("a", plan="echo a-planted-token a-planted-login a-planted/password; exit 1")
    worker = world.start("worker", "--workers=1")
    with serving(world, workers=0) as board:
        board.submit("a")
        board.reaches("blocked")
        _, ended = (json.loads(worker.stdout.readline()) for _ in range(2))
        log = board.stop()
    worker.terminate()
    assert world.finish(worker).status == 0

    assert {
        "tenant": "repo",
        "ticket": "T-1",
        "attempt": 1,
        "step": "plan",
    }.items() <= ended.items()
    assert ended["message"].endswith("[secret] [secret] [secret]")
    assert "planted" not in str(log)


def test_a_terminal_gets_sentences_and_a_service_gets_no_link(world):
    world.openflows("submit", "--repo=repo", "--task=a")
    ours, theirs = pty.openpty()
    argv, seen = [OPENFLOWS, "serve", "--workers=0", "--no-link"], bytearray()

    def shows(text):
        wait_until(lambda: text in seen or seen.extend(os.read(ours, 4096)), text)

    with subprocess.Popen(argv, env=world.env, stdout=theirs, stderr=theirs) as server:
        shows(b"Its board")
        world.openflows("cancel", "T-1")
        shows(b"cancelled")
        server.terminate()
    for end in ours, theirs:
        os.close(end)

    assert seen.startswith(b"NEXUS is up with 0 workers. Its board: http://127.0.0.1:")
    assert b"token" not in seen
    assert world.openflows("token", "list", "--json").json == {"tokens": []}
