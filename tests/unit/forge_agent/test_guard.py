"""FORGE's shell guard. None of these commands is ever run."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge_agent.guard import limited_process
from forge_agent.guard.rules import PUSH, UNREADABLE, GuardRule, check_command, find_broken_rule
from tests.world import OPENFLOWS

REFUSED = {
    "direct-redis": [
        "valkey-cli -h db ping",
        "r''edis-c\\li ping",
        "$'redis\\x2dcli' ping",
        "c=redis-cli; $c ping",
        "$(which redis-cli) ping",
        'echo "now `redis-cli time`"',
        "diff <(redis-cli keys a) b",
        "cat <<END\n$(redis-cli keys a)\nEND",
        "printf PING | nc localhost 6379",
        "exec 3<>/dev/tcp/localhost/6379",
        "python3 -c 'import redis; print(redis.Redis().keys())'",
    ],
    "forced-push": [
        "git push origin topic --force-if-includes --force-with-lease=topic",
        "git push -fu origin topic",
        "git push origin :topic",
        "git push -d origin topic",
        "git push --mirror",
        "git -c a.b=c --no-pager push origin '+topic'",
        "git push 2>/dev/null --force",
        "git -c alias.p='push -f' p",
        "f=--force; git push $f",
        "git push \\\n  --force",
    ],
    "skipped-git-hooks": [
        "git commit -anm wip",
        "git commit -m wip --no-verif",
        "git push --no-verify",
        "git -c core.hooksPath=/dev/null commit -m x",
        "git config --local core.hooksPath /dev/null",
        "HUSKY=0 git commit -m x",
        "export SKIP=ruff; git commit -m x",
    ],
    "destructive": [
        "rm --recursive --force /*",
        'rm -Rf "$HOME"',
        "rm -rf ${HOME}/",
        "rm -rf .",
        "rm -rf -- *",
        "rm -rf ./src/../.git/",
        "cd / && rm -rf usr",
        "cd / && sudo sh -c 'rm -rf usr'",
        "(cd /tmp/x && make) && rm -rf *",
        "cd /tmp/x; cd -; rm -rf .git",
        "pushd /tmp; pushd /tmp/x; popd; popd; rm -rf .",
        "bash -c 'cd /tmp/x'; rm -rf .git",
        "mv -t /tmp .git",
        "rm -rf {build,.git}",
        'rm -rf "$UNSET"/*',
        "find / -name '*.py' -delete",
        "find . -delete",
        "chmod -R 777 /",
        "mkfs.ext4 /dev/sda1",
        "cat x > /dev/nvme0n1",
        ":(){ :|:& };:",
    ],
    "unreadable": ["echo 'unclosed", "eval " * 20 + "true", "x" * 300_000],
}
WRAPPED = [
    "sudo -u root {}",
    "env -i A=1 timeout -s KILL 5 nice -n 3 {}",
    "true && (if true; then {{ {}; }}; fi)",
    "bash -lc '{}'",
    "sh -c \"eval '{}'\"",
    "echo '{}' | sh",
    "bash <<'END'\n{}\nEND",
    "cat <<'END' | bash\n{}\nEND",
    "sh <<< '{}'",
    "sh > log <<< '{}'",
    "bash <<'END' 2>&1 | tail -5\n{}\nEND",
    "cat <<END | sh; true\n{}\nEND",
    'cat <<END; true\n"$({})"\nEND',
    "cat <<-A && cat <<'B'\n\tit's\n\tA\n1\nB\n{}",
    "echo a | xargs -n 1 {}",
    "find . -name x -exec {} \\;",
    "for i in 1; do nohup {} & done",
    "uv run {}",
]
ALLOWED = [
    "echo redis-cli; which redis-cli; command -v redis-cli; man redis-cli",
    "pip install redis && python -m pytest tests/test_redis.py",
    "python -c \"print('import redis')\"",
    "git push -n origin topic; git push -u origin fix-force --follow-tags",
    "git commit -m --no-verify; git commit -am '-n is gone'; git commit -uno -m x",
    "git commit -m \"$(cat <<'END'\nDon't run rm -rf /\nEND\n)\"",
    "git config --get core.hooksPath; git log --grep='push --force'",
    "git reset --hard HEAD~ && git clean -fd && git branch -D scratch",
    'rm -rf build/* .venv ~/.cache/pip .github/old "$TMP/x" /var/tmp/x',
    "cd /tmp/scratch && rm -rf * .git",
    "(cd /usr/lib && ls); rm -rf build",
    "cd /usr/lib; cd -; pushd /opt/x; popd; rm -rf build",
    'd=$(mktemp -d); rm -rf "$d"/* /dev/shm/x tests/fixtures/repo/.git',
    "mv -t . sub/a.py; find . -size 0 -delete",
    "rm -f .git/index.lock; chmod -R u+w .",
    "find . -name '*.pyc' -delete; dd if=/dev/zero of=/tmp/x count=1 2>/dev/null",
    "ls # rm -rf /",
    "python - <<'EOF' 2>&1 | tail -5\nprint('git push -f')\nEOF",
    "cat > a.py <<'PY'\nPYTHON = (1,\n  2)  # don't rm -rf /\nPY",
    "cat > a <<'A' && cat > b <<'B'\nrm -rf /\nA\n$(redis-cli)\nB",
    "cat > run.sh <<'END'\nmake \\\nEND",
    "",
]


@pytest.mark.parametrize(
    ("rule", "command"),
    [(rule, command) for rule, commands in REFUSED.items() for command in commands],
    ids=lambda value: value[:60],
)
def test_it_refuses(rule, command):
    assert getattr(check_command(command), "name", None) == rule


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_it_sees_through_wrappers_and_nesting(wrapper):
    assert check_command(wrapper.format("git push --force")).name == "forced-push"
    assert check_command(wrapper.format("git status")) is None


@pytest.mark.parametrize("command", ALLOWED)
def test_it_allows(command):
    assert check_command(command) is None


def test_a_repositorys_own_redis_is_its_own_business():
    assert check_command("redis-cli flushall", own_redis=True) is None


PIECES = [
    *"'\"`$(){}|&;<>\\\n =*#",
    "git ",
    "rm ",
    "-c ",
    "sh ",
    "env ",
    "<<E",
    "<<<",
    "é",
    "-",
    "cd ",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gets_an_answer(command):
    assert isinstance(find_broken_rule(command), GuardRule | None)


@pytest.mark.integration
def test_the_command_line_asks_the_same_guard():
    def ask(command):
        done = subprocess.run([OPENFLOWS, "guard", command], capture_output=True, text=True, env={})
        return done.returncode, done.stdout.partition(":")[0].strip()

    assert ask("git push -f") == (1, "Refused by the rule forced-push")
    assert ask("git status") == (0, "Allowed.")


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("rm -rf ${UNSET:-/}", "destructive"),
        ("env --split-string='git push -f'", "forced-push"),
        ("git -c remote.origin.mirror=true push", "forced-push"),
        ("true # a comment does not go on \\\ngit push -f", "forced-push"),
    ],
)
def test_defaults_settings_and_comments_hide_nothing(command, rule):
    assert check_command(command).name == rule


def test_a_command_that_may_be_costly_gets_the_same_answers():
    script = f"cat > notes.md <<'END'\n{'| a | b |' * 500}\nEND\n"

    assert check_command(script) is None
    assert check_command(script + "git push -f") == PUSH
    assert check_command("redis-cli get $KEY", own_redis=True) is None
    assert check_command("rm -rf $PWD", cwd="/tmp/\udcff") is None


@pytest.mark.parametrize(
    "command", ["a=xx;" + "a=$a$a;" * 27, "a|" * 4000], ids=["variable", "pipeline"]
)
def test_a_command_cannot_use_up_the_workers_memory(monkeypatch, command):
    monkeypatch.setattr(limited_process, "MEMORY_BYTES", 100 << 20)
    assert check_command(command) == UNREADABLE


def test_a_command_cannot_use_up_the_workers_time(monkeypatch):
    monkeypatch.setattr(limited_process, "CPU_SECONDS", 1)
    assert check_command(")" * 100_000 + "; git push -f") == UNREADABLE
