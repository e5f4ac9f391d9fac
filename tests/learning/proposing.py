"""A ticket that changes the library."""

from tests.world import contract, propose

RULES = "forge/rules.md"


def proposes(world, line, path=RULES, first=""):
    world.play(
        "Reword",
        plan=propose(contract([path], kind="docs")),
        build=f"{first}echo '{line}' >> {path}\nsave Reword\nh pr opened\nh handoff write",
        review="h review observe AC1 --run true\n"
        "echo Read. | h review submit --verdict approve --report -",
    )
    return world.openflows(
        "run", f"--repo={world.home}/library", "--task=Reword", "--merge", "--json"
    )


def sent_back_for(world, library, phrase):
    world.play("Reword", revise="h status set blocked --reason Seen")
    ticket = world.openflows("run", f"--repo={library.path}", "--json").ticket
    return ticket["reason"].endswith("Seen") and phrase in world.show()["feedback"][0]
