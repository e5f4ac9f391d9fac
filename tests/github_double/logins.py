"""Who a credential belongs to."""

import base64
import time
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.github_double.records import APP_ID, BOT, Refused
from tests.hosts import OWNER

TOKEN = "dummy-token-of-the-product"
FINE_GRAINED = "github_pat_dummy"
PASSWORD = "dummy-password"  # everybody's, for git
SIGNED = "the App itself"


@cache
def app_key():
    return rsa.generate_private_key(65537, 2048)


def app_key_pem():
    form = serialization.PrivateFormat.TraditionalOpenSSL
    pem = app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return pem.decode()


class Logins:
    def __init__(self):
        self.revoked, self.token_seconds = False, 3600
        self.tokens = {TOKEN: OWNER, FINE_GRAINED: OWNER}
        self.minted = {}  # an installation's token -> when it expires
        self.scopes = "repo"
        # The App's, or the fine-grained token's.
        self.permissions = dict.fromkeys(("contents", "issues", "pull_requests", "checks"), "write")
        self.permissions |= dict.fromkeys(("statuses", "actions", "metadata"), "read")

    def mint(self):
        token = f"ghs_{APP_ID}_dummy.{len(self.minted)}"
        self.minted[token] = time.time() + self.token_seconds
        return token, self.minted[token]

    def identify(self, authorization):
        """None for nobody. A wrong credential is refused, even where none is needed."""
        if not authorization:
            return None
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() == "basic":
            user, _, secret = base64.b64decode(secret).decode().partition(":")
            if secret == PASSWORD:
                return user
        if not self.revoked:
            if secret in self.tokens:
                return self.tokens[secret]
            if self.minted.get(secret, 0) > time.time():
                return BOT
            if scheme == "Bearer" and secret.startswith("ey") and _is_the_apps(secret):
                return SIGNED
        raise Refused(401, "Bad credentials")


def _is_the_apps(signed):
    required = {"require": ["iat", "exp", "iss"]}
    try:
        claims = jwt.decode(signed, app_key().public_key(), ["RS256"], options=required)
    except jwt.InvalidTokenError:
        return False
    return str(claims["iss"]) == str(APP_ID) and claims["exp"] <= time.time() + 600
