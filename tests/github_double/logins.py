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
        self.scopes = "repo, workflow"
        # The App's, or the fine-grained token's.
        self.permissions = dict.fromkeys(("contents", "issues", "pull_requests", "checks"), "write")
        self.permissions |= dict.fromkeys(("statuses", "actions", "metadata"), "read")

    def mint(self):
        token = f"ghs_{APP_ID}_dummy.{len(self.minted)}"
        self.minted[token] = time.time() + self.token_seconds
        return token, self.minted[token]

    def may_push(self, authorization, permission):
        """Whether a credential lets its owner push "contents", or "workflows"."""
        secret = _parse(authorization)[2]
        if secret == FINE_GRAINED or secret in self.minted:
            return self.permissions.get(permission) == "write"
        return secret == PASSWORD or permission == "contents" or "workflow" in self.scopes

    def identify(self, authorization):
        """None for nobody. A wrong credential is refused, even where none is needed."""
        if not authorization:
            return None
        scheme, user, secret = _parse(authorization)
        if user and secret == PASSWORD:
            return user
        if not self.revoked:
            if secret in self.tokens:
                return self.tokens[secret]
            if self.minted.get(secret, 0) > time.time():
                return BOT
            if scheme == "Bearer" and secret.startswith("ey") and _is_the_apps(secret):
                return SIGNED
        raise Refused(401, "Bad credentials")


def _parse(authorization):
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "basic":
        return scheme, "", secret
    user, _, secret = base64.b64decode(secret).decode().partition(":")
    return scheme, user, secret


def _is_the_apps(signed):
    required = {"require": ["iat", "exp", "iss"]}
    try:
        claims = jwt.decode(signed, app_key().public_key(), ["RS256"], options=required)
    except jwt.InvalidTokenError:
        return False
    return str(claims["iss"]) == str(APP_ID) and claims["exp"] <= time.time() + 600
