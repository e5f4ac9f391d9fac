"""A Docker daemon of the tests' own, with no network. Run as a module, it builds their images."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker

from harness.shipped import TEMPLATES
from tests.programs import program, require
from tests.world import wait_until

IMAGES = Path(__file__).parent.parent / ".tools/images.tar"
CODER_IMAGE = "openflows-coder-double"


@dataclass
class Daemon:
    address: str
    client: docker.DockerClient

    @property
    def environ(self):
        return {"DOCKER_HOST": self.address}

    def share(self, mounts):
        """It sees all of this host."""

    def running(self):
        return {row["Id"] for row in self.client.api.containers(all=True)}


@contextmanager
def private_daemon(images=IMAGES):
    require(os.geteuid() == 0, "root, to start a Docker daemon")
    require(images is None or images.exists(), "the images that `make tools` builds")
    folder = Path(tempfile.mkdtemp(prefix="dockerd-"))  # short, for its sockets' names
    settings = {
        "hosts": [f"unix://{folder}/docker.sock"],
        "data-root": f"{folder}/data",
        "exec-root": f"{folder}/exec",
        "pidfile": f"{folder}/pid",
        "cgroup-parent": "/openflows-tests",
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        "containerd-namespace": folder.name.strip("_").replace("_", "x"),
        "bridge": "none",
        **dict.fromkeys(("iptables", "ip6tables", "ip-forward", "ip-masq"), False),
    }
    (folder / "daemon.json").write_text(json.dumps(settings))
    argv = [
        "setpriv",
        "--pdeathsig=TERM",
        program("dockerd"),
        f"--config-file={folder}/daemon.json",
    ]
    environ = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(argv, env=environ, stdout=log, stderr=log) as daemon,
    ):
        try:
            wait_until(lambda: (folder / "docker.sock").exists() or daemon.poll(), "dockerd")
            assert daemon.poll() is None, (folder / "log").read_text()
            with closing(docker.DockerClient(settings["hosts"][0], timeout=600)) as client:
                if images:
                    with images.open("rb") as file:
                        client.images.load(file)
                yield Daemon(settings["hosts"][0], client)
        finally:
            daemon.terminate()
    shutil.rmtree(folder, ignore_errors=True)


def build_images():
    """From the shipped Dockerfile. Its base comes from debootstrap, so no registry is needed."""
    with private_daemon(images=None) as daemon, tempfile.TemporaryDirectory() as scratch:

        def call(*argv):
            subprocess.run(argv, cwd=scratch, env=environ, stdout=subprocess.DEVNULL, check=True)

        environ = {**os.environ, **daemon.environ, "DOCKER_BUILDKIT": "0", "DOCKER_CONFIG": scratch}
        call("debootstrap", "--variant=minbase", "bookworm", "root")
        call("tar", "--create", "--file=root.tar", "--exclude=*.deb", "--directory=root", ".")
        call("docker", "import", "root.tar", "base")
        build = ("docker", "build", "--quiet", "--network=host")
        choices = ("--build-arg=BASE=base", "--build-arg=TOOLCHAINS=")
        call(*build, *choices, "--tag=openflows-workspace", TEMPLATES / "image")
        call(*build, f"--tag={CODER_IMAGE}", Path(__file__).with_name("tools"))
        IMAGES.parent.mkdir(exist_ok=True)
        call("docker", "save", f"--output={IMAGES}", "openflows-workspace", CODER_IMAGE)


if __name__ == "__main__":
    build_images()
