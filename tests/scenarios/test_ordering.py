"""`--priority` and `--after`, in a folder."""


def submit(world, title, *options):
    return world.openflows("submit", "--repo=repo", f"--task={title}", *options)


def test_tickets_start_by_priority_and_after_what_they_wait_for(world, worker):
    world.configure(forge={"max_instances": 1})
    titles = {"first": ["--priority=low"], "second": ["--priority=high", "--after=T-1"]}
    for title, options in (titles | {"third": [], "fourth": ["--priority=high"]}).items():
        worker.merge_unbuilt(title, {f"{title}.txt": "Done.\n"})
        submit(world, title, *options)

    assert world.openflows("run", "--repo=repo").status == 0

    merged = world.repo.git("log", "--reverse", "--format=%s", "-4", "trunk").split()
    assert merged == ["fourth", "third", "first", "second"]


def test_a_ticket_says_what_it_waits_for_and_fails_unstarted_with_it(world, worker):
    submit(world, "first")

    waiting = world.openflows("run", "--repo=repo", "--task=second", "--after=T-1")

    assert waiting.status == 3
    assert "It waits for T-1 to succeed. If that fails" in waiting.out
    submit(world, "third", "--after=T-2")
    world.openflows("cancel", "T-1")
    assert world.states() == ["cancelled", "failed", "failed"]
    assert "Not started: it waited for T-1" in world.openflows("show", "T-2").out
    assert submit(world, "fourth", "--after=T-1").complains(2, "T-1 ended as cancelled")
