"""Whatever a workspace writes to its socket is read as it was meant, or refused."""

import socket
from contextlib import contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base.errors import InputError
from harness.channel.client import MAX_MESSAGE_BYTES, frame_message
from harness.channel.connection import HarnessConnection


@contextmanager
def sent(data):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        yield HarnessConnection(ours)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"))))
def test_arguments_arrive_as_they_were_typed(words):
    with sent(frame_message(b"call", *(word.encode() for word in words))) as client:
        assert client.read_arguments() == words


@given(st.binary(max_size=64))
def test_a_file_arrives_whole_whatever_it_holds(content):
    with sent(frame_message(b"", content)) as client:
        assert client.read_file("a", 64) == content


@given(
    st.binary()
    | st.binary().map(frame_message)
    | st.binary().map(lambda rest: frame_message(b"call", rest))
)
def test_other_bytes_give_text_or_a_refusal(data):
    with sent(data) as client, suppress(InputError):
        assert all(word.encode().decode() == word for word in client.read_arguments())


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "does not begin with its size"),
        (b"-1\ncall", "does not begin with its size"),
        (b"9" * 5000 + b"\n", "does not begin with its size"),
        (b"%d\n" % (MAX_MESSAGE_BYTES + 1), "at most 256 KiB"),
        (b"%d\ncall" % MAX_MESSAGE_BYTES, "cut short"),
        (frame_message(b"status", b"get"), "not a call"),
    ],
    ids=["nothing", "negative", "endless", "past the limit", "at the limit", "no call"],
)
def test_a_malformed_message_is_refused_with_its_fault(data, why):
    with sent(data) as client, pytest.raises(InputError, match=why):
        client.read_arguments()
