"""What is particular to Docker, against a private daemon."""

import os
import socket
import subprocess
import time

import pytest
from docker import APIClient
from docker.errors import APIError

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.sockets import short_socket_path
from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from harness.sandbox.providers import docker
from tests.sandboxes import only

pytestmark = only("docker")


def test_a_container_is_confined_and_labelled(sandbox):
    seen = []

    def look(_):
        seen.extend(container.attrs for container in sandbox.server.client.containers.list())
        raise InterruptedError

    with sandbox.open(cpus=1.5, memory_mb=500) as workspace, pytest.raises(InterruptedError):
        workspace.run(SandboxCommand(["sh", "-c", "echo; sleep 60"], stdout=look))

    [container] = seen
    wanted = {
        "NetworkMode": "none",
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges", "label=disable"],
        "ReadonlyRootfs": True,
        "Memory": 500 << 20,
        "CpuQuota": 150_000,
        "CpuPeriod": 100_000,
        "PidsLimit": 4096,
    }
    assert {key: container["HostConfig"][key] for key in wanted} == wanted
    assert container["Config"]["Labels"].keys() == {"openflows.owner", "openflows.workspace"}


def test_the_images_own_variables_are_kept_and_its_entry_point_is_not_run(sandbox):
    client = sandbox.server.client
    source = client.containers.create("openflows-workspace", "true")
    changes = ["ENV PATH=/opt/go/bin:/usr/bin GOFLAGS=-mod=mod", 'ENTRYPOINT ["false"]', "CMD x"]
    source.commit("with-go", changes=changes)
    source.remove()
    said = OutputBuffer()

    with sandbox.open(image="with-go") as workspace:
        workspace.run(SandboxCommand(["sh", "-c", 'echo "$PATH $GOFLAGS $#"', "sh"], stdout=said))

    assert said.text == "/opt/openflows/bin:/opt/go/bin:/usr/bin:/usr/local/bin:/bin -mod=mod 0\n"


def test_a_worker_that_is_not_root_lends_its_user_and_its_group(sandbox, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 4321)
    monkeypatch.setattr(os, "getegid", lambda: 100)
    said = OutputBuffer()

    with sandbox.open() as workspace:
        workspace.run(SandboxCommand(["id"], stdout=said))

    assert said.text == "uid=4321(agent) gid=100(agent) groups=100(agent)\n"


def test_a_sweep_spares_the_containers_of_others(sandbox, tmp_path):
    labels = {"openflows.owner": "another", "openflows.workspace": "openflows-0"}
    theirs = sandbox.server.client.containers.create("openflows-workspace", "true", labels=labels)
    try:
        assert sandbox.swept() == {theirs.id}
    finally:
        theirs.remove()


def test_a_container_that_cannot_be_removed_holds_up_no_other_in_a_sweep(sandbox, monkeypatch):
    containers, provider, stuck = sandbox.server.client.containers, sandbox.provider(), []
    labels = {"openflows.owner": provider._owner, "openflows.workspace": "openflows-0"}
    for _ in range(2):
        containers.create("openflows-workspace", "true", labels=labels)
    remove = APIClient.remove_container

    def all_but_the_first(client, container, **how):
        if not stuck:
            stuck.append(container)
            raise APIError("device or resource busy")
        remove(client, container, **how)

    monkeypatch.setattr(APIClient, "remove_container", all_but_the_first)

    assert sandbox.swept() == set(stuck)
    assert sandbox.swept() == set()


def test_a_result_stands_if_its_container_is_pruned(sandbox, monkeypatch):
    wait = APIClient.wait

    def then_prune(client, *what, **how):
        ended = wait(client, *what, **how)
        client.prune_containers()
        return ended

    monkeypatch.setattr(APIClient, "wait", then_prune)
    with sandbox.open() as workspace:
        assert workspace.run(SandboxCommand(["sh", "-c", "exit 3"])) == 3


def test_no_output_is_lost_while_the_worker_is_held_up(sandbox):
    """The daemon would keep about 1.3 MB, and let the command end with the rest in its pipes."""
    sizes = []

    def slowly(chunk):
        time.sleep(0 if sizes else 5)
        sizes.append(len(chunk))

    with sandbox.open() as workspace:
        status = workspace.run(SandboxCommand(["head", "-c1400000", "/dev/zero"], stdout=slowly))

    assert (status, sum(sizes)) == (0, 1_400_000)


def test_no_request_waits_for_ever(sandbox, monkeypatch):
    send, limits = APIClient.send, {}

    def noting(client, request, **how):
        limits[request.path_url.partition("?")[0].rpartition("/")[2]] = how["timeout"]
        return send(client, request, **how)

    with sandbox.open() as workspace, monkeypatch.context() as patch:
        patch.setattr(APIClient, "send", noting)
        workspace.run(SandboxCommand(["true"]))

    assert "attach" in limits
    assert set(limits.values()) == {docker.REQUEST_SECONDS}


def test_a_file_system_below_a_mount_cannot_be_written(sandbox, tmp_path):
    below = tmp_path / "toolchain/cache"
    below.mkdir(parents=True)
    below.parent.chmod(0o755)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777,size=1m", "none", below], check=True)
    try:
        with sandbox.open() as workspace:
            script = "test -d /opt/chain/cache && ! touch /opt/chain/cache/x"
            command = SandboxCommand(["sh", "-c", script], tools={"/opt/chain": below.parent})
            assert workspace.run(command) == 0
    finally:
        subprocess.run(["umount", below], check=True)


def test_a_sweep_does_not_wait_long_for_a_silent_daemon(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(docker, "SWEEP_SECONDS", 1)
    with (
        socket.socket(socket.AF_UNIX) as silent,
        short_socket_path(tmp_path / "silent.sock") as name,
    ):
        silent.bind(name)
        silent.listen()
        started = time.monotonic()

        sandbox.replace(DOCKER_HOST=f"unix://{name}").provider().sweep()

    assert time.monotonic() - started < 60


def test_a_missing_image_is_named_with_the_command_that_builds_it(sandbox):
    with pytest.raises(
        NeedsOperatorError, match=r"no image absent.*docker build --tag absent /.*/image"
    ):
        sandbox.provider(image="absent").check([])


@pytest.mark.parametrize(
    ("address", "error", "phrase"),
    [
        ("unix://{}/absent.sock", PlatformError, "Cannot reach Docker at unix://.*absent.sock"),
        ("tcp://127.0.0.1:1", NeedsOperatorError, "must be a unix:// socket"),
    ],
)
def test_a_daemon_that_cannot_be_used_is_named(sandbox, tmp_path, address, error, phrase):
    provider = sandbox.replace(DOCKER_HOST=address.format(tmp_path)).provider()
    with pytest.raises(error, match=phrase):
        provider.check([])
    provider.sweep()  # NEXUS must outlive that
