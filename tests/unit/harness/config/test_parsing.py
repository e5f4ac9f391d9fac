"""Text that people save, in forms that are easy to misread."""

import pytest

from harness.base.errors import InputError
from harness.config.parsing import parse_toml
from nexus.features.discovery.documents.glossary_file import normalise_words


def test_a_key_with_thousands_of_parts_is_refused_unread():
    with pytest.raises(InputError, match="line 2: more than 500 dots"):
        parse_toml("b = 1\n" + "a." * 2000 + "a = 1", "openflows.toml")


def test_an_accent_reads_alike_in_either_of_its_forms():
    assert (
        normalise_words("Zoe\u0308's cafe\u0301")
        == normalise_words("Zo\xeb's caf\xe9")
        == " zo\xeb s caf\xe9 "
    )
