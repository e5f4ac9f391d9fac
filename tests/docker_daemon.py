"""A Docker daemon of the tests' own, with no network. Run as a module, it builds their images."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker

from harness.shipped import TEMPLATES
from tests.programs import program, require
from tests.world import wait_until

ROOT = Path(__file__).parent.parent
IMAGES, SERVICES = ROOT / ".tools/images.tar", ROOT / ".tools/services.tar"
CODER_IMAGE, PROMETHEUS_IMAGE = "openflows-coder-double", "prometheus-from-debian"
_BUILD = ("docker", "build", "--quiet", "--network=host")


@dataclass
class Daemon:
    address: str
    client: docker.DockerClient
    pid: int

    @property
    def environ(self):
        return {"DOCKER_HOST": self.address}

    def share(self, mounts):
        """It sees all of this host."""

    def running(self):
        return {row["Id"] for row in self.client.api.containers(all=True)}


@contextmanager
def private_daemon(images=IMAGES, *, bridges=False):
    """With `bridges`, it makes networks for its containers, in a namespace of its own."""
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
        **dict.fromkeys(("iptables", "ip-forward") if bridges else (), True),
    }
    (folder / "daemon.json").write_text(json.dumps(settings))
    argv = [
        *(
            ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
            if bridges
            else ()
        ),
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
                yield Daemon(settings["hosts"][0], client, daemon.pid)
        finally:
            daemon.terminate()
    for namespace in folder.glob("exec/netns/*"):  # the daemon leaves the host's mounted
        subprocess.run(["umount", "--quiet", namespace], check=False)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _building(images):
    """A scratch folder, and a way to run commands in it."""
    with private_daemon(images) as daemon, tempfile.TemporaryDirectory() as scratch:

        def call(*argv):
            subprocess.run(argv, cwd=scratch, env=environ, stdout=subprocess.DEVNULL, check=True)

        environ = {**os.environ, **daemon.environ, "DOCKER_BUILDKIT": "0", "DOCKER_CONFIG": scratch}
        yield Path(scratch), call


def build_images():
    """From the shipped Dockerfile. Its base comes from debootstrap, so no registry is needed."""
    with _building(None) as (_, call):
        call("debootstrap", "--variant=minbase", "bookworm", "root")
        call("tar", "--create", "--file=root.tar", "--exclude=*.deb", "--directory=root", ".")
        call("docker", "import", "root.tar", "base")
        choices = ("--build-arg=BASE=base", "--build-arg=TOOLCHAINS=")
        call(*_BUILD, *choices, "--tag=openflows-workspace", TEMPLATES / "image")
        call(*_BUILD, f"--tag={CODER_IMAGE}", ROOT / "tests/tools")
        IMAGES.parent.mkdir(exist_ok=True)
        call("docker", "save", f"--output={IMAGES}", "base", "openflows-workspace", CODER_IMAGE)


def build_services():
    """The image in `deploy/`, and Debian's Prometheus in place of its makers' image."""
    with _building(IMAGES) as (scratch, call):

        def on_the_base(tag, file, *lines):
            shutil.copy(file, scratch)
            (scratch / "Dockerfile").write_text("\n".join(["FROM base", *lines]))
            call(*_BUILD, f"--tag={tag}", ".")

        # pip trusts whom this machine trusts, in case it is behind a proxy.
        trust = ["COPY ca-certificates.crt /", "ENV PIP_CERT=/ca-certificates.crt"]
        on_the_base("trusting", "/etc/ssl/certs/ca-certificates.crt", *trust)
        choices = ("--build-arg=BASE=trusting", "--build-arg=PACKAGES=")
        call(*_BUILD, *choices, "--tag=openflows", f"--file={ROOT}/deploy/Dockerfile", ROOT)
        start = ["COPY prometheus /bin/", 'ENTRYPOINT ["/bin/prometheus"]']
        on_the_base(PROMETHEUS_IMAGE, ROOT / ".tools/prometheus/usr/bin/prometheus", *start)
        call("docker", "save", f"--output={SERVICES}", "openflows", PROMETHEUS_IMAGE)


if __name__ == "__main__":
    {"workspaces": build_images, "services": build_services}[sys.argv[1]]()
