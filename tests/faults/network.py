"""Two network namespaces and a cable between them. The machine's own network is not touched."""

import os
import subprocess
from pathlib import Path

from tests.programs import program, require
from tests.world import wait_until

NEAR, FAR = "10.0.0.1", "10.0.0.2"


class Network:
    def __init__(self):
        require(os.getuid() == 0, "root, to make network namespaces")
        self._ip, ours = program("ip"), Path("/proc/self/ns/net").readlink()
        # Each lasts until its `cat` sees this process go.
        command = [program("unshare"), "--net", "cat"]
        self._holders = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(2)]
        spaces = [Path(f"/proc/{holder.pid}/ns/net") for holder in self._holders]
        wait_until(lambda: ours not in map(Path.readlink, spaces), "two namespaces")
        self.near, self.far = ([program("nsenter"), f"--net={space}"] for space in spaces)
        self._run(self.near, f"link add cable type veth peer cable netns {self._holders[1].pid}")
        for side, address in (self.near, NEAR), (self.far, FAR):
            self._run(side, f"address add {address}/30 dev cable")
            self._run(side, "link set cable up")

    def cut(self):
        """Nothing comes back, not even a refusal."""
        self._run(self.near, f"route replace blackhole {FAR}/32")

    def mend(self):
        self._run(self.near, f"route flush exact {FAR}/32")

    def close(self):
        for holder in self._holders:
            holder.communicate()

    def _run(self, side, words):
        subprocess.run([*side, self._ip, *words.split()], check=True)
