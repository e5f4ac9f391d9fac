"""The settings that a command runs with, and the user who runs it."""

import os
import sys

from harness.base.errors import PlatformError
from harness.base.settings import Settings
from harness.base.text import one_line

NEEDS_LINUX = (
    "OpenFlows needs Linux, for its sandboxes. On macOS, run it in a Linux virtual machine: "
    "`brew install lima && limactl start template://debian`, then install it in `limactl shell "
    "debian`. On Windows, use WSL 2. To use a server from here, set OPENFLOWS_URL and "
    "OPENFLOWS_TOKEN."
)
URL_VARIABLE = "OPENFLOWS_URL"
NEEDS_THE_HOST = f"needs the server's host. Run it there, without {URL_VARIABLE}."


def get_server_url() -> str:
    """Empty, unless this command is a client of a server."""
    return os.environ.get(URL_VARIABLE, "").strip()


def require_linux() -> None:
    if sys.platform != "linux":
        raise PlatformError(NEEDS_LINUX)


def load_settings() -> Settings:
    require_linux()
    return Settings(os.environ)


def current_user() -> str:
    import pwd  # which Windows lacks

    try:
        return one_line(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid {os.getuid()}"
