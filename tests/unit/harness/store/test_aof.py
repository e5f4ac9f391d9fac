"""The private Redis is not opened on a damaged append-only file, and its repair pauses it."""

import os
import select
import shutil
import signal
from pathlib import Path

import pytest

from harness.base.linux import open_process, signal_process
from harness.store import aof
from harness.store.aof import AppendOnlyFiles, DamagedStoreError, UnrepairableStoreError
from harness.store.embedded import repair
from harness.store.shared import open_store
from tests.redis_server import BRANDS, server_program
from tests.world import wait_until

pytestmark = pytest.mark.integration

FILLER = "-" * 2 * aof.BLOCK_BYTES
on_each_brand = pytest.mark.parametrize("folder", BRANDS, indirect=True)


@pytest.fixture
def folder(request, home, monkeypatch):
    programs = Path(server_program(getattr(request, "param", "redis"))).parent
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    return home.folder("redis")


def log_of(folder):
    return max(folder.rglob("*.incr.aof"))


def write(home, state):
    with open_store(home) as store:
        store.connection.write(lambda pipe: pipe.set("filler", FILLER).set("state", state))


def read(home):
    with open_store(home) as store:
        return store.connection.client.get("state").decode(), store.scheduler.snapshot().paused


def replace(path, old, new):
    before, _, after = path.read_bytes().rpartition(old)
    path.write_bytes(before + new + after)


def kill(store):
    server = open_process(store.connection.client.info("server")["process_id"])
    signal_process(server, signal.SIGKILL)
    select.select([server], [], [])
    os.close(server)


def rewrite(store):
    client = store.connection.client
    client.bgrewriteaof()
    wait_until(lambda: not client.info("persistence")["aof_rewrite_in_progress"], "the rewrite")


DAMAGE = {
    "cut within a write": (lambda log, size: os.truncate(log, size + 40), "was cut short"),
    "cut between writes": (lambda log, size: os.truncate(log, size), "was cut short"),
    "a changed value": (lambda log, _: replace(log, b"cancelled", b"cancel1ed"), "was changed"),
    "broken syntax": (lambda log, _: replace(log, b"$5\r\nstate", b"\0" * 9), "was changed"),
}


@on_each_brand
@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_damage_is_named_and_a_repair_keeps_what_came_before_it(home, folder, damage, cause):
    write(home, "open")
    size = log_of(folder).stat().st_size
    write(home, "cancelled")
    damage(log_of(folder), size)
    damaged = log_of(folder).read_bytes()

    for _ in range(2):
        with pytest.raises(DamagedStoreError, match=f"{cause}.*openflows doctor --repair"):
            read(home)
    copy = repair(folder)

    assert read(home) == ("open", True)
    assert log_of(copy).read_bytes() == damaged


@on_each_brand
@pytest.mark.parametrize("name", ["cut within a write", "broken syntax"])
def test_redis_finds_what_it_can_in_a_store_that_has_no_checksums_yet(home, folder, name):
    write(home, "open")
    size = log_of(folder).stat().st_size
    write(home, "cancelled")
    (folder / "checksums.json").unlink()
    assert read(home) == ("cancelled", False)
    (folder / "checksums.json").unlink()
    DAMAGE[name][0](log_of(folder), size)

    with pytest.raises(DamagedStoreError, match=r"cut short|cannot parse"):
        read(home)
    repair(folder)

    assert read(home) == ("open", True)


@pytest.mark.parametrize("lose", [Path.unlink, lambda log: log.write_bytes(b"")])
def test_without_its_log_a_store_is_repaired_from_its_snapshot(home, folder, lose):
    write(home, "open")
    with open_store(home) as store:
        rewrite(store)
    write(home, "cancelled")
    lose(log_of(folder))

    with pytest.raises(DamagedStoreError):
        read(home)
    repair(folder)

    assert read(home) == ("open", True)


@on_each_brand
@pytest.mark.parametrize("pattern", ["*.manifest", "*.rdb"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 30)])
def test_a_store_beyond_repair_stays_shut_until_a_backup_replaces_it(
    home, folder, tmp_path, pattern, damage
):
    write(home, "open")
    shutil.copytree(folder, tmp_path / "backup")
    damage(next(folder.rglob(pattern)))

    with pytest.raises(UnrepairableStoreError, match=f"Move {folder} elsewhere. Then put a backup"):
        repair(folder)
    with pytest.raises(DamagedStoreError):
        read(home)

    folder.rename(tmp_path / "elsewhere")
    (tmp_path / "backup").rename(folder)
    assert read(home) == ("open", False)


def test_damage_under_a_running_command_is_found_when_redis_is_started_again(home, folder):
    write(home, "open")
    size = log_of(folder).stat().st_size
    with open_store(home) as store:
        write(home, "cancelled")
        kill(store)
        os.truncate(log_of(folder), size)
        store.retry.seconds = 60
        with pytest.raises(DamagedStoreError):
            store.now()

    with pytest.raises(DamagedStoreError):
        read(home)


def test_a_repair_that_is_interrupted_leaves_the_store_shut(home, folder, monkeypatch):
    write(home, "open")
    with log_of(folder).open("ab") as log:
        log.write(b"*3\r\n$3\r\nSE")
    with monkeypatch.context() as patch:
        patch.setattr(aof, "_encode_command", lambda command: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            repair(folder)

    with pytest.raises(DamagedStoreError, match="a repair was interrupted"):
        read(home)
    repair(folder)

    assert read(home) == ("open", True)


@on_each_brand
def test_a_rewrite_and_a_crash_since_the_last_checksums_are_no_damage(home, folder):
    write(home, "open")
    stale = (folder / "checksums.json").read_bytes()
    with open_store(home) as store:
        rewrite(store)
        store.connection.client.set("state", "cancelled")
        kill(store)
    (folder / "checksums.json").write_bytes(stale)

    assert repair(folder) is None
    assert read(home) == ("cancelled", False)


def test_the_single_file_of_redis_6_is_checked_until_it_is_rewritten(tmp_path):
    def header(created):
        return b"REDIS0009\xfa\x05ctime\xc2" + created.to_bytes(4, "little")

    log = tmp_path / "appendonly.aof"
    log.write_bytes(header(1000) + b"many commands")
    AppendOnlyFiles(tmp_path).save_checksums()

    log.write_bytes(header(1000) + b"many")
    with pytest.raises(DamagedStoreError, match="cut short"):
        AppendOnlyFiles(tmp_path).require_intact()
    log.write_bytes(header(2000))
    AppendOnlyFiles(tmp_path).require_intact()
