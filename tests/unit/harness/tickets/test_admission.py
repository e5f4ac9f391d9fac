from harness.tickets.admission import ScheduledStep, WorkerPool, admit

NOW = 100


def step(number, **changes):
    return ScheduledStep(f"T-{number}", "acme", "", "forge", "", 1, 0, number)._replace(**changes)


def pool(**changes):
    valid = WorkerPool(
        name="a", host="h", workers=9, limits={"forge": 2, "nexus": None}, alive_until=200
    )
    return valid.replace(**changes)


def started(ready, slots=(), pools=None, served=None):
    return [step.ticket for step in admit(ready, slots, pools or [pool()], NOW, served or {})]


def test_the_oldest_tickets_fill_the_roles_free_slots():
    assert started([step(3), step(2), step(10)]) == ["T-2", "T-3"]
    assert started([step(3), step(2)], slots=[step(1, pool="other")]) == ["T-2"]


def test_the_tenant_with_the_fewest_slots_goes_first():
    assert started([step(1), step(2), step(3, tenant="small")]) == ["T-1", "T-3"]


def test_work_that_has_begun_goes_before_an_older_ticket_that_has_not():
    ready = [step(1), step(2, tenant="other"), step(3, begun=True)]
    assert started(ready, pools=[pool(workers=1)], served={"acme": 9}) == ["T-3"]


def test_with_one_slot_the_tenant_that_has_waited_longest_goes_first():
    ready = [step(1), step(2, tenant="small")]
    assert started(ready, pools=[pool(workers=1)], served={"acme": 9, "small": 8}) == ["T-2"]


def test_a_pool_may_be_for_some_tenants_only():
    assert started([step(1), step(2, tenant="b")], pools=[pool(tenants=frozenset("b"))]) == ["T-2"]


def test_steps_that_share_a_lock_take_turns():
    merges = [step(n, role="nexus", lock=lock) for n, lock in [(1, "a"), (2, "a"), (3, "b")]]
    assert started(merges) == ["T-1", "T-3"]


def test_a_step_that_nobody_takes_holds_no_slot():
    ready = [
        step(1, host="far"),
        step(2, role="sentinel"),
        step(3, since=NOW + 1),
        step(4),
        step(5),
    ]
    assert started(ready) == ["T-4", "T-5"]
    assert started(ready, pools=[pool(tickets=frozenset({"T-5"}))]) == ["T-5"]
    assert started(ready, pools=[pool(alive_until=NOW)]) == []


def test_tickets_that_claim_the_same_files_take_turns():
    pools = [pool(limits={"forge": 9})]
    first, second, apart = step(1, claims=["a"]), step(2, claims=["a"]), step(3, claims=["b"])
    [running] = admit([second, first], [], pools, NOW, {})

    assert running.ticket == "T-1"
    assert started([second, apart], [running], pools) == ["T-3"]
    assert started(
        [second._replace(base="release"), second._replace(ticket="T-4", tenant="x")],
        [running],
        pools,
    ) == ["T-4", "T-2"]


def test_claims_are_all_or_nothing_and_the_oldest_is_not_starved():
    holder = step(1, claims=["a"], holds=True, pool="other")
    both, later = step(2, claims=["a", "b"]), step(3, claims=["b"])

    assert started([later, both], [holder]) == []
    assert started([later, both]) == ["T-2"]


def test_a_holder_keeps_its_files_between_steps_unless_no_pool_serves_it():
    holder, older = step(5, claims=["a"], holds=True, since=NOW + 1), step(1, claims=["a"])

    assert started([holder, older]) == []
    assert started([holder, older], pools=[pool(tickets=frozenset({"T-1"}))]) == ["T-1"]


def test_a_pool_gets_no_more_than_it_has_workers():
    pools = [pool(name=name, workers=1, limits={"forge": 9}) for name in "ab"]
    assert [step.pool for step in admit(map(step, [1, 2, 3]), [], pools, NOW, {})] == ["a", "b"]


def test_priority_orders_a_tenants_steps_before_age_and_progress():
    ready = [step(1, priority="low", begun=True), step(2), step(3, priority="high")]
    assert started(ready) == ["T-3", "T-2"]


def test_priority_takes_no_turn_from_another_tenant():
    ready = [step(1, priority="high"), step(2, priority="high"), step(3, tenant="small")]
    assert started(ready) == ["T-1", "T-3"]


def test_of_two_tickets_that_want_one_file_the_higher_priority_gets_it():
    ready = [step(1, claims=["a.py"]), step(2, claims=["a.py"], priority="high")]
    assert started(ready) == ["T-2"]
