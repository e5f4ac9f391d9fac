"""The settings that a command runs with, and the user who runs it."""

import os
import pwd
import sys

from harness.base.errors import PlatformError
from harness.base.settings import Settings
from harness.base.text import one_line

NEEDS_LINUX = (
    "OpenFlows needs Linux, for its sandboxes. On macOS, run it in a Linux virtual machine: "
    "`brew install lima && limactl start template://debian`, then install it in `limactl shell "
    "debian`. On Windows, use WSL 2."
)


def load_settings() -> Settings:
    if sys.platform != "linux":
        raise PlatformError(NEEDS_LINUX)
    return Settings(os.environ)


def current_user() -> str:
    try:
        return one_line(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid {os.getuid()}"
