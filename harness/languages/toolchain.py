"""What a sandbox must be shown in order to run a language's programs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    program: str
    # A command that prints the folder where the program really lives, since a version manager
    # puts only a shim on PATH. Without one, the file on PATH is taken.
    home_query: tuple[str, ...] = ()
    dependents: tuple[str, ...] = ()  # programs that cannot run without it, as npm needs node
    # Patterns for what it reads outside /usr, such as `/etc/php`. `init` offers those that exist.
    system_paths: tuple[str, ...] = ()
