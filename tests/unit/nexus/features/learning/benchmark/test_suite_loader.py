"""Reading a suite."""

import pytest

from harness.base.errors import InputError
from nexus.features.learning.benchmark.suite_loader import read_suite
from tests.learning.cast import write_cases


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("usd = 1", "usd = ", "line 5"),
        ("usd = 1", "usd = 0", "`tickets[0].usd`"),
        ("usd = 1", "uds = 1", "did you mean `usd`"),
        ('task = "alpha"', 'task = " "', "in `alpha`: `task` is empty"),
        ('hidden = "alpha"', 'hidden = "nowhere"', "in `alpha`: `hidden` must be a folder"),
        ('hidden = "alpha"', 'hidden = "start"', "the agents would see it"),
        ('hidden = "alpha"', 'hidden = "start/tests"', "the agents would see it"),
        ('start = "start"', 'start = "."', "the agents would see it"),
        ('hidden = "alpha"', 'commit = "HEAD"', "or else `repository` and `commit`"),
        ('name = "beta"', 'name = "alpha"', "two cases are named `alpha`"),
        ('start = "start"', 'start = "beta"', "nothing runs its hidden tests"),
        ('name = "small"', 'name = "small"\nversion = 2', "`version`"),
    ],
)
def test_a_malformed_suite_is_refused_with_its_place(tmp_path, home, old, new, phrase):
    listing = write_cases(tmp_path / "small") / "suite.toml"
    listing.write_text(listing.read_text().replace(old, new, 1))
    with pytest.raises(InputError) as refusal:
        read_suite(listing.parent, home)
    assert (str(listing) in str(refusal.value), phrase in str(refusal.value)) == (True, True), (
        refusal
    )
