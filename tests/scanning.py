"""Made-up secrets, and one cache for the secret scanner, whose rules take seconds to compile."""

import base64
import random
import string
import textwrap
from pathlib import Path

SHARED_CACHE = Path(__file__).parents[1] / ".pytest_cache/secret-scanner"


def share_scanner_cache(home):
    """For a state folder that does not exist yet. One that a test has prepared is left alone."""
    if not home.exists():
        SHARED_CACHE.mkdir(parents=True, exist_ok=True, mode=0o700)
        home.mkdir(parents=True, mode=0o700)
        (home / "scanner").symlink_to(SHARED_CACHE)


def letters(length, seed):
    return "".join(random.Random(seed).choices(string.ascii_letters, k=length))


def token(seed=0):
    """In the form of Hugging Face's, which has no digit."""
    return f"hf_{letters(34, seed)}"


def private_key(seed=0):
    body = textwrap.fill(base64.b64encode(random.Random(seed).randbytes(1200)).decode(), 64)
    label = "PRIVATE " + "KEY"
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


def database_url(seed=0):
    return f"postgres://shop:{letters(14, seed)}@db.shop.io/orders"
