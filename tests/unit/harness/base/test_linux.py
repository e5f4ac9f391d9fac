"""The system calls work whether or not this Python was built with them."""

import os
import select
import signal
import subprocess

import pytest

from harness.base.linux import create_memory_file, open_process, signal_process


@pytest.fixture(params=["as built", "as conda builds it"], autouse=True)
def python(request, monkeypatch):
    for name in () if request.param == "as built" else ("memfd_create", "pidfd_open"):
        monkeypatch.delattr(os, name, raising=False)


def test_a_memory_file_holds_what_is_written_and_is_not_inherited():
    with os.fdopen(create_memory_file("notes"), "w+b", buffering=0) as file:
        file.write(b"kept")
        assert os.pread(file.fileno(), 9, 0) == b"kept"
        assert not os.get_inheritable(file.fileno())


def test_a_process_is_signalled_and_awaited_by_its_descriptor():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        descriptor = open_process(child.pid)
        signal_process(descriptor, signal.SIGKILL)
        assert select.select([descriptor], [], [])[0] == [descriptor]
    assert child.returncode == -signal.SIGKILL
    with pytest.raises(ProcessLookupError):
        signal_process(descriptor, signal.SIGKILL)
    os.close(descriptor)
