"""`token add`, `list` and `remove`."""

import re
import time

from harness.base.errors import InputError
from harness.base.text import one_line, pluralise
from harness.store.shared import open_store
from nexus.cli import env, terminal
from nexus.web.addresses import DEFAULT_URL, login_link, public_url

_NAME = re.compile(r"\w[\w .@+-]{0,62}(?<! )")


def add(name: str, days: int, json: bool) -> None:
    settings, name = env.load_settings(), name or env.current_user()
    if not _NAME.fullmatch(name):
        raise InputError(
            f"`{one_line(name, 70)}` cannot be a name. Use up to 63 letters, digits and `_.@+-`."
        )
    board = public_url(settings) or DEFAULT_URL
    with open_store(settings) as store:
        token = store.tokens.add(name, days)
    if json:
        return terminal.print_json({"name": name, "token": token})
    terminal.say(f"This logs in as {name} for {pluralise(days, 'day')}, and is not shown again:")
    return terminal.say(login_link(board, token))


def list_all(json: bool) -> None:
    with open_store(env.load_settings()) as store:
        grants = store.tokens.all()
    if json:
        terminal.print_json({"tokens": [grant.model_dump() for grant in grants]})
    elif grants:
        rows = ((g.name, time.strftime("%Y-%m-%d %H:%M", time.localtime(g.until))) for g in grants)
        terminal.print_table(["Name", "Until"], rows)
    else:
        terminal.say("Nobody has a token. Make one with `openflows token add NAME`.")


def remove(name: str) -> None:
    with open_store(env.load_settings()) as store:
        if not (removed := store.tokens.remove(name)):
            raise InputError(f"`{one_line(name, 70)}` has no token. See `openflows token list`.")
    terminal.say(f"Removed {pluralise(removed, 'token')} of {name}.")
