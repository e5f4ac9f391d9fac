"""A login inside a URL is refused, and never repeated."""

import pytest

from harness.base.errors import InputError
from harness.hosts.address import parse_address, parse_pull


@pytest.mark.parametrize("variable", ["GITHUB_SERVER_URL", "GITEA_URL"])
def test_a_servers_address_may_hold_no_login(variable):
    with pytest.raises(InputError, match=f"^{variable} must have no login in it"):
        parse_address("a/b", {variable: "https://me:hunter2@example.com"})


@pytest.mark.parametrize("parse", [parse_address, parse_pull])
@pytest.mark.parametrize("password", ["hunter2", "hunter2/x"])
def test_a_password_in_a_repositorys_address_is_not_repeated(parse, password):
    with pytest.raises(InputError, match=r"https://github\.com/a/b") as refusal:
        parse(f"https://me:{password}@github.com/a/b", {})
    assert "hunter2" not in str(refusal.value)
