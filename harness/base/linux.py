"""System calls that a Python built for an old C library, as conda's is, leaves out of `os`.

This file is copied to remote workspaces, so it may use only the standard library.
"""

import os

# Calls as new as these have the same number on every architecture but Alpha and MIPS.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
_MFD_CLOEXEC = 1


def create_memory_file(name: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _call_libc("memfd_create", name.encode(), _MFD_CLOEXEC)


def open_process(pid: int) -> int:
    """Return a descriptor that becomes readable when the process has ended."""
    if hasattr(os, "pidfd_open"):
        return os.pidfd_open(pid)
    return _call_libc("syscall", _PIDFD_OPEN, pid, 0)


def signal_process(descriptor: int, number: int) -> None:
    _call_libc("syscall", _PIDFD_SEND_SIGNAL, descriptor, number, None, 0)


def _call_libc(function: str, *arguments: int | bytes | None) -> int:
    import ctypes  # only now, since most commands never need it

    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
