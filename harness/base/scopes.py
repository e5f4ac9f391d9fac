"""What a token may do. Each scope includes those before it."""

from typing import Literal, get_args

Scope = Literal["read", "submit", "decide"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


def narrower(one: Scope, other: Scope) -> Scope:
    return min(one, other, key=SCOPES.index)
