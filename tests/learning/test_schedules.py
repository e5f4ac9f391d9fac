"""Work that starts by the clock: once each, and with no flood."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from harness.base.errors import InputError
from harness.base.settings import Settings
from harness.store.shared import open_store
from harness.store.tenant_records import CronSchedule
from harness.tickets.events import Cancelled
from nexus.features.learning import schedules
from tests.in_process import in_process
from tests.learning.cast import add_suite
from tests.operations.board import serving
from tests.product import submit
from tests.world import wait_until


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def nightly(since, cron="30 2 * * *"):
    about = {"starts": "ticket", "subject": "Tidy up", "by": "ada", "since": at(since)}
    return CronSchedule(name="tidy", cron=cron, zone="Europe/Berlin", **about)


def tick(engine, schedule, now, *, finish=True):
    """The idempotency key of what it started, if anything."""
    store = engine.store
    if key := schedules.find_due_key(store, "acme", schedule, now):
        schedules.start_scheduled(engine, store.tenants.get("acme"), schedule, key)
    for ticket in store.tickets.open("acme") if finish else ():
        engine.apply(ticket, Cancelled(actor="ada"), "ada")
    return key.removeprefix("schedule:tidy:")


@pytest.mark.parametrize(
    ("since", "starts"),
    [
        ("2026-03-28T12:00", ["2026-03-29T03:00", "2026-03-30T02:30"]),  # 02:30 never comes
        ("2026-10-24T12:00", ["2026-10-25T02:30", "2026-10-26T02:30"]),  # it comes twice
    ],
)
def test_each_night_starts_once_when_the_clocks_change(engine, since, starts):
    times = (at(since) + step * 600 + 1 for step in range(2 * 144))
    assert list(filter(None, (tick(engine, nightly(since), now) for now in times))) == starts
    assert len(engine.store.tickets.finished("acme", 10)) == 2


def test_a_month_of_downtime_makes_up_only_the_latest(engine):
    back = at("2026-07-01T12:00")
    assert [tick(engine, nightly("2026-06-01T12:00"), back + n) for n in (0, 1)] == [
        "2026-07-01T02:30",
        "",
    ]


def test_nothing_piles_up_behind_a_ticket_that_is_still_open(engine):
    for day in 2, 3, 4:
        tick(engine, nightly("2026-06-01T12:00"), at(f"2026-06-0{day}T12:00"), finish=False)
    assert [ticket.title for ticket in engine.store.tickets.open("acme")] == ["Tidy up"]


def test_leaders_that_overlap_or_die_halfway_start_one_ticket(engine):
    store, schedule, now = engine.store, nightly("2026-06-01T12:00"), at("2026-06-02T12:00")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: tick(engine, schedule, now, finish=False), range(8)))
    [ticket] = store.tickets.open("acme")
    engine.apply(ticket, Cancelled(actor="ada"), "ada")

    key = schedules.find_due_key(store, "acme", schedule, now + 86400)
    taken = store.idempotency_keys("acme").set_once(key, store.tickets.next_id())
    tick(engine, schedule, now + 86400, finish=False)
    assert [ticket.id for ticket in store.tickets.open("acme")] == [taken]


@pytest.mark.parametrize(
    ("cron", "zone", "phrase"),
    [
        ("61 * * * *", "UTC", "field 1, `61`, is no minute"),
        ("0 0 * * funday", "UTC", "field 5, `funday`, is no day of the week"),
        ("*/0 * * * *", "UTC", "field 1"),
        ("R * * * *", "UTC", "field 1"),
        ("0 3 * *", "UTC", "five fields"),
        ("* * * * * *", "UTC", "five fields"),
        ("0 0 31 2 *", "UTC", "never comes"),
        ("0 3 * * *", "europe/berlin", "did you mean `Europe/Berlin`"),
        ("0 3 * * *", "../../etc/passwd", "no time zone"),
    ],
)
def test_a_bad_time_is_refused_with_its_place(cron, zone, phrase):
    with pytest.raises(InputError) as refusal:
        schedules.validate_cron(cron, zone)
    assert phrase in str(refusal.value)


def test_a_range_with_equal_ends_is_that_one_value():
    assert schedules.validate_cron("05-5  9-9/2 1-11 1-12 mon-MON", "UTC") == "5 9 1-11 1-12 mon"


def test_serve_starts_each_kind_once_across_a_restart(world):
    world.play("weekly")
    add_suite(world, "alpha")
    world.play("Look back at T-1", reflect=submit({"lessons": []}))
    world.play("first")
    with in_process(world):
        world.run("first")
    world.configure(limits={"poll_seconds": 0.2})
    for name, what in ("a", "--retrospective"), ("b", "--task=weekly"), ("c", "--bench=small"):
        assert world.openflows("schedule", "add", name, "--cron=@yearly", what).status == 0
    assert world.openflows("schedule", "add", "b", "--cron=x", "--task=y").complains(
        2, "five fields"
    )
    with open_store(Settings(world.env)) as store:  # as if they had been added years ago
        for tenant in "repo", "library":
            for each in store.schedules(tenant).all():
                store.schedules(tenant).put(each.name, each.replace(since=1))

    def states():
        return sorted(world.states())

    with serving(world):
        wait_until(lambda: states() == ["approved", "merged", "reflected", "scored"], "all three")
    world.openflows("export", "repo", "repo.zip", "--remove")
    world.openflows("import", "repo.zip")
    with serving(world) as board:
        world.play("last")
        board.reaches("approved", *board.submit("last"))
    assert len(states()) == 5

    listed = world.openflows("schedule", "list", "--json").json["schedules"]
    assert [(each["name"], each["subject"]) for each in listed] == [
        ("c", "small"),
        ("a", ""),
        ("b", "weekly"),
    ]
    assert world.openflows("schedule", "remove", "b").status == 0
    assert world.openflows("schedule", "remove", "b").complains(2, "no schedule `b`")
