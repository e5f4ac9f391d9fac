"""Processes that hold workers: `run`, `serve` and `worker`."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.faults.fleet import family
from tests.repository import RATES, Repository
from tests.world import Feature, wait_until

STOP = "h status set blocked --reason enough\n"


def submit(world, *titles, repo=None):
    tasks = [f"--task={title}" for title in titles]
    return world.openflows("submit", "--repo", repo or world.repo.path, *tasks, "--json")


def test_serve_takes_submitted_tickets_within_max_instances_and_drains(world):
    world.configure(forge={"max_instances": 2})
    held = world.hold("here")
    for title in "abc":
        world.play(title, plan="hold here\n" + STOP)
    assert submit(world, "a", "b", "c").states == ["queued"] * 3

    server = world.start("serve", "--workers", "4", "--no-link")
    world.wait_for_hold("here", "T-1")
    world.wait_for_hold("here", "T-2")
    assert world.states() == ["planning", "planning", "queued"]

    server.terminate()
    assert "Finishing the running steps" in server.stderr.readline()
    held.unlink()
    assert world.finish(server).status == 0
    assert world.states() == ["blocked", "blocked", "queued"]


def test_a_worker_does_the_work_of_a_nexus_that_has_none(world):
    world.configure(merge={"approval": "auto"})
    world.play("weeks")
    processes = [world.start("serve", "--workers", "0"), world.start("worker", "--workers", "1")]
    submit(world, "weeks")

    assert "plan" in world.openflows("logs", "T-1", "--follow").out
    assert world.states() == ["merged"]

    for process in processes:
        process.terminate()
    assert [world.finish(process).status for process in processes] == [0, 0]


def test_run_does_only_its_own_tickets_and_waiting_ones_hold_no_slot(world):
    world.configure(forge={"max_instances": 1})
    submit(world, "elsewhere", repo=Repository(world.root / "other", RATES).path)
    submit(world, "earlier")
    world.play("mine", plan=STOP)

    assert world.run("mine").ticket["id"] == "T-3"
    assert world.states() == ["queued", "queued", "blocked"]


def test_nothing_starts_while_paused(world):
    world.play("weeks", plan=STOP)
    world.openflows("pause")

    result = world.run("weeks")
    assert (result.status, result.states) == (3, ["queued"])
    assert "paused" in world.openflows("status").out

    world.openflows("resume")
    assert world.run().states == ["blocked"]


def test_a_run_that_is_paused_ends_once_its_step_has(world):
    held = world.hold("here")
    world.play("weeks", plan="hold here\n" + Feature("weeks").play["plan"])
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    world.openflows("pause")
    held.unlink()

    assert world.finish(running).status == 3
    assert world.steps() == ["plan"]


def kill_the_private_redis(world):
    for pid in (pid for pid, about in world.processes().items() if "redis-server" in about):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_a_run_starts_its_private_redis_again_and_its_agent_goes_on(world):
    held = world.hold("here")
    world.play("weeks", plan="hold here\n" + Feature("weeks").play["plan"])
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    kill_the_private_redis(world)
    held.unlink()

    result = world.finish(running)
    assert result.states == ["merged"]
    assert "Redis is back." in result.err
    assert world.steps().count("plan") == 1


def test_serve_stops_with_the_cause_when_its_private_redis_keeps_dying(world):
    server = world.start("serve", "--workers", "0")
    assert json.loads(server.stdout.readline())["message"].startswith("NEXUS is up")

    wait_until(lambda: kill_the_private_redis(world) or server.poll() is not None, "its end")

    result = world.finish(server)
    assert result.status == 4
    assert re.search("Redis in .* (keeps dying|did not start)", result.err.splitlines()[-1])
    assert "Traceback" not in result.err


def test_a_worker_takes_only_its_roles_and_tenants_and_needs_no_other_roles_key(world):
    world.configure(sentinel={"runtime": "claude-code"})
    world.play("weeks")
    submit(world, "elsewhere", repo=Repository(world.root / "other", RATES).path)
    submit(world, "weeks")
    assert world.openflows("worker").complains(4, "ANTHROPIC_API_KEY")
    roles = "forge, sentinel, product_owner, ux, architect, qa, devops, security, coach, nexus"
    assert world.openflows("worker", "--role=judge").complains(2, roles)
    assert world.openflows("worker", "--tenant=none").complains(2, "no tenant `none`")

    worker = world.start("worker", "--role=forge", "--tenant=repo")
    wait_until(lambda: world.journal("T-2")[-1]["kind"] == "contract_proposed", "the plan")

    assert "No worker is running for 2 tickets" in world.openflows("status").out
    worker.terminate()
    said = [json.loads(line)["message"] for line in world.finish(worker).out.splitlines()]
    assert said[0].startswith("Up with 4 workers. Workspaces: Limited to ")
    assert said[1:] == [f"T-2: plan ended: {world.journal('T-2')[-1]['text']}"]
    assert (world.steps("T-1"), world.steps("T-2")) == ([], ["plan"])


def test_a_draining_worker_whose_job_is_killed_needs_no_nexus_to_end(world):
    world.hold("here")
    world.play("weeks", plan="hold here")
    submit(world, "weeks")
    worker = world.start("worker", "--workers=1")
    world.wait_for_hold("here")
    worker.terminate()
    assert "Finishing" in worker.stderr.readline()

    parent = int(world.journal("T-1")[1]["data"]["worker"].partition(":")[2])
    os.kill(list(family(parent))[1], signal.SIGKILL)

    assert world.finish(worker).status == 0
    assert world.journal("T-1")[-1]["kind"] == "faulted"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_push_that_is_under_way_ends_with_its_run(world, how):
    slow = world.root / "bin/git"
    slow.parent.mkdir()
    stall = f"touch {world.root}/pushing; sleep 600"
    slow.write_text(f'#!/bin/sh\ncase "$*" in *:refs/heads/*) {stall};; esac\n/usr/bin/git "$@"\n')
    slow.chmod(0o755)
    world.configure(limits={"lease_seconds": 3})
    world.env["PATH"] = f"{slow.parent}:{world.env['PATH']}"
    world.play("weeks")
    running = world.start(*world.run_words("weeks"))
    wait_until((world.root / "pushing").exists, "the push")

    running.send_signal(how)

    wait_until(lambda: all("redis" in about for about in world.processes().values()), "git's end")
    world.finish(running)
    assert world.repo.branches() == ["trunk"]
    world.openflows("pause")
    world.run()  # which sweeps, and stops the Redis


def test_one_tenants_broken_repository_stops_only_its_own_tickets(world):
    world.configure(merge={"approval": "auto"}, forge={"max_instances": 1})
    gone, misread = (Repository(world.root / name, RATES) for name in ("gone", "misread"))
    for repository in gone, misread, world.repo:
        submit(world, "weeks", repo=repository.path)
    shutil.rmtree(gone.path)
    misread.commit({"openflows.toml": "[[checks"})
    world.play("weeks")

    server = world.start("serve")
    wait_until(lambda: world.states() == ["blocked", "blocked", "merged"], "each to its own end")

    assert "Cannot read the repository" in world.show("T-1")["reason"]
    assert "openflows.toml" in world.show("T-2")["reason"]
    server.terminate()
    assert world.finish(server).status == 0


def test_failed_attempts_are_counted_across_restarts(world):
    world.configure(limits={"attempts": 2, "lease_seconds": 3})
    held = world.hold("here")
    world.play("weeks", plan="grep -q 'status 7' && hold here; exit 7")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")
    running.kill()
    world.finish(running)
    held.unlink()

    assert world.run().ticket["reason"].startswith("2 attempts failed")
    assert [entry["kind"] for entry in world.journal("T-1")].count("attempt_failed") == 2


@pytest.mark.parametrize(
    ("how", "counted"), [(signal.SIGINT, "interrupted"), (signal.SIGKILL, "faulted")]
)
def test_a_stopped_run_leaves_no_agent_and_the_next_one_finishes_its_ticket(world, how, counted):
    weeks, held = Feature("weeks"), world.hold("here")
    world.configure(limits={"lease_seconds": 5})
    world.play("weeks", build=weeks.red + "hold here\n" + weeks.code() + weeks.hand_over)
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    os.killpg(running.pid, how)
    assert world.finish(running).status == (130 if how == signal.SIGINT else -how)
    left = lambda: [about for about in world.processes().values() if "redis" not in about]  # noqa: E731
    wait_until(lambda: not left(), "the agent's end", 10)
    held.unlink()

    assert world.run().states == ["merged"]
    assert world.repo.subjects() == ["weeks", "Start"]
    assert counted in [entry["kind"] for entry in world.journal("T-1")]


def test_another_host_restores_the_commits_from_the_store(world):
    weeks = Feature("weeks")
    build = f"[ -e {weeks.test_file} ] || {{ {weeks.red} {STOP} exit; }}\n"
    world.play("weeks", build=build + weeks.code() + weeks.hand_over)
    world.run("weeks")

    subprocess.run(["rm", "-r", world.home / "mirrors"], check=True)
    world.openflows("retry", "T-1")

    assert world.run().states == ["merged"]


def test_progress_is_plain_lines_in_a_pipe_and_live_in_a_terminal(world):
    hostile = "h status set blocked --reason $'\\e]0;owned\\a[bold]why[/bold]'"
    world.play("weeks", plan=hostile)
    words = ["run", "--repo", str(world.repo.path), "--task", "weeks"]

    result = world.openflows(*words)
    piped = result.out
    assert (result.status, result.err) == (1, "")
    assert "T-1 planning     forge    started plan\n" in piped
    assert "[bold]why[/bold]" in piped
    assert "\x1b" not in piped

    ours, theirs = pty.openpty()
    environment = world.env | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen([*world.command, *words], env=environment, stdout=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"Ticket" in shown
    assert b"\x1b[2K" in shown  # the table is redrawn in place
    assert b"\x1b]0;" not in shown


def test_serve_heeds_a_changed_registry_and_outlasts_a_broken_one(world):
    world.configure(limits={"attempts": 1})
    world.play("weeks", plan="exit 1")
    serving = world.start("serve", "--workers=1")
    world.openflows("submit", "--repo=repo", "--task=weeks")
    wait_until(lambda: "1 attempt failed" in world.show()["reason"], "the first limit")

    world.configure(limits={"attempts": 2})
    world.openflows("retry", "T-1")
    wait_until(lambda: "2 attempts failed" in world.show()["reason"], "the raised limit")

    world.openflows("pause")
    world.play("weeks")
    world.openflows("retry", "T-1")
    (world.root / "registry.json").write_text("{")
    world.openflows("resume")
    wait_until(lambda: world.states() == ["approved"], "the work, under the last good registry")
    serving.terminate()
    result = world.finish(serving)
    assert "the registry stays as it was" in result.out + result.err
