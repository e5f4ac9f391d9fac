"""Scripts are promoted from the shelf one at a time."""

from harness.prompts.snapshot import shipped_prompts
from harness.store.tenant_records import SavedScript
from harness.tickets.events import Cancelled
from nexus.features.learning.library.active_version import bind_library
from nexus.features.learning.library.promotions import find_proven, promote_scripts


def test_one_promotion_is_open_at_a_time(engine):
    store, library = engine.store, bind_library(engine)
    store.library.activate("c0ffee", shipped_prompts().pack(), lambda: True)
    for name in "abc":
        about = {"saved_by": "T-1:1", "used_by": ("T-2:1", "T-2:2", "T-2:3"), "used": 0}
        store.scripts("acme").put(
            name, SavedScript(name=name, description=name, text=name, **about)
        )

    for title in "Add the script a", "Add the script b":
        promote_scripts(engine)
        promote_scripts(engine)
        [ticket] = store.tickets.open(library.name)
        assert ticket.title == title
        engine.apply(ticket, Cancelled(actor="ada"), "ada")


def test_a_script_is_proven_once_several_tickets_have_needed_much_the_same():
    def saved(ticket, text, *later):
        attempts = {"saved_by": f"T-{ticket}:1", "used_by": [f"T-{ticket}:{n}" for n in later]}
        return SavedScript(name="a", description=text, text=text, owner=ticket, used=0, **attempts)

    first, again = saved(1, "seed the test database", 2, 3), saved(2, "seed the database")

    assert find_proven([first, again], 3) == [first, again]
    assert not find_proven([first, again], 4)
    assert not find_proven([first, saved(2, "print the date", 2, 3)], 1)
