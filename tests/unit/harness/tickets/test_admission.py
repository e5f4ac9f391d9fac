from harness.tickets.admission import ScheduledStep, WorkerPool, admit

NOW = 100


def due(number, **changes):
    return ScheduledStep(f"T-{number}", "acme", "", "forge", "", 1, 0, number)._replace(**changes)


def crew(**changes):
    valid = WorkerPool(
        name="a", host="h", workers=9, limits={"forge": 2, "nexus": None}, alive_until=200
    )
    return valid.replace(**changes)


def started(ready, slots=(), crews=None, served=None):
    return [step.ticket for step in admit(ready, slots, crews or [crew()], NOW, served or {})]


def test_the_oldest_tickets_fill_the_roles_free_slots():
    assert started([due(3), due(2), due(10)]) == ["T-2", "T-3"]
    assert started([due(3), due(2)], slots=[due(1, crew="other")]) == ["T-2"]


def test_the_tenant_with_the_fewest_slots_goes_first():
    assert started([due(1), due(2), due(3, tenant="small")]) == ["T-1", "T-3"]


def test_work_that_has_begun_goes_before_an_older_ticket_that_has_not():
    ready = [due(1), due(2, tenant="other"), due(3, begun=True)]
    assert started(ready, crews=[crew(workers=1)], served={"acme": 9}) == ["T-3"]


def test_with_one_slot_the_tenant_that_has_waited_longest_goes_first():
    ready = [due(1), due(2, tenant="small")]
    assert started(ready, crews=[crew(workers=1)], served={"acme": 9, "small": 8}) == ["T-2"]


def test_a_crew_may_be_for_some_tenants_only():
    assert started([due(1), due(2, tenant="b")], crews=[crew(tenants=frozenset("b"))]) == ["T-2"]


def test_steps_that_share_a_lock_take_turns():
    merges = [due(n, role="nexus", lock=lock) for n, lock in [(1, "a"), (2, "a"), (3, "b")]]
    assert started(merges) == ["T-1", "T-3"]


def test_a_step_that_nobody_takes_holds_no_slot():
    ready = [due(1, host="far"), due(2, role="sentinel"), due(3, since=NOW + 1), due(4), due(5)]
    assert started(ready) == ["T-4", "T-5"]
    assert started(ready, crews=[crew(tickets=frozenset({"T-5"}))]) == ["T-5"]
    assert started(ready, crews=[crew(alive_until=NOW)]) == []


def test_tickets_that_claim_the_same_files_take_turns():
    crews = [crew(limits={"forge": 9})]
    first, second, apart = due(1, claims=["a"]), due(2, claims=["a"]), due(3, claims=["b"])
    [running] = admit([second, first], [], crews, NOW, {})

    assert running.ticket == "T-1"
    assert started([second, apart], [running], crews) == ["T-3"]
    assert started(
        [second._replace(base="release"), second._replace(ticket="T-4", tenant="x")],
        [running],
        crews,
    ) == ["T-4", "T-2"]


def test_claims_are_all_or_nothing_and_the_oldest_is_not_starved():
    holder = due(1, claims=["a"], holds=True, crew="other")
    both, later = due(2, claims=["a", "b"]), due(3, claims=["b"])

    assert started([later, both], [holder]) == []
    assert started([later, both]) == ["T-2"]


def test_a_holder_keeps_its_files_between_steps_unless_no_crew_serves_it():
    holder, older = due(5, claims=["a"], holds=True, since=NOW + 1), due(1, claims=["a"])

    assert started([holder, older]) == []
    assert started([holder, older], crews=[crew(tickets=frozenset({"T-1"}))]) == ["T-1"]


def test_a_crew_gets_no_more_than_it_has_workers():
    crews = [crew(name=name, workers=1, limits={"forge": 9}) for name in "ab"]
    assert [step.crew for step in admit(map(due, [1, 2, 3]), [], crews, NOW, {})] == ["a", "b"]
