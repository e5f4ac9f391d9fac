"""Of the pictures in an issue, only those that GitHub itself keeps are ever asked for."""

import pytest

from harness.hosts.github.attachments import find_attachments

KEY = "0a1b2c3d-0000-4000-8000-123456789abc"
CLOUD, ENTERPRISE = "https://github.com", "https://git.example.com"


@pytest.mark.parametrize(
    ("server", "start", "is_kept"),
    [
        (CLOUD, "https://private-user-images.githubusercontent.com/1/2-", True),
        (CLOUD, "https://camo.githubusercontent.com/", False),
        (CLOUD, "https://user-images.githubusercontent.com.example.com/", False),
        (CLOUD, "https://user-images.githubusercontent.com@example.com/", False),
        (ENTERPRISE, f"{ENTERPRISE}/storage/user/5/files/", True),
        (ENTERPRISE, f"{ENTERPRISE}/storage/../logout/", False),
        (ENTERPRISE, f"{ENTERPRISE}/acme/secret/raw/main/", False),
        (ENTERPRISE, "https://user-images.githubusercontent.com/1/", False),
    ],
)
def test_where_a_picture_may_be(server, start, is_kept):
    found = find_attachments(7, f'<img alt="a" src="{start}{KEY}?a=1&amp;b=2">', server)

    assert found == ([(7, KEY, f"{start}{KEY}?a=1&b=2")] if is_kept else [])
