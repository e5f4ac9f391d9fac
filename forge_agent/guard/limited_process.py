"""Check a command in a subprocess whose time and memory are limited.

The guard runs on the worker. `a=$a$a`, forty times over, is a terabyte, and the parser takes
gigabytes for one long pipeline that ends badly. Nothing could stop either within this process.
"""

import json
import os
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

CPU_SECONDS, MEMORY_BYTES = 5, 512 << 20
_WAIT_SECONDS = 45  # the hook gives up soon after
_lock = threading.Lock()  # or an agent could ask for that memory many times over


def run(*arguments: object) -> Any:
    """Call the guard with these arguments. Raises SubprocessError if it exceeds a limit."""
    with _lock:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "forge_agent.guard"],
            input=json.dumps([CPU_SECONDS, MEMORY_BYTES, arguments]).encode(),
            env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            capture_output=True,
            timeout=_WAIT_SECONDS,
            check=True,
        )
    return json.loads(done.stdout)


def serve(function: Callable[..., object]) -> None:
    """In the subprocess: apply the limits, call `function`, and print its result."""
    seconds, memory, arguments = json.load(sys.stdin)
    limits = {resource.RLIMIT_CPU: seconds, resource.RLIMIT_AS: memory, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        resource.setrlimit(kind, (most, most))
    json.dump(function(*arguments), sys.stdout)
