"""Memory and processor time, for the providers that limit them by themselves."""

from pathlib import Path

from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from tests.programs import require
from tests.sandboxes import on_this_host, only


@on_this_host
def test_a_command_that_takes_too_much_memory_is_killed(sandbox):
    require("no limit on memory" not in sandbox.provider().describe_limits(), "a memory cgroup")
    with sandbox.open(memory_mb=200) as workspace:
        takes = [["python3", "-c", f"b'x' * ({megabytes} << 20)"] for megabytes in (400, 50)]
        assert [workspace.run(SandboxCommand(argv)) for argv in takes] == [137, 0]


@only("bubblewrap")
def test_a_workspaces_cgroups_hold_its_limits_and_go_with_it(sandbox):
    require(
        "no limit" not in sandbox.provider().describe_limits(), "cgroups that this user may make"
    )
    with sandbox.open(cpus=0.5) as workspace:
        groups = [Path(path) for path in sandbox.running() if path.startswith("/sys/")]
        quotas = [p for g in groups for p in (g / "cpu.cfs_quota_us", g / "cpu.max") if p.exists()]
        assert [quota.read_text().split()[0] for quota in quotas] == ["50000"]
        members = []

        def look(_):
            members.extend((group / "cgroup.procs").read_text() for group in groups)
            workspace.run(SandboxCommand(["touch", "seen"], stdout=OutputBuffer()))

        script = "echo; until [ -e seen ]; do sleep 0.05; done"
        assert workspace.run(SandboxCommand(["sh", "-c", script], stdout=look)) == 0
        assert all(members)
    assert sandbox.running() == set()
