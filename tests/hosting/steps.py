"""Steps that the tests of hosts share."""

from tests.world import wait_until


def push(clone, branch, files):
    clone.git("checkout", "--quiet", branch)
    commit = clone.commit(files)
    clone.git("push", "--quiet", "origin", branch)
    return commit


def settled(ask):
    """The answer, once the host has stopped checking."""

    def answered():
        held = ask()
        return None if held and held.kind == "checking" else [held]

    return wait_until(answered, "the end of the host's checking", 30)[0]


def merge(api, pull, method="squash"):
    return settled(lambda: api.merge(pull.number, pull.head, method, "New rates", "Why.\n\nHow."))
