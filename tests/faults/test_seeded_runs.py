"""Two tickets, or a goal, go through a fleet that is harmed three times. A seed says how and where.

Two of the three come in turn from a shuffled list of every point with every one of the main harms,
so `make faults` covers it in its 300 runs. The tests do the first few.
"""

import os
import random
import signal
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
import redis

from tests.faults import aftermath
from tests.faults.fleet import HOSTS, LEASE, NEXUSES, signal_each
from tests.hosts import MAINTAINER
from tests.product import TITLE, Product
from tests.redis_server import BRANDS
from tests.world import Feature

RUNS = int(os.environ.get("FAULT_RUNS", 8))
TITLES = ["weeks", "years"]
# Each build begins with a draft that it never commits, and goes on once a checkpoint holds that.
# From then on, an attempt that does not find it stops its ticket.
DRAFT = """
save() {{ git add --all -- . :!draft; git diff --cached --quiet || git commit -qm "$1"; }}
if [ -e "$PLAYS/kept-{0}" ] && [ ! -s draft ]; then
    h status set blocked --reason 'The draft is lost.'; exit
fi
[ -s draft ] || {{ head -c 30000 /dev/urandom > ~/draft; mv ~/draft draft; }}
until [ -e "$PLAYS/kept-{0}" ]; do sleep 0.1; done
"""

_STEPS = ["plan", "review_plan", "build", "verify", "review", "merge"]
_EVERYWHERE = [
    *(f"claimed {step}" for step in _STEPS),
    *["prompted plan", "contract_proposed", "decided", "prompted build", "commits_saved"],
    *["red_proved", "offered", "push", "pull_request_opened", "handed_off", "verified"],
    *[
        "reviewed",
        "landing",
        "delete_branch",
        "merged",
        "checkpoint",
        "discard plan",
        "discard build",
    ],
]
_IN_A_GOAL = [
    *(f"claimed {step}" for step in ("found", "file", "check", "summon", "hear", "wrap_up")),
    *["planned", "committing", "founded", "graphed", "numbered", "submitted", "filed", "released"],
    *["pinned", "checked", "attested", "observed", "opined", "summoned", "criticised", "concluded"],
]
_ON_A_SERVER = ["submitted", "create_pull", "merge", "add_comment", "edit_comment", "add_review"]
POINTS = {
    place: [f"{when} {name}" for name in names for when in ("before", "after")]
    for place, names in {
        "folder": [*_EVERYWHERE, "advance_base"],
        "gitea": [*_EVERYWHERE, *_ON_A_SERVER, "set_status", "discussion_read"],
        "goal": _IN_A_GOAL,  # in a folder
    }.items()
}
MAIN_HARMS = ["kill_nexus", "kill_worker", "kill_redis", "freeze_worker"]
OTHER_HARMS = ["deliver_twice", "kill_job", "freeze_job", "freeze_nexus", "cut_off"]


def cells():
    """Pairs of (point, harm), for one place each. A point that both have is visited in one."""
    pick, by_place = random.Random(0), {place: [] for place in POINTS}
    for point in dict.fromkeys(point for points in POINTS.values() for point in points):
        places = [place for place in POINTS if point in POINTS[place]]
        differs_by_place = point.split()[1] in ("push", "delete_branch", "submitted")
        for harm in MAIN_HARMS:
            for place in places if differs_by_place else places[:1]:
                by_place[place].append((point, harm))
    pairs = []
    for place, all_of_them in by_place.items():
        pick.shuffle(all_of_them)
        pairs += [(place, all_of_them[n : n + 2]) for n in range(0, len(all_of_them), 2)]
    pick.shuffle(pairs)
    return pairs


def plan_of(seed):
    pick, pairs = random.Random(seed), cells()
    place, faults = pairs[seed % len(pairs)]
    if seed >= len(pairs):
        place = pick.choice(
            [place for place in POINTS if {p for p, _ in faults} <= {*POINTS[place]}]
        )
    harm = OTHER_HARMS[seed % len(OTHER_HARMS)]
    if harm == "cut_off" and place == "gitea":  # which listens on this machine's own loopback
        harm = "deliver_twice"
    fits = [point for point in POINTS[place] if harm != "deliver_twice" or "claimed" in point]
    return place, [*faults, (pick.choice(fits), harm)]


class Harms:
    """Each takes the process that is at the point. It hits that one's host, if it can."""

    def __init__(self, fleet, pick):
        self._fleet, self._pick = fleet, pick

    def _one_of(self, names, pid):
        owner = self._fleet.owner_of(pid)
        with suppress(redis.ConnectionError):
            owner = owner if owner in names else self._fleet.leader
        return (
            owner
            if owner in names
            else self._pick.choice([name for name in names if name in self._fleet.processes])
        )

    def _for_a_while(self):
        """Well past a lease."""
        return self._pick.choice([2 * LEASE, 4 * LEASE])

    def kill_nexus(self, pid):
        self._fleet.kill(self._one_of(NEXUSES, pid))

    def kill_worker(self, pid):
        self._fleet.kill(self._one_of(HOSTS, pid))

    def kill_job(self, pid):
        signal_each([pid], signal.SIGKILL)

    def kill_redis(self, _):
        self._fleet.redis.kill()
        self._fleet.later(self._pick.choice([0, 1, 2 * LEASE]), self._fleet.redis.start)

    def freeze_worker(self, pid, names=HOSTS):
        name = self._one_of(names, pid)
        self._fleet.freeze(name)
        self._fleet.later(self._for_a_while(), partial(self._fleet.thaw, name))

    def freeze_nexus(self, pid):
        self.freeze_worker(pid, NEXUSES)

    def freeze_job(self, pid):
        """For good: it is for its own worker to end it."""
        signal_each([pid], signal.SIGSTOP)

    def deliver_twice(self, _):
        self._fleet.later(lambda: self._fleet.deliver_again() or True, lambda: None)
        self._fleet.repair()

    def cut_off(self, _):
        """Until now the far host has done all the work."""
        self._fleet.network.cut()
        self._fleet.start("near", "worker", "--workers=2")
        self._fleet.later(self._for_a_while(), self._fleet.network.mend)


def go_through(request, make_fleet, place, faults, seed=0):
    """Returns the fleet, stopped, with all checked."""
    fleet = make_fleet(BRANDS[seed // 2 % 2], apart="cut_off" in dict(map(reversed, faults)))
    harms = Harms(fleet, random.Random(seed))
    for point, harm in faults:
        fleet.traps.setdefault(point, []).append(getattr(harms, harm))
    if place == "goal":
        build_a_goal(fleet)
    else:
        site = request.getfixturevalue("gitea").site() if place == "gitea" else None
        merge_two_tickets(fleet, site)
    assert not fleet.traps, "a fault was never sprung"
    aftermath.no_acknowledged_write_is_lost(fleet)
    aftermath.nothing_is_left(fleet)
    return fleet


def play(world, title):
    world.play(title, build=DRAFT.format(title) + Feature(title).play["build"])


def build_a_goal(fleet):
    world, store, product = fleet.world, fleet.store, Product(fleet.world)
    for title in "alpha", "beta":
        play(world, title)
    product.build_until("plan_goal", "--merge")
    fleet.start_all()

    def at_rest():
        waiting = store.tickets.open("repo")
        return not waiting or any(ticket.waits_for_a_person for ticket in waiting)

    fleet.until(at_rest, "the goal's end", 400)
    assert set(fleet.stop().values()) == {0}, fleet.story()
    ended = sorted((t.title, t.state) for t in store.tickets.finished("repo", 99))
    assert ended == [
        ("Criticise finish, round 2", "reviewed"),
        ("Criticise skeleton, round 1", "reviewed"),
        *((TITLE, "delivered"), (TITLE, "merged"), ("alpha", "merged"), ("beta", "merged")),
    ], fleet.story()
    landed = world.repo.git("ls-tree", "--name-only", "trunk").split()
    assert {"alpha.py", "beta.py", "DELIVERY.md"} <= {*landed}
    assert "draft" not in world.repo.git("log", "--all", "--name-only").split()


def merge_two_tickets(fleet, site):
    world, store = fleet.world, fleet.store
    if site:
        site.fill(world.repo)
        world.env |= site.environ
    added = world.openflows("tenant", "add", site.name if site else "repo", "--name=acme")
    assert added.status == 0, added
    fleet.start_all()
    for title in TITLES:
        play(world, title)
        if site:
            # A maintainer's own, since on Gitea a stranger's is now and then taken for edited.
            site.label(site.open_issue(title, "", MAINTAINER))
    if not site:
        world.openflows("submit", "--tenant=acme", *(f"--task={title}" for title in TITLES))

    def at_rest():
        tickets = store.tickets.open("acme") + store.tickets.finished("acme", 9)
        told = all(
            not site or store.host_sync("acme").get(t.id).version == t.version for t in tickets
        )
        return len(tickets) >= len(TITLES) and told and not any(t.work for t in tickets) and tickets

    fleet.until(at_rest, "every ticket at rest")
    assert set(fleet.stop().values()) == {0}, fleet.story()
    tickets = at_rest()
    assert sorted((t.title, t.state) for t in tickets) == [(t, "merged") for t in TITLES], (
        fleet.story()
    )
    repository = site.clone(world.root / "clone") if site else world.repo
    assert len(repository.subjects()) == 1 + len(TITLES)
    assert list(site.branches() if site else repository.branches()) == ["trunk"], fleet.story()
    for ticket in tickets:
        aftermath.the_journal_explains(fleet, ticket)
        aftermath.it_merged_once_what_was_verified(fleet, ticket, repository)
    if site:
        aftermath.the_code_host_was_told_once(site, tickets)


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=[pytest.mark.live] * (plan_of(n)[0] == "gitea")) for n in range(RUNS)],
)
def test_nothing_is_lost_doubled_or_left_behind(request, make_fleet, seed):
    place, faults = plan_of(seed)
    print(f"In a {place}: {faults}")
    go_through(request, make_fleet, place, faults, seed)


@pytest.mark.parametrize("place", POINTS)
def test_the_points_are_all_that_a_ticket_passes(request, make_fleet, place):
    passed = set(go_through(request, make_fleet, place, []).passed)

    # These depend on which of the two tickets is first, and on how quick the server is.
    by_chance = {"close", "held", "woken", "faulted", "interrupted"}
    passed = {point for point in passed if point.split()[1] not in by_chance}
    if place == "goal":  # but for its tickets' points, and those that any agent's step has
        usual = ("claimed", "prompted", "discard")
        its_own = {point for point in passed if point.split()[1] not in usual} - {*POINTS["folder"]}
        passed = its_own | passed & {*POINTS[place]}
    assert passed == set(POINTS[place])


def test_300_seeds_do_every_main_harm_at_every_point():
    done = Counter(fault for seed in range(300) for fault in plan_of(seed)[1])

    wanted = {(p, harm) for points in POINTS.values() for p in points for harm in MAIN_HARMS}
    assert wanted <= done.keys()
    assert {harm for _, harm in done} == {*MAIN_HARMS, *OTHER_HARMS}
